"""How much of a disk some folders take, given that environments and the cache share files by hard links."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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


def size_of(*paths: Path) -> Size:
    """Of these files and folders together. Symlinks are not followed, except for a path that is given."""
    total = unshared = 0
    links_seen: dict[tuple[int, int], int] = {}
    for path in paths:
        for status in _statuses(path):
            size = getattr(status, "st_blocks", 0) * _BLOCK_BYTES if os.name != "nt" else status.st_size
            if status.st_nlink <= 1 or stat.S_ISDIR(status.st_mode):
                total, unshared = total + size, unshared + size
                continue
            file = status.st_dev, status.st_ino
            seen = links_seen[file] = links_seen.get(file, 0) + 1
            total += size if seen == 1 else 0
            unshared += size if seen == status.st_nlink else 0
    return Size(total, unshared)


def in_units(size: int) -> str:
    """Such as "1.2 GB"."""
    for unit, bytes_in_it in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= bytes_in_it * 0.99995:
            return f"{size / bytes_in_it:.1f} {unit}"
    return f"{size} B"


def _statuses(path: Path) -> Iterator[os.stat_result]:
    """What cannot be read, or is deleted meanwhile, is left out."""
    folders = [os.fspath(path)]
    with suppress(OSError):
        yield path.stat()
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                try:
                    status = os.lstat(entry.path)  # On Windows, the entry's own status has no link count.
                except OSError:
                    continue
                if stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0):
                    folders.append(entry.path)
                yield status
