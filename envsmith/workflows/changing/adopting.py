"""What pip or conda put into an environment after its build, as requirements."""

import json
from contextlib import suppress
from importlib.metadata import Distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import InvalidVersion, Version

from envsmith.building.dependencies import pypi_dependents
from envsmith.building.environment import Environment
from envsmith.building.installed import not_from_conda
from envsmith.matrix.frameworks import bridge_of
from envsmith.model import Registry
from envsmith.system.requirements import conda_name
from envsmith.workflows.changing.specs import Spec, versions_in


class Stray(NamedTuple):
    """A package that the lock lacks, or has in another version."""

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
    pypi = {n: d for n, d in installed.items() if n not in varying and is_stray("pypi", n, d.version)}
    dependents = pypi_dependents(layout) if pypi else {}
    strays = []
    for name, found in pypi.items():
        place = _place_of(name, found, layout.site_packages)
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


def _place_of(name: str, found: Distribution, site_packages: Path) -> str | None:
    """The folder, file or URL that it was installed from. None for the package index."""
    folder = Path(str(found.locate_file("")))
    if not folder.is_relative_to(site_packages):  # setup.py develop
        project = next((each for each in (folder, *folder.parents) if (each / "setup.py").is_file()), folder)
        return f"-e {project}"
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        origin = json.loads(found.read_text("direct_url.json") or "")
        url, inner = origin["url"], origin.get("subdirectory")
        within = f"#subdirectory={inner}" if inner else ""
        if vcs := origin.get("vcs_info"):
            return f"{name} @ {vcs['vcs']}+{url}@{vcs['commit_id']}{within}"
        if url.startswith("file:"):
            path = Path(url2pathname(urlsplit(url).path), inner or "")
            return f"-e {path}" if origin.get("dir_info", {}).get("editable") else str(path)
        return f"{name} @ {url}{within}"
    return None


def _depends(record: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [str(each) for each in json.loads(record.read_bytes())["depends"]]
    return []
