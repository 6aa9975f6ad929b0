"""Measuring what the indexes have and the matrix lacks, one package at a time."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import requests

from envsmith.binaries.contents import Contents, Search, read_binary, read_package
from envsmith.errors import EnvsmithError, InputError
from envsmith.matrix import store
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Json, Platform
from envsmith.released import FRAMEWORK
from envsmith.scanning import libraries, releases
from envsmith.scanning.index import File, Index
from envsmith.system.files import scratch_in, sha256_of
from envsmith.system.http import download, open_session
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.system.versions import numbers


@dataclass(frozen=True)
class _Job:
    file: File
    search: Search
    row: Callable[[Contents], Json]


@dataclass(kw_only=True)
class Scanned:
    measured: list[str] = field(default_factory=list)
    """With `dry_run`, what would be."""
    known: int = 0
    failures: dict[str, str] = field(default_factory=dict)


class Scanner:
    """Each row is saved as soon as it is measured, so a scan that was stopped goes on where it was."""

    def __init__(
        self, folder: Path | None, settings: Settings, progress: Progress, *, dry_run: bool = False
    ) -> None:
        self._folders = [folder] if folder else [store.shipped_folder(), store.own_folder()]
        self._settings, self._progress, self._dry_run = settings, progress, dry_run
        self._session = open_session(settings)
        self._index = Index(settings)
        self._scanned = Scanned()

    def scan(self, platforms: Sequence[Platform], wanted: Callable[[str], bool]) -> Scanned:
        """The releases whose version is `wanted`, then the libraries that those can use."""
        for platform in platforms:
            wheels = releases.wheels(self._index, platform, framework_named(FRAMEWORK).scanned)
            chosen = [wheel for wheel in wheels if wanted(wheel.file.version)]
            self._run(
                "releases", [_Job(w.file, releases.SEARCH, partial(releases.release_row, w)) for w in chosen]
            )
            pairs = {
                (numbers(row["cuda"])[0], numbers(row["cudnn"])[0])
                for row in store.read_rows(self._folders, "releases").values()
                if row["platform"] == platform
                and wanted(row["version"])
                and row.get("cuda")
                and row.get("cudnn")
            }
            if pairs:
                found = self._library_files(platform, pairs)
                row = libraries.library_row
                self._run(
                    "libraries", [_Job(f, libraries.SEARCH, partial(row, f, cuda)) for f, cuda in found]
                )
        return self._scanned

    def _library_files(
        self, platform: Platform, pairs: set[tuple[int, int]]
    ) -> Iterator[tuple[File, str | None]]:
        majors = {cuda for cuda, _ in pairs}
        for file, cuda in libraries.conda_packages(self._index, platform, pairs):
            if numbers(cuda)[0] in majors:
                yield file, cuda
        for cuda, wheels in libraries.wheel_toolkits(self._index, self._fetch, majors).items():
            files = list(libraries.exact_wheels(self._index, platform, wheels.items()))
            row = {"platform": platform, "cuda": cuda, "wheels": {file.name: file.version for file in files}}
            if files and not self._dry_run and row not in store.read_rows(self._folders, "toolkits").values():
                store.add_row(self._folders[-1], "toolkits", row)
            yield from ((file, None) for file in files)
        yield from libraries.cudnn_wheels(self._index, platform, pairs)

    def _run(self, table: store.Table, jobs: list[_Job]) -> None:
        known = store.read_rows(self._folders, table)
        unique = {
            store.key_of({"platform": job.file.platform, "file": job.file.filename}): job for job in jobs
        }
        waiting = [job for key, job in unique.items() if key not in known]
        self._scanned.known += len(unique) - len(waiting)
        for number, job in enumerate(waiting, 1):
            name = job.file.filename
            try:
                if not self._dry_run:
                    with self._progress.step(f"Measuring {name} ({number} of {len(waiting)})"):
                        row = job.row(measure(self._session, job.file, job.search, self._settings))
                    store.add_row(self._folders[-1], table, row)
                self._scanned.measured.append(name)
            except EnvsmithError as error:
                self._scanned.failures[name] = error.message

    def _fetch(self, file: File) -> bytes:
        with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
            download(self._session, file.url, Path(scratch, "file"), file.sha256)
            return Path(scratch, "file").read_bytes()


def measure(session: requests.Session, file: File, search: Search, settings: Settings) -> Contents:
    with scratch_in(settings.cache_dir) as scratch:
        path = Path(scratch, Path(file.filename).name)
        download(session, file.url, path, file.sha256)
        return read_package(path, search, scratch)


def describe_file(path: Path) -> Json:
    """What a local wheel, conda package or library holds, file by file."""
    if not path.is_file():
        raise InputError(f"there is no file {path}", hint="check the path")
    if path.name.endswith((".whl", ".conda", ".tar.bz2")):
        contents = read_package(path, releases.SEARCH)
    elif binary := read_binary(path, releases.SEARCH):
        contents = Contents(binaries=(binary,), texts={})
    else:
        raise InputError(
            f"{path} is neither a package nor a library", hint="give a .whl, .conda, .tar.bz2, .so or .dll"
        )
    platform: Platform = (
        "win-64" if any(b.path.endswith((".dll", ".pyd")) for b in contents.binaries) else "linux-64"
    )
    binaries = [
        {
            "path": each.path,
            "needs": each.needed,
            "glibc": each.glibc,
            "kernels": list(map(asdict, each.kernels)),
        }
        for each in contents.binaries
        if each.kernels or len(contents.binaries) == 1
    ]
    build = releases.describe_build(contents, platform) if "tensorflow" in path.name else {}
    return {"file": path.name, "sha256": sha256_of(path), **build, "binaries": binaries}
