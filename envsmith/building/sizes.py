"""How much of a disk some folders take, given that environments and the cache share files by hard links."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Self

from envsmith.model import Json

File = tuple[int, int, int, int]
"""Its device, its inode, how many names it has, and how many units of the disk it takes."""
_UNITS, _UNIT_BYTES = ("st_size", 1) if sys.platform == "win32" else ("st_blocks", 512)
_identity = attrgetter("st_dev", "st_ino", "st_nlink", _UNITS)


@dataclass(frozen=True)
class Size:
    """In bytes on the disk, as `du` counts them."""

    total: int = 0
    """A file with several names counts once."""
    unshared: int = 0
    """The part that has no hard link elsewhere, and that deleting would therefore free."""

    def to_json(self) -> Json:
        return {"size_bytes": self.total, "unshared_bytes": self.unshared}


@dataclass
class Tally:
    """The files that have been counted so far. Tallies can be joined without reading the disk again."""

    folder_bytes: int = 0
    names_seen: Counter[File] = field(default_factory=Counter)

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        """Symlinks are not followed. What cannot be read, or is deleted meanwhile, is left out."""
        tally, folders = cls(), list[str]()
        for path in paths:
            folders += tally._count("", [str(path)], None)
        while folders:
            folder = folders.pop() + os.sep
            with suppress(OSError), _opened(folder) as descriptor:
                folders += tally._count(folder, os.listdir(folder), descriptor)  # noqa: PTH208
        return tally

    def _count(self, folder: str, names: list[str], descriptor: int | None) -> list[str]:
        """Returns the folders among them. This runs for each of a million files, where Path is too slow."""
        files, folders, start = [], [], folder if descriptor is None else ""
        for name in names:
            try:
                status = os.lstat(start + name, dir_fd=descriptor)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode) and is_real_folder(status):
                self.folder_bytes += getattr(status, _UNITS) * _UNIT_BYTES
                folders.append(folder + name)
            else:
                files.append(_identity(status))
        self.names_seen.update(files)
        return folders

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> Self:
        whole = cls()
        for each in tallies:
            whole.folder_bytes += each.folder_bytes
            whole.names_seen.update(each.names_seen)
        return whole

    def linked_elsewhere(self) -> set[File]:
        return {file for file, seen in self.names_seen.items() if seen < file[2]}

    def size(self) -> Size:
        total = self.folder_bytes + sum(file[3] for file in self.names_seen) * _UNIT_BYTES
        return Size(total, total - sum(file[3] for file in self.linked_elsewhere()) * _UNIT_BYTES)


def size_of(*paths: Path) -> Size:
    """Of these files and folders together. Symlinks are not followed, except for a path that is given."""
    return Tally.of(path.resolve() for path in paths).size()


def in_units(size: int) -> str:
    """Such as "1.2 GB"."""
    for unit, bytes_in_it in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= bytes_in_it * 0.99995:
            return f"{size / bytes_in_it:.1f} {unit}"
    return f"{size} B"


@contextmanager
def _opened(folder: str) -> Iterator[int | None]:
    """With a descriptor, the system need not look up the whole path again for each file. Windows has none."""
    descriptor = None if sys.platform == "win32" else os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def is_real_folder(status: os.stat_result) -> bool:
    """Neither a symlink nor, on Windows, a junction."""
    return stat.S_ISDIR(status.st_mode) and not (sys.platform == "win32" and status.st_reparse_tag)
