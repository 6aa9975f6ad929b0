"""Deleting what no environment needs from the cache."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envsmith.building import known_prefixes, transaction
from envsmith.building.cache.contents import Contents, read_contents
from envsmith.building.cache.entries import is_folder
from envsmith.system.cache_lock import cache_to_ourselves
from envsmith.system.files import remove_tree
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Cleaned:
    before: Contents
    removed: list[Path]
    failed: dict[Path, str]
    """With the system's reason for each."""


def clean_cache(settings: Settings, progress: Progress, *, dry_run: bool) -> Cleaned:
    if dry_run or not settings.cache_dir.exists():
        contents = read_contents(settings)
        return Cleaned(before=contents, removed=list(contents.unneeded), failed={})
    # Builds of release 0.1.0 do not mark the cache as in use, but they do hold their prefix.
    for prefix in filter(transaction.is_changing, known_prefixes.remembered("unfinished")):
        _wait_for(prefix, progress)
    with cache_to_ourselves(settings.cache_dir, progress):
        for prefix in known_prefixes.remembered("unfinished"):
            transaction.recover(prefix)  # Undoing a build reads its packages' lists of files from the cache.
        contents, failed = read_contents(settings), {}
        for path in contents.unneeded:
            try:
                _delete(path, contents.folder)
            except OSError as error:
                failed[path] = error.strerror or str(error)
    return Cleaned(before=contents, removed=[p for p in contents.unneeded if p not in failed], failed=failed)


def _wait_for(prefix: Path, progress: Progress) -> None:
    waiting = f"Waiting for another envsmith in {prefix}"
    with suppress(OSError), transaction.holding(prefix, lambda: progress.say(waiting)):
        pass


def _delete(path: Path, cache: Path) -> None:
    remove_tree(_out_of_sight(path, cache)) if is_folder(path) else path.unlink(missing_ok=True)
    with suppress(OSError):
        # The folders at the top stay, with any permissions that were set on them for sharing.
        for parent in path.relative_to(cache).parents[:-2]:
            (cache / parent).rmdir()


def _out_of_sight(folder: Path, cache: Path) -> Path:
    """Moves it to where the next cleaning will find it, so that a kill cannot leave half a package in use."""
    with suppress(OSError):
        (scratch := cache / "scratch").mkdir(exist_ok=True)
        if is_folder(scratch):
            return folder.rename(scratch / os.urandom(8).hex())
    return folder
