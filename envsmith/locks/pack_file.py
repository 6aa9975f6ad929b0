"""A pack: one zip file with a lock and every package in it. docs/clusters.md describes the format."""

import hashlib
import json
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from envsmith.errors import InputError
from envsmith.locks.conda_lock_file import FILE_NAME, MOST_BYTES, parse_conda_lock, parse_yaml
from envsmith.locks.folder import FILE_NAMES
from envsmith.system.files import replacing, scratch_in, sha256_of
from envsmith.system.progress import Progress

FORMAT = 1
MANIFEST = "pack.json"
_ENTRY = re.compile(r"pack\.json|(lock|conda|wheels)/\w[\w.+!-]*", re.ASCII)
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError)
_BAD_MANIFEST = (ValueError, KeyError, TypeError, AttributeError)
_AGAIN = "copy it again, or make it again with `envsmith pack`"


@dataclass(frozen=True)
class Unpacked:
    """A lock's packages as local files."""

    conda: dict[str, Path]
    wheels: dict[str, tuple[Path, str]]
    """Each PyPI package's wheel, with its sha256."""


def write_pack(path: Path, lock_folder: Path, files: Unpacked) -> None:
    entries = {f"lock/{name}": lock_folder / name for name in FILE_NAMES}
    entries |= {f"conda/{file.name}": file for file in files.conda.values()}
    entries |= {f"wheels/{file.name}": file for file, _ in files.wheels.values()}
    manifest = {
        "format": FORMAT,
        "conda": {name: f"conda/{file.name}" for name, file in files.conda.items()},
        "wheels": {name: f"wheels/{file.name}" for name, (file, _) in files.wheels.items()},
        "sha256": {name: sha256_of(file) for name, file in entries.items()},
    }
    # The packages are compressed already.
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w", strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        for name, file in entries.items():
            archive.write(file, name)


class Pack:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as archive:
            for entry in archive.infolist():
                kind = stat.S_IFMT(entry.external_attr >> 16)
                if not _ENTRY.fullmatch(entry.filename) or kind not in (0, stat.S_IFREG):
                    raise ValueError(f"the entry {entry.filename!r} does not belong in a pack")
                most = max(100 * entry.compress_size, MOST_BYTES)
                if entry.compress_type != zipfile.ZIP_STORED and entry.file_size > most:
                    raise ValueError(f"{entry.filename} would unpack to over 100 times its size")
            self._manifest = json.loads(self._small(archive, MANIFEST))
            if self._manifest["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {self._manifest['format']}, from a newer envsmith",
                    hint="upgrade envsmith",
                )
            if sorted(archive.namelist()) != sorted([MANIFEST, *self._manifest["sha256"]]):
                raise ValueError("its files do not match the list in its pack.json")
            for name in FILE_NAMES:
                self._check(archive, f"lock/{name}")
            inside = path.absolute() / FILE_NAME
            text = self._small(archive, f"lock/{FILE_NAME}").decode()
            self.lock = parse_conda_lock(parse_yaml(text, inside), inside)
            self._check_against_lock()

    def check_hashes(self, progress: Progress) -> None:
        names = self._manifest["sha256"]
        with self._opened() as archive, progress.step("Checking the pack", len(names)) as advance:
            for name in names:
                self._check(archive, name)
                advance(1)

    @contextmanager
    def unpacked(self, cache: Path) -> Iterator[Unpacked]:
        with scratch_in(cache) as folder:
            with zipfile.ZipFile(self._path) as archive:
                archive.extractall(folder)
            conda, wheels, hashes = (self._manifest[key] for key in ("conda", "wheels", "sha256"))
            yield Unpacked(
                {name: Path(folder, entry) for name, entry in conda.items()},
                {name: (Path(folder, entry), hashes[entry]) for name, entry in wheels.items()},
            )

    def _check_against_lock(self) -> None:
        hashes = self._manifest["sha256"]
        wanted = [(self._manifest["conda"][each.name], each.sha256) for each in self.lock.conda]
        # A wheel that was built from source code has another hash than the lock gives.
        wanted += [
            (self._manifest["wheels"][each.name], each.sha256 if each.kind == "wheel" else None)
            for each in self.lock.pypi
        ]
        for entry, locked in wanted:
            if hashes[entry] != (locked or hashes[entry]):
                raise ValueError(f"{entry} is not the file that was locked")

    def _check(self, archive: zipfile.ZipFile, name: str) -> None:
        with archive.open(name) as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != self._manifest["sha256"][name]:  # type: ignore[call-overload]
                raise ValueError(f"{name} has the wrong sha256")

    def _small(self, archive: zipfile.ZipFile, name: str) -> bytes:
        if archive.getinfo(name).file_size > MOST_BYTES:
            raise ValueError(f"{name} is larger than {MOST_BYTES >> 20} MiB")
        return archive.read(name)

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self._path) as archive:
                yield archive
        except OSError as error:
            raise InputError(
                f"cannot read {self._path}: {error.strerror or error}", hint="check the path"
            ) from None
        except (*_BAD_ZIP, *_BAD_MANIFEST) as error:
            raise InputError(
                f"{self._path} is damaged, or is not a pack: {error}", hint=_AGAIN, code="damaged-pack"
            ) from None
