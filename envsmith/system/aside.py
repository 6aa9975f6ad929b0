"""A check that goes on beside the command that this process is about to run, without holding it up.

It has a process of its own, since exec would end a thread, or wait for one that is stuck in a driver.
"""

import os
import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Check = Callable[[Callable[[], None]], None]
"""It is given a function to call once nothing that it has left to do can hang."""
_GRACE_SECONDS = 0.5
"""How long a check that may hang can outlive a short command. Whoever reads its stderr waits for it."""
_POLL_SECONDS = 0.02
_MOST_DESCRIPTORS = 256


def run_aside(check: Check, patience: float, *, to_the_end: bool) -> None:
    """Waits `patience` seconds at most. With `to_the_end`, it waits on once the check can no longer hang.

    A check that fails, or cannot be started, says nothing.
    """
    if sys.platform == "win32":
        # There this process lives as long as the command.
        _started(check, lambda: None).join(patience)
        return
    until = time.monotonic() + patience
    with suppress(OSError):
        reader, writer = os.pipe()
        with open(reader, "rb", buffering=0) as pipe:  # noqa: PTH123
            try:
                _start_orphan(check, writer)
            finally:
                os.close(writer)
            if select.select([pipe], [], [], max(until - time.monotonic(), 0))[0] and to_the_end:
                pipe.read()


def _started(check: Check, on_safe: Callable[[], None]) -> threading.Thread:
    def quietly() -> None:
        with suppress(Exception):
            check(on_safe)

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    return thread


def _start_orphan(check: Check, writer: int) -> None:
    """Forks twice, so that the command finds no child that it did not start."""
    command = os.getpid()
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        if not os.fork():
            # Others wait for the ends of the command's pipes, so only stderr is kept.
            os.dup2(writer, 1)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.closerange(3, _MOST_DESCRIPTORS)
            _watch(check, command)
    finally:
        os.closerange(1, 3)  # A process with a stuck thread does not end, and would keep them open.
        os._exit(0)


def _watch(check: Check, command: int) -> None:
    safe, until = threading.Event(), time.monotonic() + _GRACE_SECONDS

    def on_safe() -> None:
        safe.set()
        with suppress(OSError):  # Nobody may be waiting any longer.
            os.write(1, b".")

    thread = _started(check, on_safe)
    while thread.is_alive() and (safe.is_set() or time.monotonic() < until or _is_running(command)):
        thread.join(_POLL_SECONDS)


def _is_running(pid: int) -> bool:
    """Not if it has ended and only waits for its parent to notice."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
    return False
