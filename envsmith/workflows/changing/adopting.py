"""What pip or conda put into an environment after its build, as requirements."""

import json
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import InvalidVersion, Version

from envsmith.building.dependencies import pypi_dependents
from envsmith.building.environment import Environment
from envsmith.building.installed import not_from_conda, source_of
from envsmith.matrix.frameworks import bridge_of
from envsmith.model import Registry
from envsmith.system.requirements import conda_name
from envsmith.workflows.specs import Spec, versions_in


class Stray(NamedTuple):
    """A package that the lock lacks, or has in another version or from another source."""

    spec: Spec
    version: str
    from_index: bool
    needed: bool
    """Another stray depends on it, so the request need not name it."""


def find_strays(environment: Environment) -> list[Stray]:
    lock, layout = environment.lock, environment.layout
    locked = versions_in(lock)
    # These have versions that no lock foretells.
    varying = {*(each.name for each in lock.pypi if not each.sha256), *lock.compiled}
    varying |= {bridge.distribution} if (bridge := bridge_of(lock.stack.build)) else set()

    def is_stray(registry: Registry, name: str, version: str) -> bool:
        return canonicalize_version(locked.get((registry, name), "")) != canonicalize_version(version)

    def spec(registry: Registry, name: str, version: str) -> Spec:
        """A floor lets `upgrade` move it later. It would not hold a package that was moved back."""
        sign = ">="
        with suppress(InvalidVersion):
            sign = "==" if Version(version) < Version(locked.get((registry, name), "0")) else sign
        return Spec(registry, f"{name}{sign}{version.partition('+')[0]}", name)

    installed = {str(canonicalize_name(each.metadata["Name"])): each for each in not_from_conda(layout)}
    indexed = {each.name for each in lock.pypi if each.from_index}
    pypi = {
        name: found
        for name, found in installed.items()
        if name not in varying
        and (
            is_stray("pypi", name, found.version)
            or (name in indexed and source_of(found, layout.site_packages))
        )
    }
    dependents = pypi_dependents(layout) if pypi else {}
    strays = []
    for name, found in pypi.items():
        place = source_of(found, layout.site_packages)
        needed = not place and found.read_text("REQUESTED") is None and _hangs_on(name, dependents, pypi)
        asked = Spec("pypi", place, name) if place else spec("pypi", name, found.version)
        strays.append(Stray(asked, found.version, not place, needed))

    records = {tuple(p.stem.rsplit("-", 2)[:2]): p for p in layout.prefix.glob("conda-meta/*-*-*.json")}
    conda = {(name, version): p for (name, version), p in records.items() if is_stray("conda", name, version)}
    needs = {conda_name(each) for path in conda.values() for each in _depends(path)}
    return strays + [Stray(spec("conda", *key), key[1], True, key[0] in needs) for key in conda]


def _hangs_on(name: str, dependents: dict[str, list[str]], strays: dict[str, Distribution]) -> bool:
    """Whether a stray needs it that it does not need in turn. Of two that need each other, both are named."""
    above, waiting = set[str](), [name]
    while waiting:
        found = {each for each in dependents.get(waiting.pop(), ()) if each in strays} - above
        above |= found
        waiting += found
    return bool(above) and name not in above


def _depends(record: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [str(each) for each in json.loads(record.read_bytes())["depends"]]
    return []
