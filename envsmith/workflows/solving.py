"""Solving a resolution. What the servers say may show that it needs another stack."""

from collections.abc import Callable
from dataclasses import replace

from envsmith.errors import IndexOutOfReach, Unsatisfiable
from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Resolution, StackBuild
from envsmith.released import FRAMEWORKS
from envsmith.system.settings import Settings
from envsmith.workflows.arrivals import arrivals, objections_to
from envsmith.workflows.resolving import resolve_request, without_own_indexes

Solve = Callable[[Resolution], Lock]
Solved = tuple[Resolution, Lock | None]
"""The resolution that was solved, or a refusal and no lock."""


def within_reach(resolution: Resolution, settings: Settings) -> Resolution:
    """This one if its builds can be had, and else the best of those that need no index of their own."""
    from envsmith.solving.own_wheels import find_build

    stack = resolution.stack
    try:
        for build in stack.builds_from("index") if stack else ():
            assert stack
            find_build(build, stack, resolution.target.platform, settings)
    except IndexOutOfReach as error:
        return _instead_of(resolution, error)
    return resolution


def solve_with_arrivals(resolution: Resolution, solve: Solve) -> Solved:
    """A framework that turns out to be needed is resolved with the others, and all is solved again."""
    stack = resolution.stack
    assert stack
    try:
        resolution, lock = _solve_within_reach(resolution, solve)
    except Unsatisfiable as error:
        # It may pin NVIDIA's wheels in other versions than the stack has, which only the resolver can settle.
        absent = (framework_named(name) for name in FRAMEWORKS if name not in stack.releases)
        named = [each.plain for each in absent if each.wheels_bring_cuda and error.report.names(each.plain)]
        pins = [f"{name}{span}" for name in named for span in _spans(error, name)]
        if not (pins and resolution.target.gpus):
            raise
        return _with_guests(resolution, [pins], solve, error)
    if movable := [each for each in arrivals(lock) if each.uses_gpu and each.from_index]:
        exact = [f"{each.framework.plain}=={each.version}" for each in movable]
        return _with_guests(resolution, [exact, [each.framework.plain for each in movable]], solve, None)
    if reasons := objections_to(lock, resolution.target):
        summary = "A framework among the packages cannot run on the target."
        return replace(resolution, verdict="incompatible", summary=summary, stack=None, reasons=reasons), None
    return resolution, lock


def _spans(error: Unsatisfiable, name: str) -> list[str]:
    return [span for needed, span in error.report.ranges if needed == name][:1] or [""]


def _with_guests(
    alone: Resolution, choices: list[list[str]], solve: Solve, failure: Unsatisfiable | None
) -> Solved:
    """Each choice is a list of pins. If none solves, the first one's refusal or failure is the answer."""
    assert alone.stack
    request, outcomes = alone.request, list[Resolution | Unsatisfiable]()
    known = [_pin(build) for build in alone.stack.builds if not _is_asked(build.framework, alone)]
    for pins in choices:
        joint = resolve_request(replace(request, pip=(*request.pip, *known, *pins)), alone.target)
        joint = replace(joint, request=request)
        if joint.stack is None:
            outcomes.append(joint)
        elif joint.stack.releases.keys() > alone.stack.releases.keys():
            try:
                return solve_with_arrivals(joint, solve)
            except Unsatisfiable as error:
                outcomes.append(error)
    first = next(iter(outcomes), failure)
    if isinstance(first, Resolution):
        return first, None
    assert first
    raise first


def _pin(build: StackBuild) -> str:
    return f"{framework_named(build.framework).plain}=={build.release}"


def _is_asked(framework: str, resolution: Resolution) -> bool:
    return framework in resolution.request.releases


def _solve_within_reach(resolution: Resolution, solve: Solve) -> tuple[Resolution, Lock]:
    try:
        return resolution, solve(resolution)
    except IndexOutOfReach as error:
        resolution = _instead_of(resolution, error)
    return resolution, solve(resolution)


def _instead_of(wished: Resolution, error: IndexOutOfReach) -> Resolution:
    assert wished.stack
    request = wished.request
    # A framework that came with the packages keeps its release if it can, and is in any case still judged.
    guests = [build for build in wished.stack.builds if not _is_asked(build.framework, wished)]
    choices = (tuple(map(_pin, guests)), tuple(framework_named(each.framework).plain for each in guests))
    for pins in dict.fromkeys(choices):
        with_pins = replace(wished, request=replace(request, pip=(*request.pip, *pins)))
        other = without_own_indexes(with_pins, error.message)
        if other.stack and not other.stack.builds_from("index"):
            return replace(other, request=request)
    others = "".join(f"\n  {command}" for command in other.warnings[0].evidence)
    hint = f"{error.hint}, or take another build:{others}" if others else error.hint
    raise IndexOutOfReach(error.message, hint=hint)
