"""What a shared library holds, and what a wheel or conda package holds."""

import email
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import RawIOBase
from pathlib import Path, PurePosixPath
from typing import IO

import zstandard
from packaging.requirements import InvalidRequirement, Requirement

from envsmith.binaries.fatbin import Image, Kernels, find_kernels
from envsmith.binaries.linkage import Linkage, Section, mapped, read_linkage
from envsmith.binaries.references import address_of, references_to
from envsmith.errors import InputError
from envsmith.system.versions import numbers

_LIBRARY = re.compile(r"\.(so(\.\d+)*|dll|pyd)$")
_AROUND = 8192
_LONGEST_TEXT = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Search:
    """What to look for, beyond kernels and linkage."""

    skip: str = "(?!)"
    """A pattern for paths that cannot matter."""
    texts: str = "(?!)"
    """A pattern for the paths of text files to keep."""
    message: bytes = b""
    """A string in a library. The machine code around each use of it is kept."""
    strings: bytes = b"(?!)"
    """A pattern for constants, sought in the library that holds the message."""
    libraries: str = ""
    """A pattern for the paths of the only libraries to read. A server is then asked for those alone."""
    marked: str = "(?!)"
    marks: bytes = b"(?!)"
    """Patterns for the paths of libraries, and for the bytes to keep of those."""


@dataclass(frozen=True, kw_only=True)
class Binary(Linkage):
    path: str
    name: str
    """What a loader asks for: the soname, or else the file's name."""
    kernels: tuple[Kernels, ...] = ()
    strings: tuple[str, ...] = ()
    code: tuple[tuple[bytes, bytes], ...] = ()
    """The machine code before and after each use of the message."""
    marks: tuple[bytes, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Contents:
    binaries: tuple[Binary, ...]
    texts: dict[str, str]
    paths: tuple[str, ...] = ()
    """Of all its libraries, also those that were not read."""

    def text(self, name: str) -> str:
        """Of all files that have this name."""
        return "\n".join(text for path, text in self.texts.items() if path.endswith(f"/{name}"))

    def requirements(self) -> Iterator[Requirement]:
        """Those of a wheel's METADATA that can be parsed."""
        for line in email.message_from_string(self.text("METADATA")).get_all("Requires-Dist", []):
            with suppress(InvalidRequirement):
                yield Requirement(line)

    def newest_glibc(self, claimed: str | None = None) -> str | None:
        """The newest that a library needs, or that the package claims to need."""
        glibcs = [claimed, *(each.glibc for each in self.binaries)]
        return max(filter(None, glibcs), key=numbers, default=None)


PLAIN = Search()


def is_library(name: str) -> bool:
    return bool(_LIBRARY.search(name))


def read_binary(file: Path, search: Search = PLAIN, *, path: str | None = None) -> Binary | None:
    """None if the file is neither ELF nor PE. `path` is the name that the result and errors give it."""
    path = path or file.as_posix()
    if not file.stat().st_size:
        return None
    with mapped(file) as image:
        try:
            linkage = read_linkage(image)
        except ValueError as error:
            raise InputError(f"cannot read {path}: {error}", hint="fetch or build it again") from None
        if linkage is None:
            return None
        strings, code = _near_message(image, linkage.sections, search)
        name, kernels = linkage.soname or PurePosixPath(path).name, find_kernels(image)
        marks = tuple(re.findall(search.marks, image)) if re.search(search.marked, path) else ()
        return Binary(
            **vars(linkage), path=path, name=name, kernels=kernels, strings=strings, code=code, marks=marks
        )


def _near_message(
    image: Image, sections: tuple[Section, ...], search: Search
) -> tuple[tuple[str, ...], tuple[tuple[bytes, bytes], ...]]:
    address = address_of(search.message, image, sections) if search.message else None
    if address is None:
        return (), ()
    pattern = re.compile(search.strings)
    strings = {
        match[0].rstrip(b"\0").decode(errors="replace")
        for section in sections
        if section.name in (".rodata", ".rdata", ".data")
        for match in pattern.finditer(image, section.offset, section.offset + section.size)
    }
    uses = sorted(references_to(address, image, sections))
    code = tuple((image[max(use - _AROUND, 0) : use], image[use : use + _AROUND]) for use in uses)
    return tuple(sorted(strings)), code


def read_package(
    file: Path, search: Search = PLAIN, scratch: Path | None = None, *, stream: RawIOBase | None = None
) -> Contents:
    """Reads a .whl, .conda or .tar.bz2, with one library at a time unpacked under `scratch`.

    A zip's bytes may come from a `stream`, and `file` then only names it.
    """
    binaries, texts, paths = [], {}, list[str]()
    damage = (zipfile.BadZipFile, tarfile.TarError, zlib.error, zstandard.ZstdError, EOFError)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        unpacked = Path(folder, "library")
        try:
            for path, member in _members(file, stream, search, paths):
                if not is_library(path):
                    texts[path] = member.read(_LONGEST_TEXT).decode(errors="replace")
                    continue
                with unpacked.open("wb") as copy:
                    shutil.copyfileobj(member, copy, 1 << 20)
                if binary := read_binary(unpacked, search, path=path):
                    binaries.append(binary)
                unpacked.unlink()
        except damage as error:
            raise InputError(f"cannot unpack {file.name}: {error}", hint="fetch or build it again") from None
    return Contents(binaries=tuple(binaries), texts=texts, paths=tuple(paths))


def _members(
    file: Path, source: RawIOBase | None, search: Search, libraries: list[str]
) -> Iterator[tuple[str, IO[bytes]]]:
    """The path of each library that it passes is added to `libraries`."""
    skip, texts, only = map(re.compile, (search.skip, search.texts, search.libraries))

    def wanted(path: str) -> bool:
        if is_library(path):
            libraries.append(path)
        return bool((only if is_library(path) else texts).search(path)) and not skip.search(path)

    def in_tar(archive: tarfile.TarFile) -> Iterator[tuple[str, IO[bytes]]]:
        for entry in archive:
            if entry.isfile() and wanted(entry.name) and (member := archive.extractfile(entry)):
                yield entry.name, member

    if file.name.endswith(".tar.bz2"):
        with tarfile.open(file, "r:bz2") as tar:
            yield from in_tar(tar)
        return
    with zipfile.ZipFile(source or file) as archive:
        for name in archive.namelist():
            if file.suffix == ".conda" and name.startswith("pkg-"):
                stream = zstandard.ZstdDecompressor().stream_reader(archive.open(name))
                with stream, tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as tar:
                    yield from in_tar(tar)
            elif wanted(name):
                with archive.open(name) as member:
                    yield name, member
