"""conda-lock's import changes its process, which may be a user's program."""

import os
import subprocess
import sys

PROGRAM = """
import os, sys
variables, path = dict(os.environ), list(sys.path)
import envsmith.tools.conda_lock
assert dict(os.environ) == variables
assert sys.path[: len(path)] == path
from conda_lock import main
"""


def test_the_variables_and_the_order_of_imports_stay():
    env = {name: value for name, value in os.environ.items() if name != "CONDA_ROOT"}
    subprocess.run([sys.executable, "-c", PROGRAM], env=env, check=True)
