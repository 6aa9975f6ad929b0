"""Reading users' files, and writing files so that a crash loses nothing."""

import codecs
import glob
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from envsmith.errors import InputError
from envsmith.system.cache_lock import using_cache

MAX_TEXT_BYTES = 1 << 20
SCRATCH_NAME = re.compile(r"[0-9a-f]{16}")
"""The cache may be a folder in which the user has a "scratch" too, so only these are deleted there."""
_DAY_SECONDS = 24 * 3600


def _rest_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start :].decode("cp1252", "replace"), len(error.object)


codecs.register_error("envsmith.cp1252", _rest_as_windows_1252)


def decode(data: bytes, origin: str) -> str:
    """Text as editors and shells save it, with plain line ends and no byte-order mark."""
    # json's guess suits any text: it goes by a byte-order mark or by zero bytes, and else takes UTF-8.
    text = data.decode(json.detect_encoding(data), "envsmith.cp1252")
    if "\0" in text:
        raise InputError(f"{origin} is not a text file", hint="save it as plain UTF-8 text")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A file that a user wrote or saved."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", hint="check the path") from error
    if len(data) > limit:
        raise InputError(f"{path} is larger than {limit >> 10} KiB", hint="check that it is the right file")
    return decode(data, str(path))


def configured_path(text: str) -> Path:
    """A path from a setting, with its variables and its ~ expanded."""
    try:
        return Path(os.path.expandvars(text)).expanduser()
    except RuntimeError:
        raise InputError(f'no home folder is known for "{text}"', hint="write ~/ or the whole path") from None


def from_here(path: Path) -> Path:
    """Relative, if it lies under the current folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def temporaries_of(path: Path) -> list[Path]:
    """What `replacing` is writing for this file, or left when it was killed."""
    return list(path.parent.glob(f".{glob.escape(path.name)}.????????.tmp"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` if the block succeeds. Hard links to the old file keep it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(temporaries_of(path))
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, executable: bool = False) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode())
        if executable:
            mode = temporary.stat().st_mode
            temporary.chmod(mode | (mode & 0o444) >> 2)


def remove_tree(path: Path) -> None:
    """Delete a folder, if it exists, with any read-only entries in it."""

    def make_writable(_: Callable[..., object], name: str, __: object) -> None:
        entry = Path(name)
        if not os.path.lexists(entry):
            return
        if entry != path:
            entry.parent.chmod(stat.S_IRWXU)
        if entry.is_symlink() or not entry.is_dir():
            if os.name == "nt":
                entry.chmod(stat.S_IWRITE)
            entry.unlink()
        else:
            entry.chmod(stat.S_IRWXU)
            shutil.rmtree(entry)

    if os.name == "nt" and not str(path.absolute()).startswith("\\\\"):
        path = Path(f"\\\\?\\{os.path.abspath(path)}")  # noqa: PTH100 (this form may pass 260 characters)
    if path.exists():
        shutil.rmtree(path, onerror=make_writable)


@contextmanager
def scratch_in(cache: Path) -> Iterator[Path]:
    """A folder for what is too large for /tmp."""
    parent = cache / "scratch"
    with using_cache(cache):
        parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(each for each in parent.iterdir() if SCRATCH_NAME.fullmatch(each.name))
        folder = parent / os.urandom(8).hex()
        folder.mkdir()
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove_tree(folder)


def _remove_abandoned(temporaries: Iterable[Path]) -> None:
    """Deletes what a killed process left. What is younger than a day may still be in use."""
    for path in temporaries:
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _DAY_SECONDS:
                remove_tree(path) if path.is_dir() else path.unlink()


def sha256_of(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
