"""The fix of a finding. It is never the stack that failed, nor a pin that the log's release refuses."""

import re

from packaging.requirements import Requirement

from envsmith.diagnosing.circumstances import Circumstances
from envsmith.diagnosing.signatures import Cause
from envsmith.matrix.load import Matrix
from envsmith.model import Request
from envsmith.resolver import wishes
from envsmith.resolver.resolve import resolve
from envsmith.spelling.remedies import way_out
from envsmith.system.versions import numbers, within


def suits_release(fix: str, circumstances: Circumstances, matrix: Matrix) -> bool:
    """False for a pip command whose pin every release that the log may be of refuses."""
    pinned = re.fullmatch(r'python -m pip install "(.+)"', fix)
    if not (pinned and circumstances.narrowed):
        return True
    pin = Requirement(pinned[1])

    def refuses(release: str) -> bool:
        needs = (Requirement(line) for build in matrix.builds.get(release, ())[:1] for line in build.requires)
        return any(n.name == pin.name and (n.specifier & pin.specifier).is_unsatisfiable() for n in needs)

    return not all(map(refuses, circumstances.releases))


def command_for_cause(wish: Cause, circumstances: Circumstances, matrix: Matrix) -> str:
    framework, target = matrix.framework, circumstances.target
    last = framework.series(circumstances.releases[-1]) if circumstances.narrowed else "latest"
    request = Request.of(framework.name, wish.wants or last, flavor=wish.wants_flavor)
    # With variants, the same release is another build once the GPU has chosen it.
    blames_release = wish.needs and circumstances.narrowed and not (wish.wants or framework.has_variants)
    if (
        blames_release
        and last in _series_in(matrix)
        and resolve(request, target, matrix, alternatives=False).stack
    ):
        # The rules do not see the fault, as when the log does not name the GPU. The log still shows it.
        other = _beyond(wish.needs, circumstances, matrix)
        if other is None:
            return f"envsmith matrix show {framework.option} any --gpu auto"
        request = other
    elif wish.needs and circumstances.issues and circumstances.narrowed and not wish.wants:
        request = _free_of_issues(last, circumstances, matrix) or request
    return way_out(request, target, matrix)


def _series_in(matrix: Matrix) -> list[str]:
    return list(dict.fromkeys(map(matrix.framework.series, wishes.versions_of(None, matrix))))


def _free_of_issues(first: str, circumstances: Circumstances, matrix: Matrix) -> Request | None:
    """The nearest series, from this one on, that runs and lacks the known issues which the log shows."""
    for series in (each for each in _series_in(matrix) if numbers(each) >= numbers(first)):
        request = Request.of(matrix.framework.name, series)
        answer = resolve(request, circumstances.target, matrix, alternatives=False)
        if answer.stack and circumstances.issues.isdisjoint(note.code for note in answer.warnings):
            return request
    return None


def _beyond(side: str, circumstances: Circumstances, matrix: Matrix) -> Request | None:
    """The releases on that side of the log's. The resolver takes the newest of them that runs."""
    name, known = matrix.framework.name, _series_in(matrix)
    first, last = (matrix.framework.series(circumstances.releases[end]) for end in (0, -1))
    if side == "older":
        return Request.of(name, f"<{last}") if numbers(last) > numbers(known[0]) else None
    for flavor, facts in matrix.flavors.items():
        if facts.bridge and within(last, facts.bridge.releases):
            return Request.of(name, last, flavor=flavor)
    return Request.of(name, "latest") if first != known[-1] else None
