"""Finding the version of a package that is nearest to a wish and still solves."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from envsmith.locks.lock import Lock
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Request
from envsmith.solving.conda_request import CondaRequest
from envsmith.solving.index_pages import installable, releases
from envsmith.workflows.changing.relocking import Pins, Relocker
from envsmith.workflows.specs import Key


def candidates(key: Key, request: Request, relocker: Relocker) -> list[Version]:
    """The final versions that the stack's Python and bounds admit, oldest first."""
    registry, name = key
    stack, settings, target = relocker.lock.stack, relocker.settings, relocker.target
    if registry == "conda":
        versions = CondaRequest(request, stack, target, settings, None).versions(name)
    else:
        versions = installable(name, stack.python, target.platform, settings)
        if last_day := request.exclude_newer:
            days = releases(name, stack.python, settings)
            versions = [each for each in versions if not (day := days[each]) or day < last_day]
    limits = map(Requirement, (*stack.bounds, *stack.companions))
    for limit in (each for each in limits if pypi_name(each.name) == pypi_name(name)):
        versions = list(limit.specifier.filter(versions))
    return [each for each in versions if not each.is_prerelease]


def later_than(version: str, versions: list[Version]) -> list[Version]:
    with suppress(InvalidVersion):
        return [each for each in versions if each > Version(version)]
    return []


def farthest(
    path: list[Version], key: Key, pins: Pins, attempt: Callable[[Pins], Lock | None]
) -> Lock | None:
    """The lock of the last version that solves, on a path that leads away from one that does."""
    solved: dict[Version, Lock | None] = {}

    def fails(version: Version) -> bool:
        if version not in solved:
            solved[version] = attempt({**pins, key: str(version)})
        return solved[version] is None

    # Mostly either all of them solve, or none does.
    if not path or (fails(path[-1]) and fails(path[0])):
        return None
    return solved[path[bisect_left(path, True, key=fails) - 1] if fails(path[-1]) else path[-1]]
