"""The files of a project, without its data, its environments and other people's code."""

import os
import re
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

MOST_ENTRIES = 200_000
_DATA_FROM = 300
"""A folder whose first entries are so many, and hold no code, is a data folder."""
_CODE = (".py", ".ipynb")
_SKIPPED = re.compile(r"\..*|__pycache__|node_modules|(site|dist)-packages|.*\.egg-info")
_MARKS_OF_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


@dataclass
class Tree:
    root: Path
    files: list[PurePosixPath] = field(default_factory=list)
    """From the root, the shallowest first."""
    is_cut_short: bool = False


def walk(root: Path) -> Tree:
    """A link to a folder is not followed, and only plain files are listed."""
    tree, waiting, left = Tree(root), deque([PurePosixPath()]), MOST_ENTRIES
    while waiting and left > 0:
        folder = waiting.popleft()
        entries = _entries(root / folder, left, is_root=not folder.parts)
        left -= len(entries) or 1
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                waiting += [] if _SKIPPED.fullmatch(entry.name) else [folder / entry.name]
            elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():  # noqa: PTH113
                tree.files.append(folder / entry.name)
    tree.is_cut_short = left <= 0
    return tree


def _entries(folder: Path, most: int, *, is_root: bool) -> list[os.DirEntry[str]]:
    if not is_root and any(os.path.lexists(folder / mark) for mark in _MARKS_OF_ENVIRONMENTS):
        return []
    try:
        with os.scandir(folder) as listed:
            entries = list(islice(listed, _DATA_FROM))
            is_data = len(entries) == _DATA_FROM and not any(each.name.endswith(_CODE) for each in entries)
            if is_data and not (is_root or os.path.lexists(folder / "__init__.py")):
                return []
            return sorted([*entries, *islice(listed, most)], key=lambda each: each.name)
    except OSError:
        return []
