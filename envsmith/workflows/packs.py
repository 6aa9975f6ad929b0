"""Packing a lock for a machine that has no network."""

import zipfile
from dataclasses import replace
from pathlib import Path

from envsmith.building.places import is_writable
from envsmith.errors import InputError
from envsmith.hardware.detect.host import detect_host
from envsmith.locks.folder import write_lock
from envsmith.locks.lock import Lock
from envsmith.locks.pack_file import MANIFEST, write_pack
from envsmith.solving.fetching import Fetcher
from envsmith.system.files import scratch_in
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings


def check_destination(path: Path) -> None:
    if path.exists() and not _is_pack(path):
        hint = "move it away, or choose another name with -o"
        raise InputError(f"{path} exists, and is not a pack", hint=hint)
    if not is_writable(path.absolute().parent):
        raise InputError(f"cannot write {path}", hint="choose another place with -o")


def pack_lock(lock: Lock, path: Path, settings: Settings, progress: Progress) -> None:
    check_destination(path)
    portable = detect_host(with_gpus=False).platform != lock.target.platform
    path.absolute().parent.mkdir(parents=True, exist_ok=True)
    with scratch_in(settings.cache_dir) as scratch:
        files = Fetcher(lock, scratch, settings, progress).everything(portable=portable)
        folder = scratch / "lock"
        # This machine's paths mean nothing on the other.
        pypi = tuple(replace(each, path=folder / each.path.name) if each.path else each for each in lock.pypi)
        local = (each.name for each in lock.pypi if each.path and not each.sha256)
        projects = {name: [files.wheels[name][1]] for name in local}
        write_lock(replace(lock, pypi=pypi, projects=projects), folder)
        with progress.step(f"Writing {path}"):
            write_pack(path, folder, files)


def _is_pack(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False
