"""A copy of a project to compile in. Its own folder stays clean, and no earlier build's object is reused."""

import os
import re
import shutil
from pathlib import Path

from envsmith.locks.inputs import digest
from envsmith.solving.sources import BUILD_FILES, source_files
from envsmith.system.files import sha256_of

_LARGE = 8 << 20
_LEVELS = 3
_LOOKS_UP = re.compile(r"""(?<!\.)\.\./|["']\.\.["']|pardir|parent\.parent|parents\[|dirname\(.*dirname\(""")
_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]*\.\./[^"]*)"', re.MULTILINE)
_INCLUDING = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp")


def digest_of(root: Path) -> str | None:
    """None if the project may use files outside its folder, since no digest of it then tells a change."""
    files, marks = [root / each for each in source_files(root)], []
    for file in files:
        if file.is_symlink() and (file.is_dir() or not file.exists()):
            if file.exists() and not file.resolve().is_relative_to(root.resolve()):
                return None
            marks.append(str(file.readlink()))
        elif not _is_small(file):
            marks.append(f"{file.stat().st_size} {file.stat().st_mtime_ns}")
        elif _reaches_out(file, root):
            return None
        else:
            marks.append(sha256_of(file))
    return digest(
        [[file.relative_to(root).as_posix(), mark] for file, mark in zip(files, marks, strict=True)]
    )


def copy_to_build(root: Path, scratch: Path) -> Path:
    """What lies around the project, and its large files, are linked."""
    root = root.resolve()
    copy = scratch / "source"
    for original in reversed([root, *root.parents][: min(_LEVELS, len(root.parents))]):
        copy.mkdir()
        for other in original.parent.iterdir() if os.access(original.parent, os.R_OK) else ():
            if other != original:
                (copy / other.name).symlink_to(other)
        copy /= original.name
    copy.mkdir()
    for name in source_files(root):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        if _is_small(root / name):
            shutil.copy(root / name, copy / name)
        else:
            (copy / name).symlink_to(root / name)
    if (root / ".git").exists():
        (copy / ".git").symlink_to(root / ".git")  # A version may come from git.
    return copy


def _is_small(file: Path) -> bool:
    return file.is_file() and file.stat().st_size < _LARGE and os.access(file, os.R_OK)


def _reaches_out(file: Path, root: Path) -> bool:
    if file.parent == root and file.name in BUILD_FILES:
        return bool(_LOOKS_UP.search(file.read_text(errors="replace")))
    named = _INCLUDE.findall(file.read_text(errors="replace")) if file.suffix in _INCLUDING else []
    found = (Path(os.path.normpath(file.parent / name)) for name in named)
    return any(path.exists() and not path.is_relative_to(root) for path in found)
