"""Turning Ctrl-C, a scheduler's SIGTERM and a closed terminal into exceptions, so that a build is undone."""

import signal
import sys
from types import FrameType


def stop_cleanly_on_signals() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _stop)


def _stop(number: int, frame: FrameType | None) -> None:
    if not _inside_importlib(frame):
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def stop_at_the_next_call(frame: FrameType, event: str, _: object) -> None:
        if event in ("call", "c_call") and not _inside_importlib(frame):
            _stop(number, frame)

    # Raising inside importlib can be swallowed, or leave the import lock held, so the stop is put off.
    sys.setprofile(stop_at_the_next_call)


def _inside_importlib(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code.co_filename.startswith("<frozen importlib")
