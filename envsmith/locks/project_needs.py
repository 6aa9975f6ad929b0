"""Whether a lock still has what its local projects need. Offline, and with none of their code run."""

import contextlib
import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.packaging import pypi_name
from envsmith.matrix.platforms import marker_values
from envsmith.projects.files.declared import Declared, read_declared
from envsmith.system.settings import Settings

_LOCAL_SPEC = re.compile(r"(?:-e )?\./(?P<path>.*)\[(?P<extras>[^\]]*)\]")


def declared_needs(lock: Lock) -> dict[str, list[str]]:
    return {name: declared.lines() for name, declared in _read(lock).items()}


def changed_needs(lock: Lock) -> list[str]:
    changes = []
    for name, declared in _read(lock).items():
        if name in lock.projects:
            before, now = lock.projects[name], declared.lines()
            changes += [f"{name} now needs {line}" for line in now if line not in before]
            changes += [f"{name} no longer needs {line}" for line in before if line not in now]
        else:
            # Release 0.1.0 did not note what was declared, so only what the lock lacks can tell.
            changes += [f"{name} now needs {line}" for line in declared.certain if lacks(lock, line)]
    return changes


def forget_outdated(lock: Lock, settings: Settings) -> bool:
    """Whether uv may have solved from old metadata, which is then dropped from its cache.

    It reads a project again when setup.py changes, but not when a file that setup.py reads does.
    """
    from envsmith.tools.uv import Uv

    names = [
        name
        for name, declared in _read(lock).items()
        if any(lacks(lock, line) for line in (*declared.certain, *declared.likely))
    ]
    if names:
        Uv(settings).forget(names)
    return bool(names)


def _read(lock: Lock) -> dict[str, Declared]:
    return {
        package.name: read_declared(package.path, package.name, _extras(package, lock))
        for package in lock.pypi
        if package.path and package.path.is_dir()
    }


def _extras(package: PypiPackage, lock: Lock) -> set[str]:
    """Matched by the folder's name, as the lock does not know where the inputs' relative paths start."""
    assert package.path
    specs = lock.inputs.get("pip")
    found = (_LOCAL_SPEC.fullmatch(str(spec)) for spec in (specs if isinstance(specs, list) else ()))
    return {
        extra
        for spec in found
        if spec and spec["path"].rpartition("/")[2] in (package.path.name, ".", "..")
        for extra in spec["extras"].split(",")
    }


def lacks(lock: Lock, line: str) -> bool:
    try:
        needed = Requirement(line)
    except InvalidRequirement:
        return False
    versions = {pypi_name(each.name): each.version for each in lock.conda}
    versions |= {each.name: each.version for each in lock.pypi}
    name = canonicalize_name(needed.name)
    releases = (
        build.release for build in lock.stack.builds if framework_named(build.framework).goes_by(name)
    )
    version = versions.get(name) or next(releases, None)
    with contextlib.suppress(ValueError, KeyError):
        if needed.marker is None or needed.marker.evaluate(_marker_values(lock)):
            return version is None or not needed.specifier.contains(version, prereleases=True)
    return False


def _marker_values(lock: Lock) -> dict[str, str]:
    python = next((each.version for each in lock.conda if each.name == "python"), lock.stack.python)
    return marker_values(lock.target.platform, python)
