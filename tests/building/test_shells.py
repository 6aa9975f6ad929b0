"""`envsmith shell` in the real shells. Each reads its commands from a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envsmith.building.activation import write_activation
from envsmith.building.environment import read_environment
from envsmith.building.shells.choice import choose_shell
from envsmith.errors import InputError
from tests.conftest import ROOT, tool

STORED = ROOT / "tests/compatibility/stored/0.1.0/environment"
TRICKY = "a 'b' \"c\" $HOME `id` (d) \\ \\' !x * ’ é"  # noqa: RUF001 (PowerShell takes it for a quote)
SHOW = '#!/bin/sh\necho "<$CONDA_PREFIX|$TRICKY|$FROM_RC|$HOME|${VIRTUAL_ENV-}|${ZDOTDIR-}|$SEEN>"\n'
SH = 'export PATH="$HOME/rival:$PATH" CONDA_PREFIX=/base VIRTUAL_ENV=/venv FROM_RC=yes\nPS1="mine> "\n'
CSH = """setenv PATH "$HOME/rival:$PATH"
setenv CONDA_PREFIX /base; setenv VIRTUAL_ENV /venv; setenv FROM_RC yes
set prompt = "mine> "
"""
START_FILES = {
    "bash": {".bashrc": SH + "alias deactivate='conda deactivate'\nPROMPT_COMMAND='PS1=\"mine> \"'\n"},
    "sh": {".shrc": SH},
    "zsh": {".zshrc": SH + "precmd() { PS1='mine> ' }\n"},
    "fish": {
        ".config/fish/config.fish": "fish_add_path ~/rival; set -x CONDA_PREFIX /base; set -x FROM_RC yes\n"
        "set -x VIRTUAL_ENV /venv; function fish_prompt; echo 'mine> '; end\n",
        # Without this folder, fish starts a long job in the background.
        ".local/share/fish/generated_completions/none": "",
    },
    "tcsh": {".tcshrc": CSH},
    "csh": {".cshrc": CSH},
    "pwsh": {
        ".config/powershell/profile.ps1": '$env:PATH = "$HOME/rival:$env:PATH"; $env:CONDA_PREFIX = "/base"\n'
        '$env:FROM_RC = "yes"; $env:VIRTUAL_ENV = "/venv"; function prompt { "mine> " }\n'
    },
}
EVALUATE = {
    **dict.fromkeys(("bash", "sh", "zsh"), 'eval "$({})"; show'),
    **dict.fromkeys(("tcsh", "csh"), 'eval "`{}`"\nshow'),
    "fish": "{} | source; show",
    "pwsh": "{} | Out-String | Invoke-Expression; show",
}
SHELLS = ["bash", "sh", *(pytest.param(name, marks=pytest.mark.heavy) for name in [*START_FILES][2:])]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """The record and the lock of release 0.1.0, with a package's hook and a program."""
    prefix = tmp_path / 'it\'s "my" $HOME `id` !x (é)'
    shutil.copytree(STORED, prefix / ".envsmith")
    environment = read_environment(prefix)
    write_activation(environment.lock, environment.layout, environment.name)
    write(prefix / "tricky", TRICKY)
    hook = 'echo noise; export TRICKY="$(cat "$CONDA_PREFIX/tricky")" SEEN=$FROM_RC\n'
    write(prefix / "etc/conda/activate.d/package.sh", hook)
    write(prefix / "bin/show", SHOW)
    Path("env").symlink_to(prefix)
    (temporary := tmp_path / "my tmp").mkdir()
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    for name, value in (quiet | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "TERM": "dumb"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return prefix


def at_a_terminal(arguments, *lines):
    """Types each line after a prompt. Returns the exit code and all that was shown."""
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", sys.executable, "-m", "envsmith", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as shell:
        os.close(theirs)
        shown, waiting, start = b"", list(lines), 0
        try:
            while select.select([ours], [], [], 60)[0]:
                shown += (new := os.read(ours, 65536))
                if b"\x1b[6n" in new:  # PowerShell asks where the cursor is.
                    os.write(ours, b"\x1b[1;1R" * new.count(b"\x1b[6n"))
                if waiting and b"mine> " in shown[start:]:
                    os.write(ours, waiting.pop(0).encode() + b"\r")
                    start = len(shown)
            shell.kill()
        except OSError:  # The shell has ended.
            pass
    os.close(ours)
    return shell.returncode, shown.decode(errors="replace")


@pytest.mark.parametrize("shell", SHELLS)
def test_the_environment_wins_over_the_users_start_files(prefix, home, monkeypatch, shell):
    write(home / "rival/show", "#!/bin/sh\necho rival\n")
    for name, text in START_FILES[shell].items():
        write(home / name, text)
    monkeypatch.setenv("ENV", str(home / ".shrc"))
    monkeypatch.setenv("SHELL", tool(shell))
    code, shown = at_a_terminal(["shell", "./env"], "show > shown", "exit 7")
    assert (code, Path("shown").read_text()) == (7, f"<{prefix}|{TRICKY}|yes|{home}|||yes>\n"), shown
    assert re.findall(r"(?:\(\w+\) )*mine> ", shown)[-1] == "(env) mine> "
    assert not list(Path("my tmp").glob("envsmith-*"))


@pytest.mark.parametrize("shell", SHELLS)
def test_the_printed_code_activates_it(prefix, home, shell):
    write(
        Path("script.ps1"),
        EVALUATE[shell].format(f"{tool('envsmith')} shell ./env --print --shell {shell}") + "\n",
    )
    ran = subprocess.run([tool(shell), "script.ps1"], capture_output=True, text=True)
    assert ran.stdout.splitlines()[-1:] == [
        f"<{prefix}|{TRICKY}||{home}|{os.getenv('VIRTUAL_ENV', '')}||>"
    ], ran.stderr


@pytest.mark.heavy
def test_zsh_finds_start_files_that_were_moved(envsmith, prefix, home):
    write(home / ".zshenv", "export ZDOTDIR=$HOME/zsh")
    write(home / "zsh/.zshrc", SH)
    ran = envsmith("shell", "./env", "--shell", tool("zsh"), stdin="show", code=0)
    assert f"|yes|{home}||{home}/zsh|yes>" in ran.stdout


def test_commands_may_come_from_a_pipe_and_a_shell_in_a_shell_is_pointed_out(envsmith, prefix):
    inner = f"{tool('envsmith')} shell ./env --shell sh </dev/null; show; exit 3"
    ran = envsmith("shell", "./env", "--shell", "bash", stdin=inner, code=3)
    assert f"<{prefix}|" in ran.stdout and "already a shell of" in ran.stderr


def test_what_cannot_be_started_is_explained(envsmith, prefix):
    for name in ("nu", "/nowhere/zsh"):
        with pytest.raises(InputError) as caught:
            choose_shell(name).program()
        assert caught.value.code == "unknown-shell" and "--shell" in caught.value.hint
    (prefix / "bin/activate").unlink()
    assert "activate is missing" in envsmith("shell", "./env", "--shell", "bash", code=2).stderr
