"""Keeping two envsmith processes out of one folder."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout


@contextlib.contextmanager
def exclusive(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the lock file `path`. `on_wait` is called if another process has it, and may raise."""
    lock = FileLock(path, mode=0o666)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        # Deleting it is safe, as a waiting filelock notices. On Windows, filelock deletes it itself.
        if os.name != "nt":
            with contextlib.suppress(OSError):
                path.unlink()
        lock.release()
