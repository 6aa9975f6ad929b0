"""Measuring what the indexes have and the matrix lacks, one package at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from envsmith.binaries.contents import Contents, Search, read_binary, read_package
from envsmith.errors import EnvsmithError, InputError
from envsmith.frameworks.measuring import describe_build, measuring_of
from envsmith.matrix import store
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.platforms import platforms
from envsmith.model import Json, Platform
from envsmith.released import FRAMEWORK
from envsmith.scanning import libraries, releases
from envsmith.scanning.index import File, Index
from envsmith.system.files import scratch_in, sha256_of
from envsmith.system.http import download, open_session
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.system.versions import numbers

_Job = tuple[File, Callable[[Contents], Json]]
"""A package, and what makes a row of its contents."""


@dataclass(kw_only=True)
class ScanReport:
    measured: list[str] = field(default_factory=list)
    """In a dry run, the files that would be measured."""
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
        self._report = ScanReport()

    def scan(
        self, on: Sequence[Platform], wanted: Callable[[str], bool], name: str = FRAMEWORK
    ) -> ScanReport:
        """The framework's releases whose version is `wanted`, then the libraries that those can use."""
        framework = framework_named(name)
        for platform in on:
            jobs: list[_Job] = [
                (wheel.file, partial(releases.release_row, framework, wheel))
                for wheel in releases.wheels(self._index, platform, framework)
                if wanted(wheel.file.version)
            ]
            self._run(framework.measurements, measuring_of(name).SEARCH, jobs)
            rows = store.read_rows(self._folders, framework.measurements).values()
            chosen = [row for row in rows if row["platform"] == platform and wanted(row["version"])]
            pairs = {
                (numbers(row["cuda"])[0], numbers(row["cudnn"])[0])
                for row in chosen
                if row.get("cuda") and row.get("cudnn")
            }
            if pairs:
                found = self._library_files(platform, pairs)
                jobs = [(file, partial(libraries.library_row, file, cuda)) for file, cuda in found]
                self._run("libraries", libraries.SEARCH, jobs)
        return self._report

    def _library_files(
        self, platform: Platform, pairs: set[tuple[int, int]]
    ) -> Iterator[tuple[File, str | None]]:
        majors = {cuda for cuda, _ in pairs}
        for file, cuda in libraries.conda_packages(self._index, platform, pairs):
            if numbers(cuda)[0] in majors:
                yield file, cuda
        read = partial(self._measure, search=libraries.SEARCH)
        for cuda, wheels in libraries.wheel_toolkits(self._index, read, majors).items():
            files = list(libraries.exact_wheels(self._index, platform, wheels.items()))
            row = {"platform": platform, "cuda": cuda, "wheels": {file.name: file.version for file in files}}
            if files and not self._dry_run and row not in store.read_rows(self._folders, "toolkits").values():
                store.add_row(self._folders[-1], "toolkits", row)
            yield from ((file, None) for file in files)
        yield from libraries.cudnn_wheels(self._index, platform, pairs)

    def _run(self, table: store.Table, search: Search, jobs: list[_Job]) -> None:
        known = store.read_rows(self._folders, table)
        unique = {store.key_of({"platform": job[0].platform, "file": job[0].filename}): job for job in jobs}
        waiting = [job for key, job in unique.items() if key not in known]
        self._report.known += len(unique) - len(waiting)
        for number, (file, row_of) in enumerate(waiting, 1):
            name = file.filename
            try:
                if not self._dry_run:
                    with self._progress.step(f"Measuring {name} ({number} of {len(waiting)})"):
                        row = row_of(self._measure(file, search))
                    store.add_row(self._folders[-1], table, row)
                self._report.measured.append(name)
            except EnvsmithError as error:
                self._report.failures[name] = error.message

    def _measure(self, file: File, search: Search) -> Contents:
        with scratch_in(self._settings.cache_dir) as scratch:
            path = Path(scratch, Path(file.filename).name)
            download(self._session, file.url, path, file.sha256)
            return read_package(path, search, scratch)


def describe_file(path: Path, framework: str = FRAMEWORK) -> Json:
    """What a local wheel, conda package or library holds, file by file."""
    if not path.is_file():
        raise InputError(f"there is no file {path}", hint="check the path")
    search = measuring_of(framework).SEARCH
    if path.name.endswith((".whl", ".conda", ".tar.bz2")):
        contents = read_package(path, search)
    elif binary := read_binary(path, search):
        contents = Contents(binaries=(binary,), texts={})
    else:
        raise InputError(
            f"{path} is neither a package nor a library", hint="give a .whl, .conda, .tar.bz2, .so or .dll"
        )
    windows = any(binary.path.endswith((".dll", ".pyd")) for binary in contents.binaries)
    platform = next(row for row in platforms().values() if row.windows == windows)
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
    build = describe_build(framework, contents, platform.library_name) if framework in path.name else {}
    return {"file": path.name, "sha256": sha256_of(path), **build, "binaries": binaries}
