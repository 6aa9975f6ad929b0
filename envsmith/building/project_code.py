"""Whether a local project's code has changed since it was installed. No lock has a hash of it."""

import contextlib
import csv
import json
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from envsmith.building.environment import OWN_FOLDER, record_path
from envsmith.building.intact import distribution_of
from envsmith.building.inventory import recorded_files
from envsmith.building.layout import Layout
from envsmith.locks.inputs import digest
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.system.files import sha256_of, write_text

_NOTED = f"{OWN_FOLDER}/projects.json"
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in")
_COMPILED = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".f", ".f90", ".rs")
_BUILD_OUTPUT = ("build", "dist", "__pycache__")
_MARKS_OF_ENVIRONMENTS = ("conda-meta", "pyvenv.cfg")


def note_code(lock: Lock, layout: Layout) -> None:
    if noted := {each.name: _digest(_sources(each, lock, layout)) for each in _projects(lock)}:
        write_text(layout.prefix / _NOTED, json.dumps(noted, indent=1) + "\n")


def changed_projects(lock: Lock, layout: Layout) -> list[str]:
    noted = {}
    with contextlib.suppress(OSError, ValueError):
        noted = json.loads((layout.prefix / _NOTED).read_bytes())

    def has_changed(package: PypiPackage) -> bool:
        sources = _sources(package, lock, layout)
        if package.name in noted:
            return bool(noted[package.name] != _digest(sources))
        # Release 0.1.0 noted no digest.
        built = record_path(layout.prefix).stat().st_mtime
        return any(source.stat().st_mtime > built for source in sources)

    return [package.name for package in _projects(lock) if has_changed(package)]


def _projects(lock: Lock) -> list[PypiPackage]:
    return [package for package in lock.pypi if package.path and package.path.is_dir()]


def _digest(sources: list[Path]) -> str:
    return digest([[source.parent.name, source.name, sha256_of(source)] for source in sources])


def _sources(package: PypiPackage, lock: Lock, layout: Layout) -> list[Path]:
    """The files that go into it. Scripts, logs and results beside them are no reason to build again."""
    assert package.path
    root = package.path
    sources = {root / name for name in _PACKAGING}
    if package.name in lock.compiled:
        sources |= {root / file for file in _files_in(root) if file.suffix in _COMPILED}
    if package.kind != "editable":
        installed = _installed(package.name, layout)
        modules = [path for path in installed if path.parts[0] != ".."]
        tops = {path.parts[0] for path in modules if path.suffix == ".py" or len(path.parts) > 1}
        names = {path.name for path in installed}
        suffixes = {".py", *(path.suffix for path in modules)}
        compiled = _COMPILED if suffixes & {".so", ".pyd"} else ()
        files = list(_files_in(root))
        # A project that renames its folders as it builds may take code from any of them.
        renames = not tops or not tops <= {part for file in files for part in file.parts}
        for file in files:
            inside = renames or tops.intersection(file.parts) or file.parts[0] == "src"
            if (inside and file.suffix in suffixes) or file.name in names or file.suffix in compiled:
                sources.add(root / file)
    return sorted(source for source in sources if source.is_file() and os.access(source, os.R_OK))


def _installed(name: str, layout: Layout) -> list[PurePosixPath]:
    for info in layout.site_packages.glob("*.dist-info"):
        if distribution_of(info) == name:
            with contextlib.suppress(OSError, ValueError, csv.Error):
                paths = (PurePosixPath(path) for path, _ in recorded_files(info))
                return [path for path in paths if path.parts and path.parts[0] != info.name]
    return []


def _files_in(root: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if not (name.startswith(".") or name.endswith(".egg-info") or name in _BUILD_OUTPUT)
            and not any(os.path.lexists(Path(folder, name, mark)) for mark in _MARKS_OF_ENVIRONMENTS)
        ]
        start = Path(folder).relative_to(root)
        yield from (start / name for name in files)
