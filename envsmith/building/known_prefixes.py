"""Lists of prefixes in envsmith's data folder. A file for each, so that many processes can add to them."""

import contextlib
import os
from pathlib import Path
from typing import Literal

from envsmith.system.files import replacing
from envsmith.system.settings import data_dir

Shelf = Literal["built", "unfinished", "left"]
"""The last has those where only the user's files were left, and which may be built in again."""


def remember(shelf: Shelf, prefix: Path) -> None:
    # A container's or a compute node's home may be read-only, and the prefix itself has all that matters.
    with contextlib.suppress(OSError), replacing(_entry(shelf, prefix)) as temporary:
        temporary.write_bytes(os.fsencode(prefix))


def forget(shelf: Shelf, prefix: Path) -> None:
    with contextlib.suppress(OSError):
        _entry(shelf, prefix).unlink()


def remembered(shelf: Shelf) -> list[Path]:
    prefixes = []
    with contextlib.suppress(OSError):
        for entry in sorted((data_dir() / shelf).glob("[!.]*")):
            with contextlib.suppress(OSError):
                prefixes.append(Path(os.fsdecode(entry.read_bytes())))
    return prefixes


def _entry(shelf: Shelf, prefix: Path) -> Path:
    import hashlib

    return data_dir() / shelf / hashlib.sha256(os.fsencode(prefix)).hexdigest()[:16]
