"""How an environment, as it is on the disk, differs from what is proposed for it."""

from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from envsmith.building.installed import not_from_conda
from envsmith.building.project_code import changed_projects
from envsmith.locks.lock import PypiPackage, describe_changes
from envsmith.workflows.changing.current import Current, Proposal
from envsmith.workflows.specs import versions_in


@dataclass(frozen=True, kw_only=True)
class Difference:
    lines: tuple[str, ...]
    """As people read it."""
    names: frozenset[str]
    """The PyPI packages that must be installed, replaced or removed."""
    strays: tuple[str, ...]
    """What was installed after the build and is not taken care of, with its version."""


def difference_of(proposal: Proposal, current: Current) -> Difference:
    old, new, repairs = current.lock, proposal.lock, _repairs(proposal, current)
    files = {*map(_as_file, old.pypi)} ^ {*map(_as_file, new.pypi)}
    versions = versions_in(new)
    moved = {each.name for each in files} | repairs.keys()
    strays = (
        f"{each.spec.name} {each.version}"
        for each in current.strays
        if versions.get(each.spec.key) == current.versions.get(each.spec.key) and each.spec.name not in moved
    )
    return Difference(
        lines=(*describe_changes(old, new), *repairs.values()),
        names=frozenset(moved),
        strays=tuple(strays),
    )


def _as_file(package: PypiPackage) -> PypiPackage:
    """Another mirror has the same file at another address."""
    return replace(package, url="") if package.from_index else package


def _repairs(proposal: Proposal, current: Current) -> dict[str, str]:
    """The packages that are installed again although their pins stay, each with a line that says so."""
    layout = current.environment.layout
    edited = changed_projects(current.lock, layout)
    present = {str(canonicalize_name(each.name)): each.version for each in not_from_conda(layout)}
    strays = {each.spec.key for each in current.strays}
    repairs = {}
    for package in proposal.lock.pypi:
        name, key = package.name, ("pypi", package.name)
        is_astray = key in strays or name not in present
        if name in edited:
            repairs[name] = f"~ {name}: its code has changed"
        elif name in proposal.restored and is_astray and (key, package.version) in current.versions.items():
            repairs[name] = f"~ {name} {present.get(name, '(missing)')} -> {package.version}, as locked"
    return repairs
