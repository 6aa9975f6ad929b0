"""Finding the parts of a CUDA toolkit, and the version of a site's own."""

import re
import shutil
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix.compilers import compiler_facts
from envsmith.system import process

_SECONDS = 60
_HINT = "give --nvcc the toolkit's folder or its nvcc, after loading its module if it has one"


@dataclass(frozen=True, kw_only=True)
class ToolkitParts:
    """Each by its name."""

    programs: dict[str, Path]
    headers: dict[str, Path]
    libraries: dict[str, Path]
    libdevice: Path | None

    @property
    def missing(self) -> list[str]:
        lacking = [name for name in compiler_facts().layout.programs if name not in self.programs]
        lacking += ["cuda_runtime.h"] * ("cuda_runtime.h" not in self.headers)
        lacking += ["libcudart_static.a"] * ("libcudart_static.a" not in self.libraries)
        return lacking + ["libdevice"] * (self.libdevice is None)


def parts_in(root: Path) -> ToolkitParts:
    layout = compiler_facts().layout

    def folders(patterns: tuple[str, ...]) -> list[Path]:
        return [folder for pattern in patterns for folder in sorted(root.glob(pattern))]

    def first_of_each(patterns: tuple[str, ...], names: tuple[str, ...]) -> dict[str, Path]:
        found = [(each, path) for each in folders(patterns) for name in names for path in each.glob(name)]
        return {path.relative_to(each).as_posix(): path for each, path in reversed(found) if path.exists()}

    # A toolkit may hold the headers of other platforms too, so one folder gives them all.
    include = next(
        (each for each in folders(layout.header_folders) if (each / "cuda_runtime.h").exists()), None
    )
    entries = sorted(include.iterdir()) if include else []
    return ToolkitParts(
        programs=first_of_each(layout.program_folders, (*layout.programs, *layout.optional_programs)),
        headers={
            path.name: path for path in entries if any(fnmatchcase(path.name, p) for p in layout.headers)
        },
        libraries=first_of_each(layout.library_folders, layout.libraries),
        libdevice=next(iter(folders(layout.libdevice_folders)), None),
    )


def site_toolkit(given: Path) -> tuple[Path, str]:
    """The root and the version of the toolkit that a folder, a path to nvcc or a name on PATH means."""
    path = given if given.exists() else Path(shutil.which(given) or given)
    if not path.exists():
        raise InputError(f"there is no toolkit at {given}", hint=_HINT, code="bad-toolkit")
    start = path.resolve()
    folder = (start.parent if start.is_file() else start).as_posix()
    inner = (each for each in compiler_facts().layout.program_folders if folder.endswith(f"/{each}"))
    roots = [Path(folder), *(Path(folder.removesuffix(each)) for each in inner)]
    root, parts = min(((each, parts_in(each)) for each in roots), key=lambda each: len(each[1].missing))
    if parts.missing:
        message = f"{given} is not a complete CUDA toolkit: it lacks {', '.join(parts.missing)}"
        raise InputError(message, hint=_HINT, code="bad-toolkit")
    outcome = process.run([parts.programs["nvcc"], "--version"], timeout=_SECONDS)
    if not (found := re.search(r"release (\d+\.\d+)", outcome.stdout)):
        message = f"{parts.programs['nvcc']} does not report its version:\n{outcome.tail}"
        raise InputError(message, hint=_HINT, code="bad-toolkit")
    return root, found[1]
