"""What envsmith itself writes to the cache."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from envsmith.building.cache.entries import (
    ANY,
    COMPILED,
    LEFTOVERS,
    LISTINGS,
    PYPI,
    PYTHONS,
    Entry,
    files,
    folders,
)
from envsmith.locks.lock import Lock
from envsmith.system.files import SCRATCH_NAME

_KEY = "[0-9a-f]{32}"


def own_entries(cache: Path, locks: Sequence[Lock]) -> Iterator[Entry]:
    # These marks say that the listings are recent, so they come first and are deleted before those.
    for mark in files(cache / "asked", _KEY):
        yield Entry(LISTINGS, (mark,))
    for prefix in folders(cache / "pythons", r"(linux|osx|win)-\w+", r"\d\.\d+"):
        if any((prefix / mark).exists() for mark in (".complete", "conda-meta")):
            yield Entry(PYTHONS, (prefix,))
    compiled = {each.name for lock in locks if lock.stack.compiler for each in lock.pypi if each.is_source}
    for folder in folders(cache / "compiled", ANY, _KEY):
        if (folder / "wheel.json").exists():
            yield Entry(COMPILED, (folder,), folder.parent.name in compiled)
    bridged = {each.file_name for lock in locks for each in lock.bridge_sources}
    for wheel in files(cache / "bridge-sources", r".+\.whl(\.\w{8}\.tmp)?"):
        yield Entry(PYPI, (wheel,), wheel.name in bridged)
    logs = files(cache / "logs", r".+-\d{8}-\d{6}-\d+\.log")
    for path in (
        *logs,
        *files(cache / "gpu-verdicts", _KEY),
        *folders(cache / "scratch", SCRATCH_NAME.pattern),
    ):
        yield Entry(LEFTOVERS, (path,))
