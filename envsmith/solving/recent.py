"""What servers said in the last ten minutes, which need not be asked again.

That is how long PyPI tells clients to keep its answers. Many mirrors tell them nothing, and uv and py-rattler
then download every listing again, and build every source package again, at each solve.
"""

import contextlib
import time
from pathlib import Path

from envsmith.locks.inputs import digest
from envsmith.system.files import write_text
from envsmith.system.settings import Settings

_SECONDS = 600


def is_recent(settings: Settings, *question: object) -> bool:
    try:
        return (
            settings.reuse_answers and 0 <= time.time() - _mark(settings, question).stat().st_mtime < _SECONDS
        )
    except OSError:
        return False


def note_asked(settings: Settings, *question: object) -> None:
    with contextlib.suppress(OSError):
        (mark := _mark(settings, question)).parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def recent_answer(settings: Settings, *question: object) -> str | None:
    with contextlib.suppress(OSError, UnicodeError):
        if is_recent(settings, *question):
            return _mark(settings, question).read_text(encoding="utf-8")
    return None


def keep_answer(settings: Settings, *question: object, answer: str) -> None:
    with contextlib.suppress(OSError):
        write_text(_mark(settings, question), answer)


def _mark(settings: Settings, question: tuple[object, ...]) -> Path:
    servers = (settings.pypi_index, settings.nvidia_index, settings.conda_mirrors, settings.channel_alias)
    return settings.cache_dir / "asked" / digest([servers, question])[:32]
