"""Where the dynamic loader looks for TensorFlow's CUDA libraries, worked out without running TensorFlow."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from envsmith.binaries.contents import Binary, read_binary
from envsmith.binaries.linkage import search_folders
from envsmith.matrix.platforms import is_windows
from envsmith.system import process
from envsmith.verifying.installation import Installation

_SYSTEM_FOLDERS = (
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
)
LIBRARY_PATH = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"


@dataclass(frozen=True)
class Loader:
    places: tuple[tuple[str, Path], ...]
    """In order, each folder with the reason for which it is searched."""
    cached: dict[str, Path]

    def find(self, name: str) -> tuple[str, Path] | None:
        found = [(why, folder / name) for why, folder in self.places if os.path.isfile(folder / name)]  # noqa: PTH113
        early = [each for each in found if each[0] != "system"]
        return next(
            iter([*early, *([("ldconfig", self.cached[name])] if name in self.cached else []), *found]), None
        )

    def describe(self) -> list[str]:
        """The folders that exist, by reason."""
        lines: dict[str, list[str]] = {}
        for why, folder in self.places:
            if os.path.isdir(folder):  # noqa: PTH112 (Path's raises where a folder may not be read)
                lines.setdefault(why, []).append(str(folder))
        lines.setdefault(LIBRARY_PATH, ["(no folders)"])
        return [f"searched {why}: {' '.join(dict.fromkeys(folders))}" for why, folders in lines.items()]


def loader_for(installation: Installation, binaries: list[Binary]) -> Loader:
    python = installation.python.resolve()
    variable = installation.variables.get(LIBRARY_PATH)
    if is_windows(installation.platform):
        system = Path(installation.variables.get("SYSTEMROOT", "C:/Windows"), "System32")
        on_path = [(LIBRARY_PATH, Path(each)) for each in (variable or "").split(";") if each]
        return Loader((("beside Python", python.parent), ("System32", system), *on_path), {})
    # The library that holds the cuDNN check is the one that opens the others.
    caller = next((b for b in binaries if b.name.startswith("libtensorflow_framework")), None)
    places: list[tuple[str, Path]] = []
    if caller and not caller.runpath:
        # Without a RUNPATH, the RPATH of each file that led to this one counts, the program's included.
        chain = [
            caller,
            *(b for b in binaries if "pywrap_tensorflow_internal" in b.name),
            read_binary(python),
        ]
        places += [
            ("RPATH", f)
            for each in chain
            if each and not each.runpath
            for f in search_folders(each.rpath, Path(each.path))
        ]
    places += [(LIBRARY_PATH, folder) for folder in search_folders(variable, python)]
    places += (
        [("RUNPATH", folder) for folder in search_folders(caller.runpath, Path(caller.path))]
        if caller
        else []
    )
    return Loader((*places, *(("system", Path(folder)) for folder in _SYSTEM_FOLDERS)), _ldconfig())


def _ldconfig() -> dict[str, Path]:
    listed = process.run(["/sbin/ldconfig", "-p"], timeout=10).stdout
    return {
        name: Path(path) for name, path in reversed(re.findall(r"(\S+) \(libc6,x86-64.*\) => (.+)", listed))
    }
