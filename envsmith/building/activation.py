"""Activating an environment, with conda or without, and running a program in it."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from envsmith.building.activation_windows import activated_variables, write_windows_activation
from envsmith.building.environment import Environment
from envsmith.building.layout import Layout
from envsmith.errors import InputError
from envsmith.locks.lock import Lock
from envsmith.system.files import write_text
from envsmith.system.other_tools import conda_envs_dirs
from envsmith.system.resources import filled
from envsmith.system.shell import command_line

_HEADER = "# Written by envsmith.\n# shellcheck shell=sh disable=SC2016\n"


def write_activation(lock: Lock, layout: Layout, name: str) -> None:
    if layout.windows:
        write_windows_activation(lock, layout, name)
        return
    values = {"PREFIX": str(layout.prefix), "PROMPT": prompt_label(name)}
    quoted = {key: shlex.quote(value) for key, value in values.items()}
    write_text(layout.activate, filled(__file__, "activate.sh", quoted))

    on, off = [], []
    for variable, value in lock.runtime_variables().items():
        flag = f"_envsmith_set_{variable}"
        on.append(
            f'if [ -z "${{{variable}+set}}" ]; then export {variable}={shlex.quote(value)} {flag}=1; fi'
        )
        off.append(f'if [ -n "${{{flag}-}}" ]; then unset {variable} {flag}; fi')
    if lock.stack.has_cuda:
        # LD_LIBRARY_PATH is searched before the links, so if the user has set it, ours go first in it.
        lead = '"$CONDA_PREFIX"/' + (layout.cuda_root / "lib").relative_to(layout.prefix).as_posix() + ":"
        on.append(
            f'if [ -n "${{LD_LIBRARY_PATH-}}" ]; then export LD_LIBRARY_PATH={lead}"$LD_LIBRARY_PATH"; fi'
        )
        off.append(f'if [ -n "${{LD_LIBRARY_PATH-}}" ]; then LD_LIBRARY_PATH=${{LD_LIBRARY_PATH#{lead}}}; fi')
    if lock.stack.compiler:
        from envsmith.building.compiling.hooks import compiler_hooks

        more_on, more_off = compiler_hooks(lock, layout)
        on, off = [*on, *more_on], [*off, *more_off]
    for event, lines in (("activate", on), ("deactivate", off)):
        write_text(layout.hooks(event) / "envsmith.sh", _HEADER + "".join(f"{line}\n" for line in lines))


def prompt_label(name: str) -> str:
    # Shells expand what a prompt holds, so it gets only plain characters.
    return "(" + re.sub(r"[^\w.+-]", "_", name) + ") "


def activated(prefix: Path, command: Sequence[str]) -> list[str]:
    """A command line that runs `command` in the environment. Its words reach the program as they are."""
    shell = shutil.which("bash") or "/bin/sh"
    # Sourced in a function, so that no hook sees or changes the command's words.
    script = 'enter() { . "$0"; }; enter; exec "$@"'
    return [shell, "-c", script, str(Layout(prefix, "linux-64", "").activate), *command]


def run_in(environment: Environment, command: Sequence[str]) -> int:
    if sys.platform != "win32":
        return become(activated(environment.prefix, command), os.environ)
    variables = activated_variables(environment.lock, environment.layout)
    # Windows would look beside envsmith's own Python first.
    program = shutil.which(command[0], path=variables["PATH"])
    if program is None:
        message = f'there is no program "{command[0]}" in {environment.name} or on PATH'
        raise InputError(message, hint="check its name")
    return become([program, *command[1:]], variables)


def become(command: list[str], variables: Mapping[str, str]) -> int:
    """On POSIX this process becomes the command, so that signals and the terminal reach it."""
    if sys.platform != "win32":
        # Python ignores this signal, and a program that it becomes would go on ignoring it.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execve(command[0], command, variables)
    # Ctrl-C reaches the command itself, which decides what to do.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env=variables)


def usage(environment: Environment, *, named: bool) -> dict[str, str]:
    """Ways to use the environment, each with its line."""
    prefix, layout = environment.prefix, environment.layout
    reference = environment.name if named else prefix
    known_to_conda = prefix.parent in (folder.absolute() for folder in conda_envs_dirs())
    tool = "micromamba" if os.environ.get("MAMBA_EXE") and not os.environ.get("CONDA_EXE") else "conda"
    python = str(layout.python_for_r).replace("\\", "\\\\").replace('"', '\\"')
    own = {"without conda": command_line(["source", layout.activate])}
    if layout.windows:
        script = str(layout.scripts / "Activate.ps1").replace("'", "''")
        own = {"in cmd": f'"{layout.activate}"', "in PowerShell": f"& '{script}'"}
    return (
        {"in a new shell": command_line(["envsmith", "shell", reference])}
        | own
        | {
            f"with {tool}": command_line([tool, "activate", prefix.name if known_to_conda else prefix]),
            "for one command": command_line(["envsmith", "run", reference, "--", "python", "train.py"]),
            "in R": f'Sys.setenv(RETICULATE_PYTHON = "{python}")',
        }
    )
