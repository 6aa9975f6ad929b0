"""Sorting the cache's entries into those that stay and those that no environment needs."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from envsmith.building import known_prefixes
from envsmith.building.cache.conda_entries import conda_entries
from envsmith.building.cache.entries import Entry, find, is_folder
from envsmith.building.cache.own_entries import own_entries
from envsmith.building.cache.uv_entries import uv_entries
from envsmith.building.places import list_environments
from envsmith.building.sizes import File, Size, Tally
from envsmith.errors import InputError
from envsmith.locks.lock import Lock
from envsmith.system.settings import Settings

_OWN_FOLDERS = "conda|conda-by-hash|repodata|uv|pythons|compiled|bridge-sources"


@dataclass(frozen=True, kw_only=True)
class Contents:
    folder: Path
    tallies: dict[Path, Tally]
    """Of each path that is envsmith's."""
    unneeded: dict[Path, str]
    """Those that may go, each with its kind, in the order in which to delete them."""
    remarks: tuple[str, ...]
    """What was left out, and why."""

    def size(self) -> Size:
        return Tally.joined(self.tallies.values()).size()

    def size_without(self, paths: list[Path]) -> int:
        return Tally.joined(self.tallies[path] for path in self.tallies.keys() - paths).size().total

    def freed_by(self, paths: list[Path]) -> int:
        return Tally.joined(self.tallies[path] for path in paths).size().unshared


def read_contents(settings: Settings) -> Contents:
    """Changes nothing."""
    cache, remarks = settings.cache_dir.resolve(), list[str]()
    locks: dict[Path, Lock] = {}
    environments = list_environments(settings)
    for environment in environments:
        try:
            locks[environment.prefix.resolve()] = environment.lock
        except InputError:
            remarks.append(
                f"The lock of {environment.prefix} cannot be read, so only the packages that it has "
                "hard links to are kept for it."
            )
    entries = list(_entries(cache, list(locks.values()), remarks))
    tallies = {path: Tally.of([path]) for entry in entries for path in entry.paths}
    held = _held_by_others(cache, entries, tallies, known=list(locks))
    precious = [each.resolve() for each in (settings.data_dir, *(each.prefix for each in environments))]
    around = {folder for each in precious for folder in (each, *each.parents)}
    foreign = [entry for entry in entries if not entry.needed and any(map(_is_another_users, entry.paths))]
    if foreign:
        remarks.append(f"{len(foreign)} entries belong to other users, who can clean them themselves.")
    staying = (*foreign, *held, *(each for each in entries if each.needed or around & set(each.paths)))
    kept = {path for entry in staying for path in entry.paths}
    unneeded = {path: entry.kind for entry in entries for path in entry.paths if path not in kept}
    return Contents(folder=cache, tallies=tallies, unneeded=unneeded, remarks=tuple(remarks))


def _entries(cache: Path, locks: list[Lock], remarks: list[str]) -> Iterator[Entry]:
    for link in find(cache, _OWN_FOLDERS):
        if link.is_dir() and not is_folder(link):
            remarks.append(f"{link} is a link, so what it leads to is neither counted nor cleaned.")
    yield from own_entries(cache, locks)
    yield from conda_entries(cache, locks)
    if cache / "uv" not in _users_own_uv_caches():
        yield from uv_entries(cache, locks)
    elif (cache / "uv").exists():
        remarks.append(f"{cache / 'uv'} is also the cache of your own uv, so it is left to `uv cache clean`.")


def _users_own_uv_caches() -> list[Path]:
    places = (
        os.environ.get("UV_CACHE_DIR"),
        platformdirs.user_cache_dir("uv", False),
        Path.home() / ".cache/uv",
    )
    return [Path(each).resolve() for each in places if each]


def _held_by_others(
    cache: Path, entries: list[Entry], tallies: dict[Path, Tally], known: list[Path]
) -> list[Entry]:
    """The entries with hard links into an environment whose lock is not known, such as a colleague's."""
    whole = Tally.joined(tallies.values())

    def holding(files: set[File]) -> list[Entry]:
        spare = (entry for entry in entries if not entry.needed)
        return [
            each for each in spare if any(not files.isdisjoint(tallies[p].names_seen) for p in each.paths)
        ]

    if not holding(whole.linked_elsewhere()):
        return []
    # A package's file that the user edited outlives the package, and must not keep all of it here.
    ours = {*known, *map(Path.resolve, known_prefixes.remembered("left"))}
    # No name may be counted twice.
    apart = (each for each in ours if ours.isdisjoint(each.parents) and not cache.is_relative_to(each))
    return holding(Tally.joined([whole, Tally.of(apart)]).linked_elsewhere())


def _is_another_users(path: Path) -> bool:
    try:
        return sys.platform != "win32" and path.lstat().st_uid != os.geteuid()
    except OSError:
        return False
