"""Measuring the public names of a library, from the source of the last release of each series."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envsmith.errors import DownloadError
from envsmith.matrix import curated, store
from envsmith.matrix.api_names import Library, spans_of
from envsmith.model import Json
from envsmith.scanning.index import File, Index
from envsmith.scanning.namespaces import FOREIGN, Binding, Package
from envsmith.scanning.sources import read_sources
from envsmith.system.files import write_text
from envsmith.system.progress import Progress
from envsmith.system.python_text import without_prose
from envsmith.system.settings import Settings
from envsmith.system.versions import numbers, within

_DEEPEST = 6
_PARTS_FOLLOW_WITHIN = timedelta(days=31)
_NOT_FOR_USERS = re.compile(r"_.*|tests?|.*_test|.*_pb2")


@dataclass
class _Surface:
    """What one release has."""

    members: dict[str, set[str]] = field(default_factory=dict)
    """Of each module whose names are all known."""
    public: set[tuple[str, str]] = field(default_factory=set)
    """Each module and name that users are meant to use."""
    values: set[str] = field(default_factory=set)
    """The public names that are surely not modules."""


def releases_to_read(library: Library, settings: Settings) -> list[File]:
    index = Index(settings)
    # A wheel for Linux comes before another platform's, and any wheel before a source archive.
    wheels = [file for file in index.wheels(library.module) if file.platform == "linux-64"]
    files = sorted([*index.releases(library.module), *wheels], key=lambda file: numbers(file.version))
    last = {library.series(file.version): file for file in files if within(file.version, library.releases)}
    if not last:
        raise DownloadError(f"the package index has no release of {library.module}", hint="check your mirror")
    return list(last.values())


def write_names(
    library: Library, files: list[File], folder: Path, settings: Settings, progress: Progress
) -> None:
    """All series are read each time, since a name that is public in one is looked for in all."""
    surfaces = {}
    for number, file in enumerate(files, 1):
        with progress.step(f"Reading the names in {file.filename} ({number} of {len(files)})"):
            sources = _with_parts(library, file, settings)
            surfaces[library.series(file.version)] = _Survey(library, file.version, sources).run()
    read = {file.version: str(file.uploaded or date.today()) for file in files}
    rows = [{"releases": read}, *_rows(surfaces)]
    write_text(store.file_of(folder, library.table), "".join(json.dumps(row) + "\n" for row in rows))


def _with_parts(library: Library, file: File, settings: Settings) -> dict[str, bytes]:
    sources = read_sources(file, settings)
    metadata = next((text for path, text in sources.items() if path.endswith("/METADATA")), b"")
    for need in map(Requirement, parse_email(metadata)[0].get("requires_dist", ())):
        if (name := canonicalize_name(need.name)) in library.parts:
            fitting = [each for each in Index(settings).wheels(name) if each.version in need.specifier]
            day = (file.uploaded or date.today()) + _PARTS_FOLLOW_WITHIN
            of_its_time = [each for each in fitting if (each.uploaded or day) <= day] or fitting[:1]
            sources = (read_sources(of_its_time[-1], settings) if of_its_time else {}) | sources
    # The files of a folder that stands in for the module come last, and so replace the module's own.
    moved = {
        library.module + path.removeprefix(folder): re.sub(
            rf"\b{folder}\b".encode(), library.module.encode(), text
        )
        for folder in library.folders
        for path, text in sources.items()
        if path.startswith(f"{folder}/")
    }
    return sources | moved


class _Survey:
    def __init__(self, library: Library, release: str, sources: dict[str, bytes]) -> None:
        self._library, self._sources, self._package = library, sources, Package(sources)
        mounts = curated.for_release(library.mounts, release)
        self._mounts = {name: module for mount in mounts for name, module in mount.names.items()}
        self._release, self._surface = release, _Surface()

    def run(self) -> _Surface:
        self._visit(self._library.module, Binding([self._library.module]), frozenset())
        if not within(self._release, self._library.public_in):
            self._surface.public.clear()
        return self._surface

    def _visit(self, name: str, modules: Binding, above: frozenset[str]) -> None:
        """`name` is what users write, and `modules` are those that it leads to."""
        library, package, surface = self._library, self._package, self._surface
        if name.count(".") >= _DEEPEST or any(fnmatchcase(name, each) for each in library.unread):
            return
        only_modules = any(fnmatchcase(f"{name}.", f"{each}.*") for each in library.modules_only)
        members: dict[str, Binding] = defaultdict(Binding)
        public, followed = set[str](), set[str]()
        for module in modules - {FOREIGN}:
            inner = package.submodules.get(module, set())
            followed |= {each for each in inner if not _NOT_FOR_USERS.fullmatch(each)}
            public |= inner if name == library.module else set()
            if only_modules and not inner:
                return
            space = package.namespace(module)
            for each in space.names.keys() | inner:
                members[each] |= package.member(module, each)
            # A module with code of its own imports for itself, and any other for its users.
            is_facade = module in package.folders or not space.has_code
            offered = space.exported or space.defined | (space.imported if is_facade else set())
            offered = [] if only_modules else [each for each in offered if not each.startswith("_")]
            public |= set(offered)
            followed |= set(offered) if is_facade else set()
        for mounted, module in self._mounts.items():
            parent, _, each = mounted.rpartition(".")
            if parent == name and module in package:
                members[each] = members[each] - {FOREIGN} | {module}
                followed.add(each)
        is_open = any(package.namespace(module).is_open for module in modules)
        if name in library.partly_compiled:
            surface.members[name] = members.keys() | self._used_by_itself(name)
        elif not is_open:
            surface.members[name] = set(members)
        surface.public |= {(name, each) for each in public | followed}
        surface.values |= {f"{name}.{each}" for each in public if not members[each]}
        for each in followed:
            if members[each] and not members[each] & (above | modules) - {FOREIGN}:
                self._visit(f"{name}.{each}", members[each], above | modules)

    def _used_by_itself(self, module: str) -> set[str]:
        """Type stubs leave out some compiled names. The release's own code shows that it has those."""
        pattern = re.compile(rf"{re.escape(module)}(?<![\w.]{re.escape(module)})\.(\w+)")
        sources = (text for text in self._sources.values() if f"{module}.".encode() in text)
        texts = (without_prose(text.decode(errors="replace")) for text in sources)
        return {name for text in texts for name in pattern.findall(text)}


def _rows(surfaces: dict[str, _Surface]) -> Iterator[Json]:
    measured, public = list(surfaces), defaultdict(list)
    for module, name in sorted(set().union(*(each.public for each in surfaces.values()))):
        public[module].append(name)
    for module, names in public.items():
        read = {series: each.members[module] for series, each in surfaces.items() if module in each.members}
        groups = defaultdict(list)
        for name in names:
            groups[spans_of((series for series in read if name in read[series]), measured)].append(name)
        row = {"module": module, "read": spans_of(read, measured)}
        if spans := spans_of((series for series in surfaces if module in surfaces[series].values), measured):
            row["not_a_module"] = spans
        if read:
            yield row | {"names": {spans: " ".join(names) for spans, names in groups.items() if spans}}
