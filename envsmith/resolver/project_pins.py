"""The pins of an old project that the matrix knows to clash with a stack."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envsmith.matrix.curated import for_release
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Note, Request, Stack, StackBuild
from envsmith.resolver import wishes


@dataclass(frozen=True)
class Clash:
    spec: str
    code: str
    why: str
    needed: SpecifierSet


def as_requirement(spec: str, *, conda: bool) -> Requirement | None:
    """The pin under its name on PyPI. None for a URL, a folder, or a conda spec with no PEP 508 form."""
    try:
        requirement = Requirement(re.sub(r"(?<=\w)=(\d[\w.]*?)(\.?\*)?$", r"==\1.*", spec) if conda else spec)
    except InvalidRequirement:
        return None
    requirement.name = pypi_name(requirement.name) if conda else canonicalize_name(requirement.name)
    return None if requirement.url else requirement


def clashes(request: Request, stack: Stack, matrix: Matrix) -> Iterator[Clash]:
    """Each pin once, with the first build that it clashes with."""
    found: dict[str, Clash] = {}
    for build in stack.builds if request.leeway else ():
        for clash in _clashes(request, build, stack, matrix.of(build.framework)):
            found.setdefault(clash.spec, clash)
    return iter(found.values())


def _clashes(request: Request, build: StackBuild, stack: Stack, matrix: Matrix) -> Iterator[Clash]:
    assert request.leeway
    limits = [
        (row.requirement, row.code, f"needs {row.requirement}, or {row.symptom}")
        for row in for_release(matrix.bounds, build.release)
        if row.requirement in stack.bounds
    ]
    same = (
        b
        for b in matrix.builds[build.release]
        if (b.distribution, b.variant) == (build.distribution, build.variant)
    )
    builds = [each for each in same if stack.python in each.pythons]
    required = stack.requirements if build.runs_on else builds[0].requires
    requires = f"runs on {build.runs_on}, which requires" if build.runs_on else "requires"
    limits += [
        (line, "dependency-mismatch", f"{requires} {line.partition(';')[0]}")
        for line in (*required, *stack.bounds)
    ]
    own = {row.package for row in matrix.companions} | set(matrix.framework.paired)
    companions = (line for line in stack.companions if Requirement(line).name in own)
    limits += [(line, "companion-mismatch", f"works with {line}") for line in companions]
    python = {"python_version": stack.python, "python_full_version": stack.python}
    needs = [(Requirement(line), code, why) for line, code, why in limits]
    for conda, specs in ((False, request.pip), (True, request.conda)):
        for spec in filter(request.leeway.pins.__contains__, specs):
            pin = as_requirement(spec, conda=conda)
            if pin is None or (pin.marker and not pin.marker.evaluate(python)):
                continue
            for need, code, why in needs:
                applies = canonicalize_name(need.name) == pin.name and (
                    not need.marker or need.marker.evaluate(python)
                )
                if applies and (pin.specifier & need.specifier).is_unsatisfiable():
                    yield Clash(spec, code, f"{build} {why}", need.specifier)
                    break


def pin_notes(request: Request, stack: Stack, matrix: Matrix) -> Iterator[Note]:
    """What must change of the project's pins. These are warnings, and with --strict reasons to refuse."""
    leeway = request.leeway
    if not leeway:
        return
    if not request.python and not wishes.accepts(leeway.python, "--python")(stack.python):
        code, fate = ("python-mismatch", "would have to be") if leeway.strict else ("pin-changed", "is")
        message = (
            f"The project's python{leeway.python} {fate} changed to {stack.python}, the nearest Python that "
            "this release supports on this target."
        )
        yield Note(code=code, message=message)
    for build in (each for each in stack.builds if each.cuda):
        release = request.releases[build.framework]
        variant = release.partition("+")[2]
        if release in leeway.variants and variant not in ("", build.variant):
            fate = "would have to be" if leeway.strict else "is"
            message = (
                f"The file's variant {variant} {fate} changed to {build.describe()}, which can run here."
            )
            yield Note(code="pin-changed", message=message)
    for clash in clashes(request, stack, matrix):
        if leeway.strict:
            yield Note(code=clash.code, message=f"The project has {clash.spec}, and {clash.why}.")
        else:
            message = f"{clash.spec} is changed to the nearest version that fits: {clash.why}."
            yield Note(code="pin-must-change", message=message)
