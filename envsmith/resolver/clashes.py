"""Why two frameworks' builds cannot live in one environment, as far as their rows tell."""

import re
from functools import cache

from envsmith.matrix.curated import for_release
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.model import Note
from envsmith.resolver.library_choice import least_cuda
from envsmith.resolver.plan import Plan
from envsmith.system.versions import at_least, numbers


def library_clash(one: Plan, other: Plan) -> Note | None:
    """A process has one file for each library name, and it must be good for all who load it."""
    if not (one.build and other.build and one.toolkit and other.toolkit):
        return None
    shared = sorted(_names(one) & _names(other))
    same_cuda = major(one.build.cuda) == major(other.build.cuda)
    same_cudnn = major(one.build.cudnn) == major(other.build.cudnn)
    if one.build.declared or other.build.declared:
        # Its library names are not known. cuRAND has had one name since CUDA 11.
        both_recent = min(major(one.build.cuda), major(other.build.cuda)) >= 11
        shared = shared or ["NVIDIA's libraries"] * (same_cuda or same_cudnn or both_recent)
    if not shared or (same_cuda and same_cudnn and _keeps_up(one, other) and _keeps_up(other, one)):
        return None
    message = (
        f"{_made_for(one)}, and {_made_for(other)}. Both need {', '.join(shared)}, and one process can "
        "load only one copy."
    )
    return Note(code="libraries-clash", message=message)


def requirement_clash(one: Plan, other: Plan, python: str, matrix: Matrix) -> Note | None:
    theirs = _requirements(other, matrix)
    for name, lines in _requirements(one, matrix).items():
        for ours, their in ((a, b) for a in lines for b in theirs.get(name, ())):
            if _exclude_each_other(ours, their, python):
                first, second = (line.partition(";")[0] for line in (ours, their))
                message = f"{one.title} needs {first}, and {other.title} needs {second}."
                return Note(code="requirements-clash", message=message)
    return None


def is_sealed(plan: Plan) -> bool:
    """Its CUDA libraries are inside its wheel, so they cannot be changed."""
    return plan.brings_cuda and not (plan.build and plan.build.takes_wheels)


def major(version: str | None) -> int:
    return numbers(version or "0")[0]


def _names(plan: Plan) -> set[str]:
    build = plan.build
    assert build
    names = {*build.loads, *build.bundles}
    if any("nccl" in line for line in (*build.requires, *dict(build.and_cuda), *dict(build.floors))):
        names.add("libnccl.so.2")
    # XLA takes ptxas from the one folder that the environment names.
    return names if plan.framework.wheels_bring_cuda else names | {"ptxas"}


def _keeps_up(plan: Plan, other: Plan) -> bool:
    """Whichever is imported first, the other may get its libraries."""
    assert plan.build and other.build
    new_cudnn = at_least(plan.build.cudnn or "0", other.cudnn_floor or "0")
    return not is_sealed(plan) or (new_cudnn and at_least(plan.build.cuda or "0", least_cuda(other.build)))


def _made_for(plan: Plan) -> str:
    assert plan.build
    return f"{plan.title} is made for CUDA {plan.build.cuda} and cuDNN {plan.cudnn_floor or plan.build.cudnn}"


def _requirements(plan: Plan, matrix: Matrix) -> dict[str, list[str]]:
    assert plan.build
    return _by_name(plan.build, matrix.of(plan.framework.name))


@cache
def _by_name(build: Build, matrix: Matrix) -> dict[str, list[str]]:
    flavor = matrix.flavor(build.flavor)
    bounds = flavor.bounds or [row.requirement for row in for_release(matrix.bounds, build.version)]
    found: dict[str, list[str]] = {}
    for line in (*build.requires, *bounds):
        found.setdefault(re.split(r"[^\w.-]", line)[0].lower().replace("_", "-"), []).append(line)
    return found


@cache
def _exclude_each_other(one: str, other: str, python: str) -> bool:
    from packaging.requirements import Requirement

    first, second = Requirement(one), Requirement(other)
    here = {"python_version": python, "python_full_version": python}
    apply = all(not each.marker or each.marker.evaluate(here) for each in (first, second))
    return apply and (first.specifier & second.specifier).is_unsatisfiable()
