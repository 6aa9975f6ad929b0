"""The jobs that measure a framework's builds: on the package index, on conda-forge and on its own index."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from envsmith.frameworks.measuring import measuring_of
from envsmith.matrix.frameworks import Framework
from envsmith.model import Json, Platform
from envsmith.scanning import companions, releases
from envsmith.scanning.index import File, Index
from envsmith.scanning.plugins import Plugins
from envsmith.scanning.reading import Reader
from envsmith.scanning.releases import Job, Wheel
from envsmith.system.versions import within


class Builds:
    def __init__(
        self, framework: Framework, wanted: Callable[[str], bool], index: Index, reader: Reader
    ) -> None:
        self._framework, self._wanted, self._index, self._reader = framework, wanted, index, reader

    def published(self, platform: Platform) -> Iterator[Job]:
        for each in self._framework.scanned:
            if platform not in (each.platforms or [platform]):
                continue
            if each.core:
                yield from Plugins(self._framework, each, self._index, self._reader).jobs(
                    platform, self._wanted
                )
                continue
            if each.registry == "conda":
                files = releases.for_the_newest_cuda(self._index.conda([each.name], platform))
            else:
                files = self._index.wheels(each.name)
            yield from self._jobs([file for file in files if within(file.version, each.releases)], platform)

    def on_own_index(self, platform: Platform, rows: list[Json]) -> Iterator[Job]:
        """Each variant that the package index lacks. `rows` are the platform's measurements."""
        table = self._framework.table("variants")
        published = {(row["version"], row.get("variant")) for row in rows if "origin" not in row}
        for variant in dict.fromkeys(row["variant"] for row in table if row["platform"] == platform):
            listed = self._index.own_wheels(self._framework, variant)
            files = [replace(file, version=file.version.partition("+")[0]) for file in listed]
            new = [file for file in files if (file.version, variant) not in published]
            releases_known = {version for version, _ in published}
            yield from self._jobs([f for f in new if f.version in releases_known], platform, variant)

    def _jobs(self, files: list[File], platform: Platform, variant: str | None = None) -> Iterator[Job]:
        chosen = [file for file in files if file.platform == platform and self._wanted(file.version)]
        for wheel in releases.one_of_each(chosen, self._framework):
            # Old files have one name in the folders of all variants.
            name = f"{variant}/{wheel.file.filename}" if variant else wheel.file.filename
            yield Job(platform, name, partial(self._row, wheel, name, variant))

    def _row(self, wheel: Wheel, name: str, variant: str | None) -> Json:
        framework, file = self._framework, wheel.file
        row = releases.release_row(
            framework, wheel, self._reader.read_build(file, measuring_of(framework.name))
        )
        if variant:
            return row | {"origin": "index", "uploaded": None, "file": name}
        if file.registry == "conda":
            return row
        return row | {"companions": companions.paired_with(file, framework, self._index, self._reader)}
