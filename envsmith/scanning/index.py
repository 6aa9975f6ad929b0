"""What the package index and conda-forge have, file by file."""

import re
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from envsmith.matrix.frameworks import Framework
from envsmith.matrix.tags import read_tags
from envsmith.model import Platform, Registry
from envsmith.scanning.own_index import variant_files
from envsmith.system.package_index import index_files
from envsmith.system.settings import CONDA_FORGE, Settings

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


@dataclass(frozen=True, kw_only=True)
class File:
    registry: Registry
    name: str
    version: str
    platform: Platform
    filename: str
    url: str = ""
    sha256: str | None = None
    uploaded: date | None = None
    glibc: str | None = None
    """What its tag or metadata claims."""
    python: str | None = None
    build: str | None = None
    build_number: int = 0
    depends: tuple[str, ...] = ()


class Index:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def wheels(self, name: str) -> list[File]:
        """The wheels of final releases, oldest first. A pure-Python one is listed for each platform."""
        return self._settings.once(
            ("wheels", name), lambda: self._wheels(name, index_files(name, self._settings))
        )

    def own_wheels(self, framework: Framework, variant: str) -> list[File]:
        """Those on the framework's own index."""
        return self._wheels(
            framework.plain, variant_files(framework, variant, framework.plain, self._settings)
        )

    def releases(self, name: str) -> list[File]:
        """One file of each final release of a pure-Python package: its wheel, or else its source."""
        sources = {
            package.version: File(
                registry="pypi",
                name=name,
                version=package.version,
                platform="",
                filename=package.filename,
                url=package.url,
                sha256=package.digests.get("sha256"),
                uploaded=package.upload_time and package.upload_time.date(),
            )
            for package in index_files(name, self._settings)
            if package.version and re.fullmatch(r"[\d.]+", package.version) and not package.is_yanked
        }
        return list((sources | {file.version: file for file in self.wheels(name)}).values())

    def _wheels(self, name: str, packages: "list[DistributionPackage]") -> list[File]:
        files = []
        for package in packages:
            try:
                _, version, _, tags = parse_wheel_filename(package.filename)
            except InvalidWheelFilename:
                continue
            if version.is_prerelease or package.is_yanked:
                continue
            platforms, python, glibc = read_tags(tags)
            files += [
                File(
                    registry="pypi",
                    name=name,
                    version=str(version),
                    platform=platform,
                    filename=package.filename,
                    url=package.url,
                    sha256=package.digests.get("sha256"),
                    uploaded=package.upload_time and package.upload_time.date(),
                    glibc=glibc,
                    python=python,
                )
                for platform in platforms
            ]
        return sorted(files, key=lambda f: (Version(f.version), Version(f.python or "0"), f.filename))

    def conda(self, names: list[str], platform: Platform) -> list[File]:
        """conda-forge's builds, oldest first."""
        from envsmith.tools.rattler.channels import mirrored, mirrors_for
        from envsmith.tools.rattler.repodata import list_channel

        settings = self._settings
        mirrors = mirrors_for([CONDA_FORGE], settings.conda_mirrors, settings.channel_alias)
        files = [
            File(
                registry="conda",
                name=record.name.normalized,
                version=str(record.version),
                platform=platform,
                filename=record.file_name,
                url=mirrored(record.url, mirrors),
                sha256=record.sha256.hex() if record.sha256 else None,
                uploaded=record.timestamp.date() if record.timestamp else None,
                glibc=_glibc_of(record.depends),
                python=_python_of(record.depends),
                build=str(record.build),
                build_number=record.build_number,
                depends=tuple(record.depends),
            )
            for record in list_channel(CONDA_FORGE, platform, names, settings)
        ]
        return sorted(files, key=lambda file: (Version(file.version), file.build_number, file.filename))


def _python_of(depends: list[str]) -> str | None:
    found = re.search(r"\bpython_abi (\d+\.\d+)\S* \*_cp", " ".join(depends))
    return found[1] if found else None


def _glibc_of(depends: list[str]) -> str | None:
    floors = [found[1] for spec in depends if (found := re.match(r"__glibc\s*>=(\d+\.\d+)", spec))]
    return max(floors, key=Version, default=None)
