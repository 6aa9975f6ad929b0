"""The Python source of a release, read from its wheel or source archive. None of it is run."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from envsmith.scanning.index import File
from envsmith.system.files import scratch_in
from envsmith.system.http import download, open_session
from envsmith.system.remote_file import open_remote
from envsmith.system.settings import Settings

_WANTED = re.compile(r".*\.pyi?|[^/]+\.dist-info/METADATA")
_COMPILED = re.compile(r".*\.(so|pyd)")
_DATA_FOLDER = re.compile(r"^[^/]+\.data/p(ure|lat)lib/")


def read_sources(file: File, settings: Settings) -> dict[str, bytes]:
    """Each file under the path at which it is installed. A compiled module is listed, and left empty."""
    session = open_session(settings)
    with scratch_in(settings.cache_dir) as scratch:
        path, is_wheel = scratch / Path(file.filename).name, file.filename.endswith(".whl")
        remote = open_remote(session, file.url) if is_wheel else None
        if remote is None:
            download(session, file.url, path, file.sha256)
        if not is_wheel:
            return dict(_of_source_archive(path))
        with zipfile.ZipFile(remote or path) as wheel:
            return dict(_of_wheel(wheel))


def _of_wheel(wheel: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
    for member in sorted(wheel.infolist(), key=lambda each: each.header_offset):
        name = _DATA_FOLDER.sub("", member.filename)
        if _WANTED.fullmatch(name):
            yield name, wheel.read(member)
        elif _COMPILED.fullmatch(name):
            yield name, b""


def _of_source_archive(path: Path) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if _WANTED.fullmatch(member.name) and (content := archive.extractfile(member)):
                yield member.name.partition("/")[2], content.read()
