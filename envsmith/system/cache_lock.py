"""Keeping `cache clean` apart from the builds, locks and packs that use the cache.

Any number of those may share the lock, and cleaning holds it alone. The system releases it when its
process dies. filelock's shared lock is not used, as it needs a database that every holder may write to.
"""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from envsmith.errors import InputError
from envsmith.system.progress import SILENT, Progress

LOCK_FILE = ".envsmith-in-use"
_POLL_SECONDS = 0.2
_TAKEN = (errno.EAGAIN, errno.EACCES)


@contextmanager
def using_cache(cache: Path, progress: Progress = SILENT) -> Iterator[None]:
    """Nothing is cleaned from the cache during the block. Blocks may be nested, in any threads."""
    with ExitStack() as stack:
        # A read-only cache, or one on a file system without locks, can be used but never cleaned.
        with suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            waiting = "Waiting for `envsmith cache clean` to finish"
            stack.enter_context(_holding(cache / LOCK_FILE, progress, waiting, alone=False))
        yield


@contextmanager
def cache_to_ourselves(cache: Path, progress: Progress) -> Iterator[None]:
    """Waits until nothing uses the cache, and keeps others out during the block."""
    with ExitStack() as stack:
        try:
            waiting = f"Waiting for another envsmith that is using {cache}"
            stack.enter_context(_holding(cache / LOCK_FILE, progress, waiting, alone=True))
        except OSError as error:
            raise InputError(
                f"cannot lock {cache} against running builds, so nothing was deleted: {error.strerror}",
                hint="check that you may write to that folder, and that its file system supports file locks",
            ) from None
        yield


@contextmanager
def _holding(path: Path, progress: Progress, waiting: str, *, alone: bool) -> Iterator[None]:
    descriptor = _open(path, os.O_RDWR if alone else os.O_RDONLY)
    try:
        if not _try_lock(descriptor, alone=alone):
            progress.say(waiting)
            while not _try_lock(descriptor, alone=alone):
                time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _open(path: Path, access: int) -> int:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, access)
    with suppress(OSError):
        path.chmod(0o666)  # Several people may share the cache.
    return descriptor


def _try_lock(descriptor: int, *, alone: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            # These locks are never shared, so each user takes one byte at random, and cleaning takes all.
            os.lseek(descriptor, 0 if alone else int.from_bytes(os.urandom(3)), os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1 << 24 if alone else 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except OSError as error:
        # Wine does not say why a lock failed, so there every failure but "not supported" means "taken".
        if error.errno != errno.EINVAL if sys.platform == "win32" else error.errno in _TAKEN:
            return False
        raise
    return True
