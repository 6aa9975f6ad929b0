"""The notes by which a change of single files is undone. They lie in the work folder of transaction.py:

    staged/         the new packages' files, laid out as in the prefix, until each moves there
    replaced/       the old packages' files, once they have left the prefix
    own/            a copy of envsmith's own folder
    swap.json       the staged files; there from before the first move until the change is complete
    rewritten.json  what a lock folder and a recipe outside the prefix held

Undoing may itself be cut off, so each of its steps can be repeated.
"""

import base64
import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from envsmith.building.carrying import carry, merge
from envsmith.building.environment import OWN_FOLDER
from envsmith.errors import InputError
from envsmith.system.files import replacing, temporaries_of, write_text

STAGED = "staged"
_SWAP, _REWRITTEN = "swap.json", "rewritten.json"


class Rewrite(NamedTuple):
    """What a file held when the change was planned, and what it is to hold. None is no file."""

    before: bytes | None
    after: bytes | None


def swap(prefix: Path, work: Path, outgoing: list[str], incoming: list[str]) -> None:
    """Paths are from the prefix. It is undone unless `complete` follows."""
    shutil.copytree(prefix / OWN_FOLDER, work / "own")
    write_text(work / _SWAP, json.dumps(incoming))
    _take_out(prefix, outgoing, work / "replaced")
    for path in incoming:
        _move(work / STAGED / path, prefix / path)


def complete(work: Path) -> None:
    (work / _SWAP).unlink()


def is_swapping(work: Path) -> bool:
    return (work / _SWAP).exists()


def undo_swap(prefix: Path, work: Path) -> None:
    incoming = json.loads((work / _SWAP).read_bytes())
    _take_out(prefix, (path for path in incoming if not os.path.lexists(work / STAGED / path)), work / STAGED)
    # From here on, what the prefix has at those paths is the old packages'.
    write_text(work / _SWAP, "[]")
    replaced = work / "replaced"
    for entry in sorted(replaced.iterdir()) if replaced.exists() else ():
        merge(entry, prefix / entry.name, displace=True)
    if (work / "own").exists():
        if (prefix / OWN_FOLDER).exists():
            (prefix / OWN_FOLDER).rename(work / f"gone-{os.urandom(4).hex()}")
        carry(work / "own", prefix, OWN_FOLDER)
    complete(work)


def rewrite(work: Path, files: Mapping[Path, Rewrite]) -> None:
    for path in (path for path, each in files.items() if content_of(path) != each.before):
        message = f"{path} was saved while the environment was being changed, so nothing was changed"
        raise InputError(message, hint="run the command again", code="file-changed")
    changed = {path: each for path, each in files.items() if each.before != each.after}
    notes = {
        str(path.absolute()): [None if old is None else base64.b64encode(old).decode(), _digest(new)]
        for path, (old, new) in changed.items()
    }
    write_text(work / _REWRITTEN, json.dumps(notes))
    for path, (_, new) in changed.items():
        _put(path, new)


def undo_rewrites(work: Path) -> None:
    """A file that someone has saved since stays as they left it."""
    notes = json.loads(content_of(work / _REWRITTEN) or "{}")
    for name, (old, written) in notes.items():
        for temporary in temporaries_of(Path(name)):
            temporary.unlink()
        if _digest(content_of(Path(name))) == written:
            _put(Path(name), None if old is None else base64.b64decode(old))


def _take_out(prefix: Path, paths: Iterable[str], destination: Path) -> None:
    """Their bytecode and their emptied folders go too, as Python would import such a folder."""
    folders: set[PurePosixPath] = set()
    for path in paths:
        if os.path.lexists(prefix / path):
            _move(prefix / path, destination / path)
        folders.update(PurePosixPath(path).parents[:-1])
    for folder in sorted(folders, reverse=True):
        bytecode = prefix / folder / "__pycache__"
        for file in bytecode.glob("*.pyc"):
            if os.path.lexists(destination / folder / f"{file.name.partition('.')[0]}.py"):
                file.unlink()
        for each in (bytecode, bytecode.parent):
            with contextlib.suppress(OSError):
                each.rmdir()


def _move(file: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    file.rename(destination)


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _put(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as temporary:
        temporary.write_bytes(content)
        if path.exists():
            shutil.copymode(path, temporary)
