"""The guides, run as they are written, with real packages."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from envsmith.cli.app import build_app
from tests.conftest import ROOT
from tests.manual.guides import GUIDES, missing_from, steps
from tests.manual.pages import blocks

REFUSALS = re.compile(r"cannot run on|^error:|^stale:", re.MULTILINE)


@pytest.mark.parametrize("guide", GUIDES)
def test_its_commands_are_understood(guide):
    commands = [shlex.split(command)[1:] for command, _ in steps(guide) if command.startswith("envsmith ")]
    assert len(commands) >= 3
    for words in commands:
        command = typer.main.get_command(build_app())
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("envsmith", words)


@pytest.mark.heavy
@pytest.mark.parametrize("guide", GUIDES)
def test_it_runs_and_prints_what_it_shows(guide, monkeypatch, real_cache):
    if all("cache clean" not in command for command, _ in steps(guide)):
        monkeypatch.setenv("ENVSMITH_CACHE_DIR", str(real_cache))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "lab")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "lab@example.org")
    Path("old-project").mkdir()
    Path("old-project/requirements.txt").write_text("tensorflow-gpu==1.14.0\nscipy==1.2.1\n")
    shutil.copy(ROOT / "docs/train.py", "old-project")
    shutil.copytree(ROOT / "docs", "docs")
    folder = Path.cwd()
    for command, shown in steps(guide):
        if command.startswith("cd "):
            folder /= command.removeprefix("cd ")
        elif command.startswith("$EDITOR "):
            (folder / command.split()[1]).write_text(blocks(guide, "yaml")[0])
        else:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run(command, shell=True, cwd=folder, text=True, **pipes)
            print(f"$ {command}\n{done.stdout}")
            assert missing_from(done.stdout, shown) is None
            assert bool(done.returncode) == bool(REFUSALS.search(shown) or " diagnose " in command)
