"""The one way envsmith runs other programs."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from subprocess import PIPE, Popen
from typing import IO

from envsmith.errors import EnvsmithError
from envsmith.system.secrets import redact

NOT_STARTED = 127
Command = Sequence[str | Path]
Stdin = str | Callable[[], str]
OnLine = Callable[[str], None] | None
_REPLAYED_LINES = 40
_PR_SET_PDEATHSIG = 1
_GRACE_SECONDS = 2


@dataclass(frozen=True, kw_only=True)
class Outcome:
    returncode: int
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and not self.timed_out

    @property
    def tail(self) -> str:
        """The end of what the program said, fit to show."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return redact("\n".join(lines[-_REPLAYED_LINES:]))


def run(
    argv: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: str = "",
    timeout: float | None = None,
    on_line: OnLine = None,
) -> Outcome:
    """Run a program quietly. One that is missing, fails or hangs is an outcome, not an exception."""
    with started(argv, env=env, cwd=cwd, stdin=stdin, on_line=on_line) as wait:
        return wait(timeout)


@contextlib.contextmanager
def started(
    argv: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: Stdin = "",
    on_line: OnLine = None,
    tied: bool = True,
) -> Iterator[Callable[[float | None], Outcome]]:
    """A program that runs beside the block and never outlives it. Yields a function that waits for it.

    If `stdin` is a function, it is called while the program is starting. `on_line` gets each line of its
    stdout, in another thread. A `tied` program dies with envsmith even after kill -9. One that is not tied
    starts more quickly, since envsmith's memory is not copied for it.
    """

    def launch() -> Popen[bytes]:
        on_start = _tie_to_this_thread() if tied else None
        return Popen(argv, env=env, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=PIPE, preexec_fn=on_start)

    child = _Child(str(argv[0]), launch, on_line)
    try:
        child.start()
        child.wait_for_launch()
        child.send(stdin if isinstance(stdin, str) else stdin())
        yield child.outcome
    finally:
        child.stop()


def check(outcome: Outcome, error: type[EnvsmithError], doing: str, hint: str = "") -> str:
    """The program's output, or `error` with what it said."""
    if outcome.ok:
        return outcome.stdout
    raise error(f"{doing} {'timed out' if outcome.timed_out else 'failed'}:\n{outcome.tail}", hint=hint)


def environ_without(*prefixes: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


class _Child(threading.Thread):
    """Starts the program outside the main thread, where no signal handler can interrupt the fork."""

    def __init__(self, name: str, launch: Callable[[], Popen[bytes]], on_line: OnLine) -> None:
        super().__init__(daemon=True)
        self._launch, self._on_line = launch, on_line
        self._stdin: SimpleQueue[str] = SimpleQueue()
        self._process: Popen[bytes] | None = None
        self._readers: list[_Reader] = []
        self._failure = f"cannot run {name}"
        self._launched, self._ended = threading.Event(), threading.Event()

    def run(self) -> None:
        try:
            self._process = process = self._launch()
            assert process.stdin and process.stdout and process.stderr
            self._readers = [_Reader(process.stdout, self._on_line), _Reader(process.stderr, None)]
            self._launched.set()
            with contextlib.suppress(OSError), process.stdin:
                process.stdin.write(self._stdin.get().encode())
            process.wait()
        except (OSError, ValueError) as error:
            self._failure += f": {getattr(error, 'strerror', error)}"
        finally:
            self._launched.set()
            self._ended.set()

    def wait_for_launch(self) -> None:
        """A busy main thread would otherwise keep this one from Python's lock, and delay the program."""
        self._launched.wait(_GRACE_SECONDS)

    def send(self, text: str) -> None:
        self._stdin.put(text)

    def outcome(self, timeout: float | None) -> Outcome:
        timed_out = not self._ended.wait(timeout)
        self.stop()
        if not self._process:
            return Outcome(returncode=NOT_STARTED, stderr=self._failure)
        # A daemon that the program started may hold the pipes open for ever.
        end = time.monotonic() + _GRACE_SECONDS
        stdout, stderr = (reader.text(end) for reader in self._readers)
        status = -signal.SIGTERM if timed_out else self._process.returncode
        return Outcome(returncode=status, stdout=stdout, stderr=stderr, timed_out=timed_out)

    def stop(self) -> None:
        # A process stuck inside a GPU driver ignores even SIGKILL, so the waits are bounded.
        self.wait_for_launch()
        if self._process and not self._ended.is_set():
            self._process.kill()
            self.send("")  # The thread may still be waiting for the program's input.
            self._ended.wait(_GRACE_SECONDS)


class _Reader(threading.Thread):
    def __init__(self, stream: IO[bytes], on_line: OnLine) -> None:
        super().__init__(daemon=True)
        self._stream, self._on_line, self._chunks = stream, on_line, list[bytes]()
        self.start()

    def run(self) -> None:
        unfinished = b""
        with self._stream:
            while chunk := os.read(self._stream.fileno(), 1 << 16):
                self._chunks.append(chunk)
                if self._on_line:
                    *lines, unfinished = (unfinished + chunk).split(b"\n")
                    for line in lines:
                        self._on_line(line.decode(errors="replace").strip())

    def text(self, latest: float) -> str:
        self.join(max(latest - time.monotonic(), 0.1))
        return b"".join(self._chunks).decode(errors="replace").replace("\r\n", "\n")


def _tie_to_this_thread() -> Callable[[], None] | None:
    """What the child runs between fork and exec, so that it dies when envsmith does.

    After kill -9, an installer that lived on would write into the environment that was put back.
    """
    if sys.platform != "linux":
        return None
    import ctypes

    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()
    # Until then the child is a copy of envsmith, whose handlers must not run.
    handled = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if callable(signal.getsignal(each))
    ]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, handled)

    def before_exec() -> None:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(NOT_STARTED)
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    return before_exec
