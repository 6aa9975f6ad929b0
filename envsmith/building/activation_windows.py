"""Activating an environment in cmd and PowerShell. The scripts find the prefix from their own place."""

import os
import re
from itertools import product
from pathlib import Path

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.system.files import write_text
from envsmith.system.resources import filled

_EVENTS = ("activate", "deactivate")


def write_windows_activation(lock: Lock, layout: Layout, name: str) -> None:
    prompt = re.sub(r"[^A-Za-z0-9_.+-]", "_", name)
    folders = [str(folder.relative_to(layout.prefix)).replace("/", "\\") for folder in layout.path_folders]
    folders = ["" if folder == "." else f"\\{folder}" for folder in folders]
    values = {
        "PROMPT": prompt,
        "CMD_FOLDERS": ";".join(f"%CONDA_PREFIX%{folder}" for folder in folders),
        "POWERSHELL_FOLDERS": ";".join(f"$env:CONDA_PREFIX{folder}" for folder in folders),
    }
    for script in ("activate.bat", "deactivate.bat", "Activate.ps1"):
        _write(layout.scripts / script, filled(__file__, script, values))

    lines: dict[tuple[str, str], list[str]] = {key: [] for key in product(_EVENTS, ("bat", "ps1"))}
    for variable, value in lock.runtime_variables().items():
        flag = f"_ENVSMITH_SET_{variable}"
        # cmd would garble any other value, so those are left to Python's start-up script.
        if value.isascii() and value.isprintable():
            text = re.sub(r'[&|<>^"()]', r"^\g<0>", value).replace("%", "%%")
            lines["activate", "bat"].append(f"@if not defined {variable} set {flag}=1& set {variable}={text}")
            lines["deactivate", "bat"].append(f"@if defined {flag} set {flag}=& set {variable}=")
        quoted = "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", value) + "'"
        lines["activate", "ps1"].append(
            f"if ($null -eq $env:{variable}) {{ $env:{flag} = '1'; $env:{variable} = {quoted} }}"
        )
        lines["deactivate", "ps1"].append(
            f"if ($env:{flag}) {{ $env:{flag} = $null; $env:{variable} = $null }}"
        )
    for (event, suffix), script_lines in lines.items():
        _write(layout.hooks(event) / f"envsmith.{suffix}", "".join(f"{line}\n" for line in script_lines))


def activated_variables(lock: Lock, layout: Layout) -> dict[str, str]:
    path = os.pathsep.join([*map(str, layout.path_folders), os.environ.get("PATH", "")])
    return lock.runtime_variables() | os.environ | {"PATH": path, "CONDA_PREFIX": str(layout.prefix)}


def _write(path: Path, text: str) -> None:
    # Windows PowerShell takes a file for UTF-8 only if it has a byte-order mark.
    write_text(path, "\ufeff" * (path.suffix == ".ps1") + text.replace("\n", "\r\n"))
