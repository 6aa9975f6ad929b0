"""Turning Ctrl-C, a scheduler's SIGTERM and a closed terminal into exceptions, so that a build is undone."""

import signal
import sys
from types import FrameType


def stop_cleanly_on_signals() -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _stop)
    sys.unraisablehook = _raise_again


def _stop(number: int, frame: FrameType | None) -> None:
    stop = KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
    if not _inside_importlib(frame):
        raise stop
    # Raising inside importlib can be swallowed, or leave the import lock held, so the stop is put off.
    _raise_at_the_next_call(stop)


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised inside a finalizer, where a signal may arrive as anywhere else."""
    if isinstance(lost.exc_value, KeyboardInterrupt | SystemExit):
        _raise_at_the_next_call(lost.exc_value)
    else:
        sys.__unraisablehook__(lost)


def _raise_at_the_next_call(stop: BaseException) -> None:
    def on_event(frame: FrameType, event: str, _: object) -> None:
        if event in ("call", "c_call") and not _inside_importlib(frame):
            raise stop

    sys.setprofile(on_event)


def _inside_importlib(frame: FrameType | None) -> bool:
    return frame is not None and frame.f_code.co_filename.startswith("<frozen importlib")
