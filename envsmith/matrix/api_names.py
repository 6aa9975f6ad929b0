"""In which releases each public name of a library exists. `envsmith matrix scan --names` measures it."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from envsmith.errors import InputError
from envsmith.matrix import curated, store
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Json
from envsmith.released import FRAMEWORKS
from envsmith.system.versions import numbers


class Mount(NamedTuple):
    releases: str
    names: dict[str, str]


class Correction(NamedTuple):
    releases: str
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()


class Library(NamedTuple):
    """A row of a framework's api-names.toml, which explains the keys."""

    framework: str
    module: str
    title: str
    releases: str
    series_length: int = 2
    shown_as: str = ""
    parts: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    modules_only: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    public_in: str = ".."
    real_names: dict[str, str] | None = None
    partly_compiled: tuple[str, ...] = ()
    mounts: tuple[Mount, ...] = ()
    corrections: tuple[Correction, ...] = ()

    @property
    def table(self) -> store.Table:
        return f"{self.module}-names"

    def series(self, release: str) -> str:
        return ".".join(map(str, numbers(release)[: self.series_length]))


@cache
def libraries() -> dict[str, Library]:
    """By the name under which each is imported."""
    return {
        entry["module"]: curated.row(
            Library,
            entry,
            framework=name,
            mounts=curated.rows(Mount, entry.get("mounts", ())),
            corrections=curated.rows(Correction, entry.get("corrections", ())),
        )
        for name in FRAMEWORKS
        for entry in framework_named(name).document("api-names").get("libraries", ())
    }


def spans_of(series: Iterable[str], measured: Sequence[str]) -> str:
    """As "1.0..1.15 2.3", where `measured` has all the series in order."""
    chosen = set(series)
    runs = (list(run) for is_chosen, run in groupby(measured, chosen.__contains__) if is_chosen)
    return " ".join(run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs)


def _without_holes(spans: str) -> str:
    ends = spans.replace("..", " ").split()
    return f"{ends[0]}..{ends[-1]}"


class Names:
    """The file's first row has the releases that were read. Each other row is a module, with its members."""

    def __init__(self, library: Library, rows: list[Json]) -> None:
        self.library = library
        self.uploaded = {version: date.fromisoformat(day) for version, day in rows[0]["releases"].items()}
        self.measured = list(map(library.series, self.uploaded))
        self._rows = {row["module"]: row for row in rows[1:]}
        self._series = cache(self._expand)
        self._members = cache(self._members_of)
        self._corrected = cache(self._corrections_of)

    def lacking(self, name: str, series: str, *, is_import: bool = False) -> str | None:
        """The start of the name, up to the part that this series lacks and another has.

        None if it has the name, or if that cannot be told. With `is_import` the name must be a module.
        """
        module, *parts = name.split(".")
        for part in parts:
            is_read = series in self._series(self._rows.get(module, {}).get("read", ""))
            spans, module = self._members(module).get(part) if is_read else None, f"{module}.{part}"
            if not self._corrected(series).get(module, spans is None or series in self._series(spans)):
                return module
            if is_import and series in self._series(self._rows.get(module, {}).get("not_a_module", "")):
                return module
        return None

    def _corrections_of(self, series: str) -> dict[str, bool]:
        rows = curated.for_release(self.library.corrections, series)
        return {name: name in row.has for row in rows for name in (*row.has, *row.lacks)}

    def _members_of(self, module: str) -> dict[str, str]:
        groups = list(self._rows[module]["names"].items())
        if module in self.library.partly_compiled:
            # A name that is missing between two releases that have it is only missing from their type stubs.
            groups = [(_without_holes(spans), names) for spans, names in groups]
        return {name: spans for spans, names in groups for name in names.split()}

    def _expand(self, spans: str) -> frozenset[str]:
        ends = ([self.measured.index(end) for end in span.split("..")] for span in spans.split())
        return frozenset(each for pair in ends for each in self.measured[pair[0] : pair[-1] + 1])


def names_of(module: str) -> Names:
    """The shipped measurements, or the user's own if those reach a later release."""
    files = (store.file_of(folder, libraries()[module].table) for folder in store.folders())
    tables = [_load(module, file, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return max(tables, key=lambda table: numbers(table.measured[-1]))


@cache
def _load(module: str, file: Path, _changed: int) -> Names:
    try:
        return Names(libraries()[module], [json.loads(line) for line in file.read_bytes().splitlines()])
    except (ValueError, LookupError, TypeError, AttributeError):
        hint = "delete it; `envsmith matrix scan --names` measures it again"
        raise InputError(f"{file} is damaged", hint=hint) from None
