"""Builds that are several wheels: pure Python in front, a compiled core, and a plugin for each CUDA."""

from collections.abc import Callable, Iterator
from functools import partial

from packaging.utils import canonicalize_name

from envsmith.binaries.contents import Contents
from envsmith.errors import EnvsmithError
from envsmith.frameworks.measuring import describe_build, measuring_of
from envsmith.matrix.frameworks import Framework, Scanned
from envsmith.matrix.platforms import platforms
from envsmith.matrix.variants import CPU
from envsmith.model import Json, Platform
from envsmith.scanning.index import File, Index
from envsmith.scanning.reading import Reader
from envsmith.scanning.releases import Job, always_required
from envsmith.system.versions import numbers, within


class Plugins:
    def __init__(self, framework: Framework, front: Scanned, index: Index, reader: Reader) -> None:
        self._framework, self._front, self._index, self._reader = framework, front, index, reader

    def jobs(self, platform: Platform, wanted: Callable[[str], bool]) -> Iterator[Job]:
        """For each release that can still be installed, the CPU's build and one for each plugin."""
        for release in self._index.releases(self._front.name):
            if not (within(release.version, self._front.releases) and wanted(release.version)):
                continue
            version = self._core_version(release)
            for variant, names in {CPU: [], **(self._front.plugins or {})}.items() if version else ():
                parts = [self._files(name, platform, version) for name in (self._front.core, *names)]
                if all(parts):
                    name = f"{release.filename} {parts[-1][-1].filename}"
                    yield Job(platform, name, partial(self._row, release, variant, parts, name))

    def _files(self, name: str, platform: Platform, version: str | None) -> list[File]:
        return [f for f in self._index.wheels(name) if (f.platform, f.version) == (platform, version)]

    def _core_version(self, release: File) -> str | None:
        """Its own, or for a release that changed only Python code, the last that it accepts."""
        versions = [file.version for file in self._index.wheels(self._front.core)]
        if release.version in versions:
            return release.version
        needs = [each for each in self._metadata(release).requirements() if each.name == self._front.core]
        always = [each.specifier for each in needs if not each.marker]
        accepted = [v for v in versions if always and always[0].contains(v)]
        return max(accepted, key=numbers, default=None)

    def _metadata(self, release: File) -> Contents:
        is_wheel = release.filename.endswith(".whl")
        return self._reader.metadata(release) if is_wheel else Contents(binaries=(), texts={})

    def _row(self, release: File, variant: str, parts: list[list[File]], name: str) -> Json:
        core, *plugins = (files[-1] for files in parts)
        read = [self._reader.read_build(file, measuring_of(self._framework.name)) for file in plugins]
        contents = Contents(binaries=tuple(each for part in read for each in part.binaries), texts={})
        cuda_side = describe_build(self._framework.name, contents, platforms()[core.platform].library_name)
        if plugins and not (cuda_side.get("cuda") and cuda_side.get("cudnn")):
            raise EnvsmithError(f"{plugins[0].filename} does not tell which CUDA it was compiled with")
        pythons = [dict.fromkeys(f.python for f in files) for files in parts if files[-1].python]
        claimed = max(filter(None, (files[-1].glibc for files in parts)), key=numbers, default=None)
        front = self._metadata(release)
        return {
            "name": release.name,
            "version": release.version,
            "platform": core.platform,
            "variant": variant,
            "pythons": " ".join(str(each) for each in pythons[0] if all(each in known for known in pythons)),
            "uploaded": release.uploaded and release.uploaded.isoformat(),
            "glibc": contents.newest_glibc(claimed),
            **cuda_side,
            "parts": {file.name: file.version for file in (core, *plugins)},
            "requires": always_required(front, core.platform),
            "floors": _floors([front, *read], variant) if plugins else {},
            "file": name,
        }


def _floors(wheels: list[Contents], variant: str) -> dict[str, str]:
    """The oldest of each NVIDIA wheel that the plugin's extra, or the front's for this variant, accepts."""
    front, *plugins = wheels
    needs = [each for each in front.requirements() if f'"{variant}"' in str(each.marker)]
    needs += [each for plugin in plugins for each in plugin.requirements()]
    return {
        str(canonicalize_name(need.name)): next(
            (s.version for s in need.specifier if s.operator == ">="), "0"
        )
        for need in needs
        if need.name.startswith("nvidia")
    }
