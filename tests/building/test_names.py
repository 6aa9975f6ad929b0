"""A name that could mean more than one folder."""

import os
import pty
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import envsmith as api
from tests.mirror import CPU


@pytest.fixture
def theirs(envsmith, mirror, monkeypatch):
    """The environment a/env, seen from the folder b."""
    envsmith("create", *CPU, "-p", "a/env", "--no-verify", code=0)
    prefix = Path("a/env").absolute()
    Path("b").mkdir()
    monkeypatch.chdir("b")
    return prefix


def at_a_terminal(typed, *arguments):
    keys, terminal = pty.openpty()
    os.write(keys, typed.encode())
    try:
        return subprocess.run([sys.executable, "-m", "envsmith", *arguments], stdin=terminal).returncode
    finally:
        os.close(keys)
        os.close(terminal)


def test_no_command_guesses_between_a_name_and_a_folder(envsmith, theirs):
    venv.create("env")
    for command in (
        "remove env --yes",
        "run env true",
        "verify env",
        "pack env -o p",
        "export sbatch env",
        "export docker env",
    ):
        said = envsmith(*command.split(), code=2).stderr
        assert f"{Path('env').absolute()} or {theirs}" in said, command
    with pytest.raises(api.EnvsmithError, match="could mean 2 folders"):
        api.verify("env")
    assert at_a_terminal("1\n", "remove", "env") == 2 and theirs.exists()
    assert at_a_terminal("2\ny\n", "remove", "env") == 0 and not theirs.exists()


def test_a_prefix_elsewhere_runs_by_its_name_but_is_not_deleted_unasked(envsmith, theirs):
    Path("env").mkdir()
    envsmith("run", "env", "python", "-c", "import tensorflow", code=0)
    assert f"envsmith remove {theirs}" in envsmith("remove", "env", "--yes", code=2).stderr
    assert at_a_terminal("n\n", "remove", "env", "--yes") != 0 and theirs.exists()
    envsmith("remove", "env", cwd=theirs.parent, code=0)


def test_a_named_environment_beside_a_folder_or_a_lock_of_its_name(envsmith, mirror):
    envsmith("create", *CPU, "-n", "seg", "--no-verify", code=0)
    envsmith("lock", *CPU, "--pip", "pandas", "-o", "seg", code=0)
    envsmith("run", "seg", "true", code=0)
    assert "could mean" in envsmith("export", "docker", "seg", code=2).stderr
    envsmith("export", "docker", "./seg", code=0)
    envsmith("create", *CPU, "-p", "other/seg", "--no-verify", code=0)
    assert "could mean" in envsmith("remove", "seg", cwd="other", code=2).stderr
