"""Where the dynamic loader looks for a framework's CUDA libraries, worked out without running it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from envsmith.binaries.contents import Binary, read_binary
from envsmith.binaries.linkage import search_folders
from envsmith.system import process
from envsmith.verifying.habits import habits_of
from envsmith.verifying.installation import Installation

_SYSTEM_FOLDERS = ("/lib/{}-linux-gnu", "/usr/lib/{}-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib")
_WHEELS = "NVIDIA's wheels"


@dataclass(frozen=True)
class Loader:
    variable: str
    """The one in which users list folders, such as LD_LIBRARY_PATH."""
    places: tuple[tuple[str, Path], ...]
    """In order, each folder with the reason for which it is searched."""
    cached: dict[str, Path]

    def find(self, name: str) -> tuple[str, Path] | None:
        found = [(why, folder / name) for why, folder in self.places if os.path.isfile(folder / name)]  # noqa: PTH113
        early = [each for each in found if each[0] not in ("system", _WHEELS)]
        cached = [("ldconfig", self.cached[name])] if name in self.cached else []
        return next(iter([*early, *cached, *found]), None)

    def describe(self) -> list[str]:
        """The folders that exist, by reason."""
        lines: dict[str, list[str]] = {}
        for why, folder in self.places:
            if os.path.isdir(folder):  # noqa: PTH112 (Path's raises where a folder may not be read)
                lines.setdefault(why, []).append(str(folder))
        lines.setdefault(self.variable, ["(no folders)"])
        return [f"searched {why}: {' '.join(dict.fromkeys(folders))}" for why, folders in lines.items()]


def loader_for(installation: Installation, binaries: list[Binary]) -> Loader:
    python, variable = installation.python.resolve(), installation.platform.library_variable
    listed = installation.variables.get(variable, "")
    if installation.platform.windows:
        system = Path(installation.variables.get("SYSTEMROOT", "C:/Windows"), "System32")
        on_path = [(variable, Path(each)) for each in listed.split(";") if each]
        return Loader(variable, (("beside Python", python.parent), ("System32", system), *on_path), {})
    habits = habits_of(installation.framework)
    opener = next((each for each in binaries if each.name.startswith(habits.opener)), None)
    places: list[tuple[str, Path]] = []
    if opener and not opener.runpath:
        # Without a RUNPATH, the RPATH of each file that led to this one counts, the program's included.
        for each in (opener, *(b for b in binaries if habits.extension in b.name), read_binary(python)):
            if each and not each.runpath:
                places += [("RPATH", folder) for folder in search_folders(each.rpath, Path(each.path))]
    places += [(variable, folder) for folder in search_folders(listed, python)]
    if opener:
        places += [("RUNPATH", folder) for folder in search_folders(opener.runpath, Path(opener.path))]
    places += [("system", Path(folder.format(installation.platform.machine))) for folder in _SYSTEM_FOLDERS]
    if habits.falls_back_to_wheels and installation.folder:
        wheels = installation.folder.glob(installation.platform.wheel_libraries)
        places += [(_WHEELS, folder) for folder in sorted(wheels)]
    return Loader(variable, tuple(places), _ldconfig())


def _ldconfig() -> dict[str, Path]:
    listed = process.run(["/sbin/ldconfig", "-p"], timeout=10).stdout
    entries = re.findall(r"(\S+) \(libc6,(?:x86-64|AArch64).*\) => (.+)", listed)
    return {name: Path(path) for name, path in reversed(entries)}
