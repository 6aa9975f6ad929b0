"""Starting a shell that runs the user's own start-up files first, and then activates an environment.

In that order, a file that changes PATH or activates a conda environment does not win.
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from envsmith.building.activation import become, prompt_label
from envsmith.building.environment import Environment
from envsmith.building.shells import dialects
from envsmith.building.shells.choice import Shell
from envsmith.building.shells.dialects import quoted, translated
from envsmith.errors import InputError
from envsmith.system.resources import filled

ACTIVE = "ENVSMITH_SHELL"
"""In such a shell, this variable holds the environment's prefix."""
_READ_SH = ("bash", "zsh", "sh")
_START_FILES = {
    "bash": {"start": "bashrc"},
    "zsh": {".zshenv": "zshenv", ".zshrc": "zshrc"},
    "sh": {"start": "shrc"},
    "csh": {".cshrc": "cshrc"},
}
_FINDS_ITS_FILES_BY = {"zsh": "ZDOTDIR", "sh": "ENV", "csh": "HOME"}


def activation_code(environment: Environment, shell: Shell) -> str:
    """For a shell that is already running to evaluate."""
    script = str(_script(environment, shell))
    if shell.dialect in _READ_SH:
        return f". {shlex.quote(script)}\n"
    if shell.dialect == "cmd":
        return f'call "{script}"\n'
    if sys.platform == "win32":
        return f"& {quoted(script, shell.dialect)}\n"
    return translated(script, prompt_label(environment.name), shell.dialect)


def start_shell(environment: Environment, shell: Shell) -> int:
    program, script = shell.program(), _script(environment, shell)
    variables = {**os.environ, ACTIVE: str(environment.prefix)}
    label = prompt_label(environment.name)
    if shell.dialect == "cmd":
        # Through a variable, since cmd would expand a % in the path itself.
        return become([program, "/K", "%_ENVSMITH_START%"], variables | {"_ENVSMITH_START": f'"{script}"'})
    if sys.platform == "win32":
        # Windows' default policy runs no script at all, not even a local one. This holds for one process.
        options = ["-NoLogo", "-NoExit", "-ExecutionPolicy", "RemoteSigned"]
        return become([program, *options, "-Command", activation_code(environment, shell)], variables)
    words = (sys.executable, "-I", "-S", dialects.__file__, str(script), label, shell.dialect)
    translate = " ".join(quoted(word, shell.dialect) for word in words)
    if shell.dialect == "fish":
        return become([program, "-i", "-C", f"set -e VIRTUAL_ENV; {translate} | source"], variables)
    if shell.dialect == "powershell":
        code = f"$env:VIRTUAL_ENV = $null; & {translate} | Out-String | Invoke-Expression"
        return become([program, "-NoLogo", "-NoExit", "-Command", code], variables)
    folder = _write_start_files(shell.dialect, script, label, translate)
    if shell.dialect == "bash":
        return become([program, "--rcfile", str(folder / "start"), "-i"], variables)
    place = folder / "start" if shell.dialect == "sh" else folder
    return become([program, "-i"], variables | {_FINDS_ITS_FILES_BY[shell.dialect]: str(place)})


def _script(environment: Environment, shell: Shell) -> Path:
    script = environment.prefix / "bin" / "activate"
    if sys.platform == "win32":
        script = (
            environment.prefix / "Scripts" / ("activate.bat" if shell.dialect == "cmd" else "Activate.ps1")
        )
    if not script.is_file():
        hint = "remove the environment, and build it again with `envsmith create`"
        raise InputError(f"{script} is missing, so the environment cannot be activated", hint=hint)
    return script


def _write_start_files(dialect: str, script: Path, label: str, translate: str) -> Path:
    """This process becomes the shell, so the files delete their own folder."""
    folder = Path(tempfile.mkdtemp(prefix="envsmith-shell-"))
    values = {"FOLDER": str(folder), "SCRIPT": str(script), "LABEL": label}
    borrowed = _FINDS_ITS_FILES_BY.get(dialect, "")
    if dialect == "csh":
        values = {name: quoted(value, dialect) for name, value in values.items()}
        values |= {"HOME": quoted(str(Path.home()), dialect), "TRANSLATE": translate}
    else:
        values = {name: shlex.quote(value) for name, value in values.items()}
        own = os.environ.get(borrowed)
        values["RESTORE"] = f"unset {borrowed}" if own is None else f"{borrowed}={shlex.quote(own)}"
        values["ACTIVATE"] = filled(__file__, "activating.sh", values).rstrip()
    for name, template in _START_FILES[dialect].items():
        (folder / name).write_bytes(os.fsencode(filled(__file__, template, values)))
    return folder
