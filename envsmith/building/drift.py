"""How an environment differs from its lock."""

from dataclasses import dataclass

from packaging.utils import canonicalize_name, canonicalize_version

from envsmith.building.environment import Environment
from envsmith.building.installed import not_from_conda, source_of
from envsmith.building.wiring import broken_wiring
from envsmith.matrix.frameworks import bridge_of, framework_named

_SHOWN_LINKS = 3


@dataclass(frozen=True, kw_only=True)
class Drift:
    changed: tuple[str, ...]
    """What was locked and is no longer so."""
    added: tuple[str, ...]


def find_drift(environment: Environment) -> Drift:
    lock, layout = environment.lock, environment.layout
    records = (path.stem.rsplit("-", 2) for path in (layout.prefix / "conda-meta").glob("*-*-*.json"))
    conda = {name: f"{version} {build}" for name, version, build in records}
    pypi: dict[str, str] = {}
    changed, added = [], []
    builds = lock.stack.builds
    indexed = {
        (each.name, each.version) for each in lock.pypi if each.from_index and each.name not in lock.compiled
    }
    own = {canonicalize_name(build.distribution) for build in builds}
    titles = {name: each.title for each in builds for name in framework_named(each.framework).distributions}
    for found in not_from_conda(layout):
        name: str = canonicalize_name(found.metadata["Name"])
        if name in titles and (name not in own or name in pypi):
            changed.append(f"{name} {found.version} is a second {titles[name]}")
        elif name in pypi and found.version != pypi[name]:
            changed.append(f"{name} is installed twice, as {pypi[name]} and as {found.version}")
        else:
            pypi[name] = found.version
            if (name, found.version) in indexed and source_of(found, layout.site_packages):
                added.append(f"{name} {found.version}, from another source")
    locked_conda = {each.name: f"{each.version} {each.build}" for each in lock.conda}
    locked_pypi = {each.name: each.version for each in lock.pypi}
    # A local project's version may change with its code, which is no drift.
    locked_pypi |= {each.name: pypi[each.name] for each in lock.pypi if not each.sha256 and each.name in pypi}
    # An extension's build may add the CUDA or the framework's release to its version.
    locked_pypi |= {name: pypi[name] for name in lock.compiled if name in pypi and "+" in pypi[name]}
    # A bridge comes with envsmith, so the lock has no version of it.
    if (bridge := bridge_of(lock.stack.build)) and not pypi.pop(bridge.distribution, None):
        changed.append(f"{bridge.distribution} is missing")

    for locked, present in ((locked_conda, conda), (locked_pypi, pypi)):
        for name, version in locked.items():
            if name not in present:
                changed.append(f"{name} {version} is missing")
            elif canonicalize_version(present[name]) != canonicalize_version(version):
                changed.append(f"{name} is {present[name]}, and the lock has {version}")
        added += [f"{name} {version}" for name, version in sorted(present.items()) if name not in locked]
    gone = [path for path in (layout.python, layout.activate) if not path.exists()]
    gone += broken_wiring(lock, layout)
    if lock.stack.compiler:
        from envsmith.building.compiling.toolkit import missing_from_toolkit

        gone += missing_from_toolkit(lock, layout)
    changed += [f"{path.relative_to(layout.prefix)} is missing" for path in gone[:_SHOWN_LINKS]]
    if len(gone) > _SHOWN_LINKS:
        changed.append(f"{len(gone) - _SHOWN_LINKS} more links are missing")
    return Drift(changed=tuple(changed), added=tuple(added))
