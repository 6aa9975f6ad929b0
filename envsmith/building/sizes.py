"""How much of a disk some folders take, given that environments and the cache share files by hard links."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Self

from envsmith.model import Json

_BLOCK_BYTES = 512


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

    single_bytes: int = 0
    linked: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    """For each file that has several names, its bytes and its number of names."""
    names_seen: Counter[tuple[int, int]] = field(default_factory=Counter)

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        """Symlinks are not followed."""
        tally, names = cls(), []
        for status in chain.from_iterable(map(_statuses, paths)):
            size = status.st_size if sys.platform == "win32" else status.st_blocks * _BLOCK_BYTES
            if status.st_nlink <= 1 or stat.S_ISDIR(status.st_mode):
                tally.single_bytes += size
            else:
                names.append(file := (status.st_dev, status.st_ino))
                tally.linked[file] = size, status.st_nlink
        tally.names_seen.update(names)
        return tally

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> Self:
        whole = cls()
        for each in tallies:
            whole.single_bytes += each.single_bytes
            whole.linked |= each.linked
            whole.names_seen.update(each.names_seen)
        return whole

    def linked_elsewhere(self) -> set[tuple[int, int]]:
        return {file for file, (_, names) in self.linked.items() if self.names_seen[file] < names}

    def size(self) -> Size:
        total = self.single_bytes + sum(size for size, _ in self.linked.values())
        return Size(total, total - sum(self.linked[file][0] for file in self.linked_elsewhere()))


def size_of(*paths: Path) -> Size:
    """Of these files and folders together. Symlinks are not followed, except for a path that is given."""
    return Tally.of(path.resolve() for path in paths).size()


def in_units(size: int) -> str:
    """Such as "1.2 GB"."""
    for unit, bytes_in_it in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= bytes_in_it * 0.99995:
            return f"{size / bytes_in_it:.1f} {unit}"
    return f"{size} B"


def _statuses(path: Path) -> Iterator[os.stat_result]:
    """What cannot be read, or is deleted meanwhile, is left out."""
    waiting = [os.fspath(path)]
    while waiting:
        try:
            status = os.lstat(name := waiting.pop())
            yield status
            if is_real_folder(status):
                folder = name + os.sep
                waiting += [folder + each for each in os.listdir(name)]  # noqa: PTH208 (Path is far slower)
        except OSError:
            continue


def is_real_folder(status: os.stat_result) -> bool:
    """Neither a symlink nor, on Windows, a junction."""
    return stat.S_ISDIR(status.st_mode) and not (sys.platform == "win32" and status.st_reparse_tag)
