"""Checking, before any download, that a build will fit."""

import shutil
from pathlib import Path

from envsmith.building.places import nearest_existing
from envsmith.errors import FREE_SOME_SPACE, BuildError
from envsmith.locks.lock import Lock
from envsmith.system.settings import Settings
from envsmith.tools.rattler.cache import is_cached
from envsmith.tools.uv import has_wheel

_UNPACKED_RATIO = 2.5
_SMALL_FILES_MEGABYTES = 200
"""Packages under a megabyte, files that cannot be linked, and Python's bytecode."""


def check_space(lock: Lock, prefix: Path, settings: Settings) -> None:
    cached = {package.name for package in lock.conda if is_cached(package, settings)}
    cached |= {each.name for each in lock.pypi if has_wheel(each.name, each.version, settings)}
    unpacked = {name: size * _UNPACKED_RATIO for name, size in lock.megabytes.items()}
    missing = sum(size for name, size in unpacked.items() if name not in cached)
    cache, place = nearest_existing(settings.cache_dir), nearest_existing(prefix)
    if cache.stat().st_dev == place.stat().st_dev:
        # The environment's files are then hard links into the cache.
        needs = {place: missing + _SMALL_FILES_MEGABYTES}
    else:
        needs = {cache: missing, place: sum(unpacked.values()) + _SMALL_FILES_MEGABYTES}
    for folder, megabytes in needs.items():
        free = shutil.disk_usage(folder).free >> 20
        if free < megabytes:
            raise BuildError(
                f"the build needs about {megabytes:,.0f} MB in {folder}, which has {free:,} MB free",
                hint=FREE_SOME_SPACE,
                code="disk-full",
            )


def conda_download_bytes(lock: Lock, settings: Settings) -> int:
    missing = [each for each in lock.conda if not is_cached(each, settings)]
    return sum(lock.megabytes.get(each.name, 0) for each in missing) << 20
