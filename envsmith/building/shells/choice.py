"""Which shell is meant, and which language it reads."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from envsmith.errors import InputError

_DIALECTS = {
    **{"bash": "bash", "zsh": "zsh", "fish": "fish", "csh": "csh", "tcsh": "csh", "bsd-csh": "csh"},
    **{"pwsh": "powershell", "powershell": "powershell", "sh": "sh", "dash": "sh"},
}
_DIALECTS_ON_WINDOWS = {"pwsh": "powershell", "powershell": "powershell", "cmd": "cmd"}
_OTHER_NAMES = {"powershell": "pwsh", "pwsh": "powershell", "csh": "tcsh"}


@dataclass(frozen=True)
class Shell:
    name: str
    """As it was given: a name or a path."""
    dialect: str

    def program(self) -> str:
        if found := shutil.which(self.name) or shutil.which(_OTHER_NAMES.get(self.name, self.name)):
            return found
        hint = "install it, or choose another with --shell"
        raise InputError(f'the shell "{self.name}" was not found', hint=hint, code="unknown-shell")


def choose_shell(given: str | None) -> Shell:
    """Without a name, it is the user's own."""
    name = given or _users_shell()
    dialects = _DIALECTS_ON_WINDOWS if sys.platform == "win32" else _DIALECTS
    if dialect := dialects.get(Path(name).name.lower().removesuffix(".exe")):
        return Shell(name, dialect)
    known = ", ".join(each for each in dialects if each != "bsd-csh")
    raise InputError(
        f'envsmith cannot activate an environment in the shell "{name}"',
        hint=f"choose one of {known} with --shell, or start yours with `envsmith run ENV -- SHELL`",
        code="unknown-shell",
    )


def _users_shell() -> str:
    if sys.platform == "win32":
        return next(filter(shutil.which, ("pwsh", "powershell")), "cmd")
    return os.environ.get("SHELL") or next(filter(shutil.which, ["bash"]), "sh")
