"""Which installed packages need which."""

from collections import defaultdict
from contextlib import suppress
from importlib.metadata import distributions

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.platforms import marker_values


def pypi_dependents(layout: Layout) -> dict[str, list[str]]:
    """For each distribution, those that require it. An extra's need counts only where no other does."""
    values = marker_values(layout.platform, layout.python_version)
    always, for_extras = defaultdict(set), defaultdict(set)
    for found in distributions(path=[str(layout.site_packages)]):
        metadata = found.metadata
        name, extras = canonicalize_name(metadata["Name"] or ""), metadata.get_all("Provides-Extra") or ()
        for line in metadata.get_all("Requires-Dist") or found.requires or ():
            with suppress(InvalidRequirement, ValueError, KeyError):
                needed = Requirement(line)
                key, marker = str(canonicalize_name(needed.name)), needed.marker
                if marker is None or marker.evaluate(values | {"extra": ""}):
                    always[key].add(name)
                elif extra := next((e for e in extras if marker.evaluate(values | {"extra": e})), None):
                    for_extras[key].add(f"{name}[{extra}]")
    return {key: sorted(names) for key, names in (for_extras | always).items()}


def conda_dependents(lock: Lock) -> dict[str, list[str]]:
    dependents = defaultdict(list)
    for package in lock.conda:
        for name, _ in package.depends:
            dependents[name].append(package.name)
    return dict(dependents)
