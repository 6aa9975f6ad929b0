"""Lists of prefixes in envsmith's data folder. A file for each, so that many processes can add to them."""

import contextlib
import os
from pathlib import Path
from typing import Literal

from envsmith.system.files import replacing
from envsmith.system.settings import data_dir

State = Literal["built", "unfinished", "left"]
"""In a prefix that is "left", only the user's files remain, and envsmith may build there again."""


def remember(state: State, prefix: Path) -> None:
    # A container's or a compute node's home may be read-only, and the prefix itself has all that matters.
    with contextlib.suppress(OSError), replacing(_entry(state, prefix)) as temporary:
        temporary.write_bytes(os.fsencode(prefix))


def forget(state: State, prefix: Path) -> None:
    with contextlib.suppress(OSError):
        _entry(state, prefix).unlink()


def remembered(state: State) -> list[Path]:
    prefixes = []
    with contextlib.suppress(OSError):
        for entry in sorted((data_dir() / state).glob("[!.]*")):
            with contextlib.suppress(OSError):
                prefixes.append(Path(os.fsdecode(entry.read_bytes())))
    return prefixes


def _entry(state: State, prefix: Path) -> Path:
    import hashlib

    return data_dir() / state / hashlib.sha256(os.fsencode(prefix)).hexdigest()[:16]
