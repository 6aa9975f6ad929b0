"""Single files that hold a digest of themselves, so that only an untouched one is written over."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from envsmith.building.carrying import spare_name
from envsmith.errors import InputError
from envsmith.system.files import write_text

_SEAL = re.compile(rb"^.{0,5}envsmith-digest: ([0-9a-f]{64})(?: -->)?\r?\n", re.MULTILINE)
_HEAD_BYTES = 512
Say = Callable[[str], None]


def digest_of(data: bytes) -> str:
    """git may change line ends, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def seal(text: str, comment: str) -> str:
    """`comment` is a line of the file's language, with {} for its words."""
    first, second, rest = text.split("\n", 2)
    line = comment.format(f"envsmith-digest: {digest_of(text.encode().rstrip())}")
    return "\n".join([first, second, line, rest])


def check_file(path: Path, mark: str) -> None:
    """Refuses a file that lacks `mark` near its start, or was edited. An empty one holds nothing to lose."""
    if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
        return
    hint = "move it away, or choose another name with -o"
    if not path.is_file() or mark.encode() not in _head(path):
        raise InputError(f"{path} exists, and envsmith did not write it", hint=hint)
    found = _SEAL.search(data := path.read_bytes())
    if found and found[1].decode() != _content_digest(data):
        raise InputError(f"{path} was changed since envsmith wrote it", hint=hint)


def write_file(path: Path, text: str, mark: str, say: Say, *, executable: bool = False) -> None:
    check_file(path, mark)
    old = path.read_bytes() if path.exists() else b""
    # Release 0.1.0 wrote no digest.
    if old and not _SEAL.search(old) and _content_digest(old) != _content_digest(text.encode()):
        keep_earlier(path, say)
    write_text(path, text, executable=executable)


def keep_earlier(path: Path, say: Say) -> None:
    path.rename(spare := spare_name(path))
    say(f"The earlier {path} may have changes of yours, so it is kept as {spare}.")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _content_digest(data: bytes) -> str:
    return digest_of(_SEAL.sub(b"", data, count=1).rstrip())
