"""Many requests share one default lock folder. The first gets NAME, and others NAME-2, NAME-3 and so on."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from envsmith.errors import InputError
from envsmith.locks import side_files
from envsmith.locks.folder import FILE_NAMES, has_lock, read_lock_and_edits, was_edited
from envsmith.locks.inputs import changed_inputs
from envsmith.model import Json
from envsmith.system.files import replacing
from envsmith.system.progress import Progress


def folder_for(inputs: Json, default: Path, replaced: Path) -> Path:
    """Where `create` puts a lock. `replaced` has the lock of the environment that it replaces, if any."""
    if not has_lock(default):
        return default
    folders = [default, *itertools.takewhile(os.path.lexists, _beside(default))]
    before = _inputs_in(replaced)
    matches = (each for wanted in (inputs, before) if wanted for each in folders if _is_of(each, wanted))
    return next(matches, None) or next(each for each in _beside(default) if not os.path.lexists(each))


def keep_other_lock(folder: Path, inputs: Json, progress: Progress) -> None:
    """Copies the lock in `folder` beside it, unless it is of these inputs and as envsmith wrote it."""
    if not has_lock(folder):
        return
    ours = _is_of(folder, inputs)
    if ours and not was_edited(folder):
        return
    files = _files_in(folder)
    spare = next(each for each in _beside(folder) if not os.path.lexists(each) or _files_in(each) == files)
    for name, data in files.items():
        with replacing(spare / name) as temporary:
            temporary.write_bytes(data)
    whose = "was edited" if ours else "is of another request"
    progress.say(f"The lock that was in {folder} {whose}, so it is kept in {spare}.")


def _beside(folder: Path) -> Iterator[Path]:
    """At the same depth, so that a lock's paths to local packages still hold."""
    return (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = (folder / name for name in (*FILE_NAMES, *side_files.FILE_NAMES))
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _inputs_in(folder: Path) -> Json | None:
    with contextlib.suppress(InputError):
        return read_lock_and_edits(folder)[0].inputs
    return None


def _is_of(folder: Path, inputs: Json) -> bool:
    found = _inputs_in(folder)
    return found is not None and not changed_inputs(found, inputs)
