"""Reading the curated files of matrices/ into typed rows."""

import csv
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any, Protocol, TypeVar

from envsmith.model import Json
from envsmith.system.resources import shipped
from envsmith.system.versions import within


class _OfReleases(Protocol):
    @property
    def releases(self) -> str: ...


Row = TypeVar("Row", bound=tuple[Any, ...])
Ranged = TypeVar("Ranged", bound=_OfReleases)


@cache
def table(name: str) -> list[Json]:
    with (shipped("matrices") / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def document(name: str) -> Json:
    return tomllib.loads((shipped("matrices") / f"{name}.toml").read_text(encoding="utf-8"))


def exists(file: str) -> bool:
    return (shipped("matrices") / file).is_file()


def row(kind: type[Row], entry: Json, **converted: object) -> Row:
    """`kind` is a NamedTuple. Keys that it lacks, such as an entry's source, are for people to read."""
    known = {key: entry[key] for key in kind._fields if key in entry}  # type: ignore[attr-defined]
    return kind(
        **{key: tuple(each) if isinstance(each, list) else each for key, each in known.items()} | converted
    )


def rows(kind: type[Row], entries: Iterable[Json]) -> tuple[Row, ...]:
    return tuple(row(kind, entry) for entry in entries)


def for_release(ranged: Iterable[Ranged], release: str) -> list[Ranged]:
    """The rows whose span of releases holds this one."""
    return [each for each in ranged if within(release, each.releases)]
