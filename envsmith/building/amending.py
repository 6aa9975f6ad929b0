"""Changing some PyPI packages of an environment, while all else in it stays untouched.

Whatever this cannot do exactly as a new build would is left to a new build.
"""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import Distribution
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envsmith.building.inventory import recorded_files
from envsmith.building.journal import STAGED
from envsmith.building.layout import Layout
from envsmith.building.pypi_install import PypiInstaller, check_local_packages, redact_origins
from envsmith.locks.lock import Lock
from envsmith.locks.withheld_tokens import hinting_at_tokens
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.packaging import pypi_name
from envsmith.system.credentials import with_credentials
from envsmith.system.files import sha256_of
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings

_NOT_PLAIN = (".pth", ".so", ".pyd", ".dll")
_RUN_AT_START = {"sitecustomize", "usercustomize"}


class NeedsRebuild(Exception):
    """Its text says why."""


@dataclass(frozen=True)
class Swap:
    """Files, by their paths from the prefix."""

    outgoing: list[str]
    incoming: list[str]
    modules: set[str] | None
    """The top-level ones among them. None if any of the files takes effect without being imported."""


def check_amendable(old: Lock, new: Lock, names: Collection[str]) -> None:
    """`names` are the PyPI packages that are to be installed, replaced or removed."""
    if (old.stack, old.runtime_variables()) != (new.stack, new.runtime_variables()):
        raise NeedsRebuild("the stack changes")
    if [each.stem for each in old.conda] != [each.stem for each in new.conda]:
        raise NeedsRebuild("conda packages change")
    for lock in (old, new):
        for package in (each for each in lock.pypi if each.name in names):
            if lock.stack.compiler and package.is_source:
                raise NeedsRebuild(f"{package.name} is compiled in the environment")
            if _is_wired(package.name, package.version, lock):
                raise NeedsRebuild(f"{package.name} is tied to the stack")


def _is_wired(name: str, version: str, lock: Lock) -> bool:
    """Whether the links, pip's constraints or a conda package's files depend on this package."""
    stack = lock.stack
    own = {*(each.name for each in stack.packages), *(pypi_name(each.name) for each in lock.conda)}
    own |= set(lock.for_compiler)
    for build in stack.builds:
        framework = framework_named(build.framework)
        own |= {*framework.distributions, *framework.parts, *framework.paired * (build.origin != "pypi")}
    ranges = (each.specifier for each in map(Requirement, stack.companions) if each.name == name)
    mismatched = not all(each.contains(version, prereleases=True) for each in ranges)
    return name in own or name.startswith("nvidia-") or mismatched


def stage(
    lock: Lock, names: Collection[str], layout: Layout, work: Path, settings: Settings, progress: Progress
) -> Swap:
    """Installs the lock's packages of these names into the work folder. The prefix is not yet changed."""
    outgoing = _removable(names, layout)
    staged = replace(layout, prefix=work / STAGED)
    wanted = tuple(replace(each, url=with_credentials(each.url)) for each in lock.pypi if each.name in names)
    if wanted:
        check_local_packages(replace(lock, pypi=wanted))
        installer = PypiInstaller(replace(lock, pypi=wanted), layout, settings, thorough=True, into=staged)
        label = f"Installing {len(wanted)} PyPI package{'s' * (len(wanted) > 1)}"
        with progress.step(label, len(wanted)) as advance, hinting_at_tokens(lock):
            installer.install_locked(advance)
        redact_origins(staged.site_packages)
    infos = list(staged.site_packages.glob("*.dist-info"))
    incoming = sorted({path for info in infos for path, _ in _files_of(info, staged)})
    for path in sorted(set(incoming) - outgoing):
        _check_no_link_leads_to(path, layout)
        folders = (layout.prefix / each for each in PurePosixPath(path).parents)
        if os.path.lexists(layout.prefix / path) or any(each.is_file() for each in folders):
            raise NeedsRebuild(f"a new package would overwrite {path}")
    infos += [info for info in layout.site_packages.glob("*.dist-info") if _name_of(info) in names]
    return Swap(sorted(outgoing), incoming, _modules([*outgoing, *incoming], infos, layout))


def _removable(names: Collection[str], layout: Layout) -> set[str]:
    """The installed files of these packages, provided that they are theirs alone and are unchanged."""
    site = layout.site_packages
    for old_style in (path for end in ("egg-info", "egg-link", "egg") for path in site.glob(f"*.{end}")):
        if _name_of(old_style) in names:
            raise NeedsRebuild(f"{old_style.name} was not installed from a wheel")
    infos = {info: _name_of(info) in names for info in site.glob("*.dist-info")}
    files: set[str] = set()
    for info in (info for info, leaves in infos.items() if leaves):
        if not (info / "RECORD").is_file():
            raise NeedsRebuild(f"{info.name} does not list its files")
        for path, digest in _files_of(info, layout):
            file = layout.prefix / path
            _check_no_link_leads_to(path, layout)
            if digest and sha256_of(file) != digest:
                file.touch()  # A rebuild looks for edits only in files that are newer than the build.
                raise NeedsRebuild(f"you have changed {path}")
            files.add(path)
        files |= {each.relative_to(layout.prefix).as_posix() for each in info.rglob("*") if each.is_file()}
    others = (info for info, leaves in infos.items() if files and not leaves and (info / "RECORD").is_file())
    if shared := next((path for info in others for path, _ in _listed(info, layout) if path in files), None):
        raise NeedsRebuild(f"two packages share {shared}")
    return files


def _check_no_link_leads_to(path: str, layout: Layout) -> None:
    """A link in place of a package's folder may lead into the user's own checkout."""
    for each in (PurePosixPath(path), *PurePosixPath(path).parents[:-1]):
        if (layout.prefix / each).is_symlink():
            raise NeedsRebuild(f"{each} is a link of yours")


def _listed(info: Path, layout: Layout) -> Iterator[tuple[str, str]]:
    start = layout.site_packages.relative_to(layout.prefix)
    for path, digest in recorded_files(info):
        whole = os.path.normpath(f"{start}/{path}").replace(os.sep, "/")
        if not whole.startswith("../"):
            yield whole, digest


def _files_of(info: Path, layout: Layout) -> Iterator[tuple[str, str]]:
    return ((path, digest) for path, digest in _listed(info, layout) if (layout.prefix / path).is_file())


def _name_of(info: Path) -> str:
    # An egg-link has no version, and its name may hold dashes.
    return canonicalize_name(info.stem if info.suffix == ".egg-link" else info.stem.partition("-")[0])


def _modules(paths: list[str], infos: list[Path], layout: Layout) -> set[str] | None:
    start = f"{layout.site_packages.relative_to(layout.prefix).as_posix()}/"
    tops = {path.removeprefix(start).split("/")[0].split(".")[0] for path in paths if path.startswith(start)}
    groups = {point.group for info in infos for point in Distribution.at(info).entry_points}
    plain = not any(end in PurePosixPath(path).suffixes for path in paths for end in _NOT_PLAIN)
    is_plugin = groups - {"console_scripts", "gui_scripts"}
    return tops if plain and not is_plugin and not tops & _RUN_AT_START else None
