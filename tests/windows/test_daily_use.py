"""The parts of `shell` and `cache` that differ on Windows, under Wine."""

import shutil

import pytest

from envsmith.building.activation import write_activation
from envsmith.building.environment import read_environment
from envsmith.building.layout import Layout
from tests.conftest import ROOT
from tests.windows.conftest import windows_path
from tests.windows.set_up_wine import PYTHON

pytestmark = pytest.mark.heavy
STORED = ROOT / "tests/compatibility/stored"
HOLD = """
import sys, pathlib
from envsmith.system.cache_lock import using_cache
with using_cache(pathlib.Path("cache")), using_cache(pathlib.Path("cache")):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_a_shell_in_cmd_and_the_size_of_its_environment(windows):
    prefix = windows.folder / "my env"
    shutil.copytree(STORED / "0.1.0/environment", prefix / ".envsmith")
    write_activation(read_environment(prefix).lock, Layout(prefix, "win-64", "3.11"), "mine")
    shell = windows.start(PYTHON, "-m", "envsmith", "shell", "./my env", "--shell", "cmd")
    shown, said = shell.communicate(b"echo [%CONDA_PREFIX%]\r\nexit\r\n")  # Wine's cmd loses exit codes here.
    assert b"(mine) " in shown and f"[{windows_path(prefix)}]".encode() in shown, shown + said
    (listed,) = windows.envsmith("list", "--json", env={"ENVSMITH_ENVS_DIR": "."}).json["environments"]
    assert listed["size_bytes"] > 1000


def test_cleaning_waits_for_those_that_use_the_cache(windows):
    (leftover := windows.folder / "cache/scratch" / ("a" * 16)).mkdir(parents=True)
    holder = windows.start(PYTHON, "-c", HOLD)
    assert holder.stdout.readline().strip() == b"held"
    cleaning = windows.start(PYTHON, "-m", "envsmith", "cache", "clean", env={"ENVSMITH_CACHE_DIR": "cache"})
    assert b"Waiting" in cleaning.stderr.readline() and leftover.exists()
    holder.communicate()
    said = cleaning.communicate()
    assert cleaning.returncode == 0 and not leftover.exists(), said
