"""The wheels that come from a framework's own index.

uv is never pointed at that index, which also has copies of many other packages. It solves with a stub of each
wheel, which has the real one's version and requirements.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from envsmith.binaries.contents import read_package
from envsmith.errors import IndexOutOfReach, NotFetched, Report, Unsatisfiable
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Platform, Stack, StackBuild
from envsmith.scanning.own_index import mirror_of, out_of_reach, variant_files
from envsmith.scanning.reading import METADATA
from envsmith.solving.pylock import installable_tags
from envsmith.solving.stubs import write_stub
from envsmith.system.credentials import with_credentials
from envsmith.system.files import scratch_in, sha256_of
from envsmith.system.http import download, open_session
from envsmith.system.remote_file import open_remote
from envsmith.system.secrets import redact
from envsmith.system.settings import NO_INDEX, Settings

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


class _Wheel(NamedTuple):
    package: PypiPackage
    requires: tuple[str, ...]
    size: int


class OwnWheels:
    def __init__(
        self, stack: Stack, platform: Platform, kept: Iterable[PypiPackage], settings: Settings
    ) -> None:
        """`kept` are an earlier lock's packages, whose hashes serve where the index gives none."""
        self._stack, self._platform, self._settings = stack, platform, settings
        self._hashes = {each.url: each.sha256 for each in kept}
        self.builds = _builds_by_package(stack)
        self.taken: dict[str, _Wheel] = {}
        for build in stack.builds_from("index"):
            self.take(build.distribution, SpecifierSet(f"=={build.release}"))

    def take(self, name: str, versions: SpecifierSet) -> None:
        build = self.builds[name]
        listed = _find_wheel(name, versions, build, self._stack, self._platform, self._settings)
        if listed is None:
            index = framework_named(build.framework).own_index
            assert index
            message = (
                f"{index.title} has no {name}{versions} for {build.variant} and Python {self._stack.python}, "
                f"and the package index's is made for another build of {build.title}"
            )
            hint = f"drop {name}, or choose another variant or release of {build.title}"
            raise Unsatisfiable(message, Report(frozenset([name])), hint=hint, code="companion-mismatch")
        known = listed.sha256 or self._hashes.get(listed.url)
        self.taken[name] = self._settings.once(
            ("own wheel", listed.url, known), lambda: self._read(listed, known)
        )

    def constraints(self, scratch: Path) -> list[str]:
        stubs = {n: write_stub(n, w.package.version, scratch, w.requires) for n, w in self.taken.items()}
        return [f"{name} @ {stub.as_uri()}" for name, stub in stubs.items()]

    def in_place_of_stubs(self, found: list[tuple[PypiPackage, int]]) -> list[tuple[PypiPackage, int]]:
        real = {name: (wheel.package, wheel.size) for name, wheel in self.taken.items()}
        return [real.get(package.name, (package, size)) for package, size in found]

    def _read(self, package: PypiPackage, sha256: str | None) -> _Wheel:
        """A few megabytes tell the requirements. Only a file that has no hash is fetched whole."""
        session, url = open_session(self._settings), with_credentials(package.url)
        with scratch_in(self._settings.cache_dir) as scratch:
            path = scratch / package.file_name
            try:
                remote = open_remote(session, url) if sha256 else None
                if remote is None:
                    download(session, url, path, sha256)
            except NotFetched as error:
                if error.report.status or error.code == "hash-mismatch":
                    raise
                # Its files lie on another host than its pages, and a firewall may let only one through.
                framework = framework_named(self.builds[package.name].framework)
                raise out_of_reach(framework, f"does not serve its files: {error.message}") from None
            size = remote.seek(0, 2) if remote else path.stat().st_size
            needs = read_package(path, METADATA, scratch, stream=remote).requirements()
            return _Wheel(replace(package, sha256=sha256 or sha256_of(path)), tuple(map(str, needs)), size)


def find_build(build: StackBuild, stack: Stack, platform: Platform, settings: Settings) -> None:
    """Raises if the index does not answer, or lacks it."""
    _find_wheel(build.distribution, SpecifierSet(f"=={build.release}"), build, stack, platform, settings)


def _find_wheel(
    name: str, versions: SpecifierSet, build: StackBuild, stack: Stack, platform: Platform, settings: Settings
) -> PypiPackage | None:
    """Raises if the framework's own wheel is missing, since the variant can then not be had at all."""
    framework = framework_named(build.framework)
    tags = installable_tags(stack.python, stack.glibc, platform)
    ranks = {tag: -position for position, tag in enumerate(tags)}
    files = variant_files(framework, str(build.variant), name, settings)
    fitting = [(merit, file) for file in files if (merit := _merit(file, versions, ranks))]
    if not fitting and name == build.distribution:
        raise out_of_reach(framework, f"has no {build.describe()} for Python {stack.python} on {platform}")
    if not fitting:
        return None
    merit, file = max(fitting, key=lambda each: each[0])
    url, sha256 = redact(file.url.partition("#")[0]), file.digests.get("sha256")
    return PypiPackage(name=name, version=str(merit[0]), kind="url", url=url, sha256=sha256)


def as_served_here(lock: Lock, settings: Settings) -> tuple[PypiPackage, ...]:
    """The lock's PyPI packages. It may be from behind another mirror, so this site's index is asked."""
    builds = _builds_by_package(lock.stack)

    def served(package: PypiPackage) -> PypiPackage:
        if package.kind != "url" or not (build := builds.get(package.name)):
            return package
        framework = framework_named(build.framework)
        try:
            files = variant_files(framework, str(build.variant), package.name, settings)
        except IndexOutOfReach:
            if mirror_of(framework, settings) == NO_INDEX:
                raise
            return package
        urls = (redact(each.url.partition("#")[0]) for each in files if each.filename == package.file_name)
        return replace(package, url=next(urls, package.url))

    return tuple(map(served, lock.pypi))


def _builds_by_package(stack: Stack) -> dict[str, StackBuild]:
    indexes = {build: framework_named(build.framework).own_index for build in stack.builds_from("index")}
    return {name: build for build, index in indexes.items() if index for name in index.packages}


def _merit(
    file: "DistributionPackage", versions: SpecifierSet, ranks: Mapping[Tag, int]
) -> tuple[Version, int, object] | None:
    with suppress(InvalidWheelFilename):
        _, version, build_tag, tags = parse_wheel_filename(file.filename)
        usable = [ranks[tag] for tag in tags if tag in ranks]
        # A longer local version, such as +cpu.cxx11.abi, is a build for another purpose.
        if usable and version in versions and "." not in (version.local or "") and not file.is_yanked:
            return version, max(usable), build_tag
    return None
