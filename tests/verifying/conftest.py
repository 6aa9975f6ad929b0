import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def venv():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    return Path("venv")
