"""Measuring what the indexes have and the matrix lacks, one package at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from envsmith.binaries.contents import Contents, read_binary, read_package
from envsmith.errors import EnvsmithError, IndexOutOfReach, InputError
from envsmith.frameworks.measuring import describe_build, measuring_of
from envsmith.matrix import store
from envsmith.matrix.frameworks import Framework, framework_named
from envsmith.matrix.platforms import platforms
from envsmith.model import Json, Platform
from envsmith.released import FRAMEWORK, FRAMEWORKS
from envsmith.scanning import libraries
from envsmith.scanning.builds import Builds
from envsmith.scanning.index import File, Index
from envsmith.scanning.reading import Reader
from envsmith.scanning.releases import Job
from envsmith.system.files import sha256_of
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.system.versions import numbers


@dataclass(kw_only=True)
class ScanReport:
    measured: list[str] = field(default_factory=list)
    """In a dry run, the files that would be measured."""
    known: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    unreached: str = ""
    """Why a framework's own index was left out. Its builds then stay declared."""


class Scanner:
    """Each row is saved as soon as it is measured, so a scan that was stopped goes on where it was."""

    def __init__(
        self, folder: Path | None, settings: Settings, progress: Progress, *, dry_run: bool = False
    ) -> None:
        self._folders = [folder] if folder else store.folders()
        self._settings, self._progress, self._dry_run = settings, progress, dry_run
        self._reader = Reader(settings)
        self._index = Index(settings)
        self._report = ScanReport()

    def scan(
        self, on: Sequence[Platform], wanted: Callable[[str], bool], name: str = FRAMEWORK
    ) -> ScanReport:
        """The framework's releases whose version is `wanted`, then the libraries that those can use."""
        framework = framework_named(name)
        builds = Builds(framework, wanted, self._index, self._reader)

        def rows(platform: Platform) -> list[Json]:
            known = store.read_rows(self._folders, framework.measurements).values()
            return [row for row in known if row["platform"] == platform and wanted(row["version"])]

        for platform in on:
            self._run(framework.measurements, builds.published(platform))
            if framework.own_index and not self._report.unreached:
                try:
                    self._run(framework.measurements, builds.on_own_index(platform, rows(platform)))
                except IndexOutOfReach as error:
                    self._report.unreached = error.message
        for platform in on if not framework.wheels_bring_cuda else ():
            made_for = {(r["cuda"], r["cudnn"]) for r in rows(platform) if r.get("cuda") and r.get("cudnn")}
            if made_for:
                self._run("libraries", self._libraries(platform, made_for, framework))
        return self._report

    def scan_names(self, framework: str) -> ScanReport:
        from envsmith.matrix.api_names import libraries as named
        from envsmith.scanning.api_names import releases_to_read, write_names

        for library in (each for each in named().values() if each.framework == framework):
            files = releases_to_read(library, self._settings)
            if not self._dry_run:
                write_names(library, files, self._folders[-1], self._settings, self._progress)
            self._report.measured += [file.filename for file in files]
        return self._report

    def _libraries(
        self, platform: Platform, made_for: set[tuple[str, str]], framework: Framework
    ) -> Iterator[Job]:
        pairs = {(numbers(cuda)[0], numbers(cudnn)[0]) for cuda, cudnn in made_for}
        majors = {cuda for cuda, _ in pairs}
        files: list[tuple[File, str | None]] = []
        if not framework.has_variants:
            found = libraries.conda_packages(self._index, platform, pairs)
            files += [(file, cuda) for file, cuda in found if numbers(cuda)[0] in majors]
        toolkits = libraries.wheel_toolkits(self._index, self._reader.metadata, majors)
        cudnns = list(libraries.cudnn_wheels(self._index, platform, pairs))
        if framework.has_variants:
            toolkits, cudnns = libraries.only_those_named(toolkits, cudnns, made_for)
        for cuda, wheels in toolkits.items():
            parts = list(libraries.exact_wheels(self._index, platform, wheels.items()))
            row = {"platform": platform, "cuda": cuda, "wheels": {file.name: file.version for file in parts}}
            if parts and not self._dry_run and row not in store.read_rows(self._folders, "toolkits").values():
                store.add_row(self._folders[-1], "toolkits", row)
            files += [(file, None) for file in parts]
        for file, for_cuda in (*files, *cudnns):
            yield Job(platform, file.filename, partial(self._library_row, file, for_cuda))

    def _library_row(self, file: File, cuda: str | None) -> Json:
        return libraries.library_row(file, cuda, self._reader.read(file, libraries.SEARCH))

    def _run(self, table: store.Table, jobs: Iterable[Job]) -> None:
        known = store.read_rows(self._folders, table)
        unique = {store.key_of({"platform": job.platform, "file": job.file}): job for job in jobs}
        waiting = [job for key, job in unique.items() if key not in known]
        self._report.known += len(unique) - len(waiting)
        for number, job in enumerate(waiting, 1):
            try:
                if not self._dry_run:
                    with self._progress.step(f"Measuring {job.file} ({number} of {len(waiting)})"):
                        row = job.measure()
                    store.add_row(self._folders[-1], table, row)
                self._report.measured.append(job.file)
            except EnvsmithError as error:
                self._report.failures[job.file] = error.message


def describe_file(path: Path) -> Json:
    """What a local wheel, conda package or library holds, file by file."""
    if not path.is_file():
        raise InputError(f"there is no file {path}", hint="check the path")
    named = (name for name in FRAMEWORKS if re.match(rf"(py|lib)?{name}[-_]", path.name))
    framework = next(named, FRAMEWORK)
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
