"""A lock on disk: a folder with environment.yml and conda-lock.yml."""

import os
from collections.abc import Callable
from pathlib import Path

from envsmith.errors import InputError
from envsmith.locks import conda_lock_file, environment_file, side_files
from envsmith.locks.conda_lock_file import ENVIRONMENT_DIGEST, MOST_BYTES, OWN_DIGEST, load_yaml, own_digest
from envsmith.locks.inputs import digest
from envsmith.locks.lock import Lock
from envsmith.system.files import read_text, replacing

FILE_NAMES = (environment_file.FILE_NAME, conda_lock_file.FILE_NAME)


def has_lock(folder: Path) -> bool:
    return (folder / conda_lock_file.FILE_NAME).is_file()


def read_lock(folder: Path) -> Lock:
    return read_lock_and_edits(folder)[0]


def read_lock_and_edits(folder: Path) -> tuple[Lock, list[str]]:
    """The lock, and what has happened to its files since envsmith wrote them."""
    lock, edited, missing = _examine(folder)
    return lock, [*(f"{name} was edited" for name in edited), *(f"{name} is missing" for name in missing)]


def was_edited(folder: Path) -> bool:
    return bool(_examine(folder)[1])


def _examine(folder: Path) -> tuple[Lock, list[str], list[str]]:
    """The lock, the names of its files that were edited, and of those that are missing."""
    if not has_lock(folder):
        inner = sorted(path.parent.name for path in folder.glob(f"*/{conda_lock_file.FILE_NAME}"))
        hint = (
            f"name one of the folders in it: {', '.join(inner)}" if inner else "make one with `envsmith lock`"
        )
        raise InputError(f"{folder} holds no {conda_lock_file.FILE_NAME}", hint=hint)
    environment, conda_lock = (folder / name for name in FILE_NAMES)
    data = load_yaml(conda_lock)
    lock = conda_lock_file.parse_conda_lock(data, conda_lock)
    recorded = data["metadata"]["custom_metadata"]
    edited = [] if _digest_is(recorded.get(OWN_DIGEST), lambda: own_digest(data)) else [conda_lock.name]
    if not environment.is_file():
        return lock, edited, [environment.name]
    if not _digest_is(recorded.get(ENVIRONMENT_DIGEST), lambda: digest(load_yaml(environment))):
        return lock, [*edited, environment.name], []
    text = read_text(environment, MOST_BYTES)
    return lock, edited, [n for n in side_files.FILE_NAMES if n in text and not (folder / n).exists()]


def check_writable(folder: Path) -> None:
    """Refuses a folder where writing would fail, or would replace a file that envsmith did not write."""
    hint = "choose another folder with -o"
    for path in (folder / name for name in FILE_NAMES):
        if os.path.lexists(path) and not _is_ours(path):
            raise InputError(f"{path} exists, and envsmith did not write it", hint=f"move it away, or {hint}")
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write the lock: {existing} is not a writable folder", hint=hint)


def lock_files(lock: Lock, folder: Path) -> dict[Path, bytes | None]:
    """What each file of the folder is to hold. None is a file that this lock does not have."""
    from envsmith.locks.conda_lock_writer import render_conda_lock

    files = dict.fromkeys(side_files.FILE_NAMES) | {
        **{name: file.content for name, file in side_files.side_files(lock).items()},
        environment_file.FILE_NAME: environment_file.render_environment(lock, folder).encode(),
        conda_lock_file.FILE_NAME: render_conda_lock(lock, folder).encode(),
    }
    return {folder / name: data for name, data in files.items()}


def write_lock(lock: Lock, folder: Path) -> None:
    check_writable(folder)
    for path, data in lock_files(lock, folder).items():
        if data is None:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != data:
            with replacing(path) as temporary:
                temporary.write_bytes(data)


def _is_ours(path: Path) -> bool:
    try:
        lines = read_text(path, MOST_BYTES).splitlines()
    except InputError:
        return False
    # A merge conflict can put its marker above the first line.
    return any(line.startswith(environment_file.MARK) for line in lines[:3])


def _digest_is(recorded: str | None, compute: Callable[[], str]) -> bool:
    try:
        return compute() == recorded
    except (InputError, TypeError):
        return False
