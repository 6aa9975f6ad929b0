"""An entry of the cache, and the one way in which entries are looked for.

The cache may be a folder that holds other things too. So a path counts as envsmith's only if each part of it
has a name that envsmith or its tools give, and no part is a symlink.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envsmith.building.sizes import is_real_folder

ANY = ".+"
CONDA, PYPI, COMPILED = "conda packages", "PyPI packages", "compiled wheels"
PYTHONS, LISTINGS, LEFTOVERS = "Pythons for solving", "package listings", "logs and temporary files"


@dataclass(frozen=True)
class Entry:
    """Files and folders that are kept or deleted together."""

    kind: str
    paths: tuple[Path, ...]
    """In the order in which to delete them: first what points to the rest."""
    needed: bool = False
    """Whether building one of the environments again would use it."""


def find(folder: Path, *patterns: str) -> Iterator[Path]:
    """Like glob, with a regular expression for each level. It enters no symlink, not even `folder`."""
    children = []
    with suppress(OSError):
        children = sorted(folder.iterdir()) if is_folder(folder) else []
    for child in children:
        if re.fullmatch(patterns[0], child.name):
            yield from find(child, *patterns[1:]) if patterns[1:] else [child]


def folders(folder: Path, *patterns: str) -> Iterator[Path]:
    return filter(is_folder, find(folder, *patterns))


def files(folder: Path, *patterns: str) -> Iterator[Path]:
    return (each for each in find(folder, *patterns) if each.is_file() and not each.is_symlink())


def is_folder(path: Path) -> bool:
    with suppress(OSError):
        return is_real_folder(path.lstat())
    return False
