"""Whether a release has the names that a project's code uses."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from envsmith.matrix.api_names import Library, libraries, names_of
from envsmith.matrix.load import Matrix
from envsmith.model import Code, CodeFit, Note, Request, Stack, Use
from envsmith.resolver import wishes
from envsmith.resolver.project_pins import as_requirement
from envsmith.resolver.stacks import bounds_of, companions_of, cutoff_of
from envsmith.system.versions import numbers

_MOST_NAMED = 3
_MOST_LISTED = 20


class Gap(NamedTuple):
    """A name that the code uses and a release lacks."""

    use: Use
    library: Library
    series: str

    def __str__(self) -> str:
        _, dot, rest = self.use.name.partition(".")
        verb = "uses" if self.use.kind == "attribute" else "imports"
        return f"{self.use.place} {verb} {self.library.shown_as or self.library.module}{dot}{rest}"


def gaps(code: Code, release: str, pins: Sequence[Requirement], matrix: Matrix) -> list[Gap] | None:
    """Imports come first, as they stop a program at its start. None if nothing can be told."""
    found: dict[str, Gap] = {}
    told = False
    for library in libraries().values():
        uses = [use for use in code.uses if use.name.partition(".")[0] == library.module]
        if library.framework != matrix.framework.name or not uses:
            continue
        names, series = names_of(library.module), _series_beside(library, release, pins, matrix)
        if series not in names.measured:
            return None
        told = True
        for use in sorted(uses, key=lambda use: use.kind == "attribute"):
            if lacking := names.lacking(use.name, series, is_import=use.kind == "module"):
                found.setdefault(lacking, Gap(use._replace(name=lacking), library, series))
    return list(found.values()) if told else None


def _series_beside(library: Library, release: str, pins: Sequence[Requirement], matrix: Matrix) -> str:
    """The series of the library that a lock of this release of its framework gets."""
    builds = matrix.builds.get(release)
    if library.module == matrix.framework.module or not builds:
        return library.series(release)
    lines = (*builds[0].requires, *bounds_of(release, matrix), *companions_of(release, matrix))
    uploaded = names_of(library.module).uploaded
    versions = list(uploaded)
    for need in (*map(Requirement, lines), *pins):
        if need.name.lower() == library.module:
            spans = {each: SpecifierSet(f"=={library.series(each)}.*") for each in versions}
            versions = [v for v in versions if not (spans[v] & need.specifier).is_unsatisfiable()] or versions
    day = cutoff_of(builds[0], matrix)
    # The table has the last release of each series, so the next series had begun by the day after it.
    begun = [later for earlier, later in pairwise(versions) if not day or uploaded[earlier] < day]
    return library.series((begun or versions[:1])[-1])


def gaps_of(request: Request, release: str, flavor: str | None, matrix: Matrix) -> list[Gap] | None:
    """A bridge gives programs the names of its own release, whichever was asked for."""
    if not (request.leeway and request.leeway.code):
        return None
    if bridge := matrix.flavor(flavor).bridge:
        release = [each for each in matrix.builds if matrix.framework.series(each) == bridge.api][-1]
    specs = ((spec, conda) for conda, each in ((False, request.pip), (True, request.conda)) for spec in each)
    pins = filter(None, (as_requirement(spec, conda=conda) for spec, conda in specs))
    return gaps(request.leeway.code, release, list(pins), matrix)


def gaps_in(request: Request, stack: Stack, matrix: Matrix) -> list[Gap] | None:
    each = [gaps_of(request, b.release, b.flavor, matrix.of(b.framework)) for b in stack.builds]
    return None if all(found is None for found in each) else [gap for found in each for gap in found or ()]


def fit_of(request: Request, found: list[Gap] | None) -> CodeFit | None:
    """Describes what an alternative would mean for the project's code."""
    code = request.leeway and request.leeway.code
    if found is None or not code:
        return None
    breaks = (*map(str, found), *(f"{file} is Python 2" for file in code.python2_files))
    said = (
        f"Your code must change: {some(breaks)}"
        if breaks
        else "This release has every API name that your code uses"
    )
    if code.cuda_files:
        said += f". {some(code.cuda_files)} must be compiled for it"
    elif not breaks:
        said += ", so it should run as it is"
    return CodeFit(summary=said, breaks=breaks[:_MOST_LISTED])


def code_notes(request: Request, stack: Stack, matrix: Matrix) -> Iterator[Note]:
    found = gaps_in(request, stack, matrix) or []
    for library, series in dict.fromkeys((gap.library.module, gap.series) for gap in found):
        own_matrix = matrix.of(libraries()[library].framework)
        better = _nearest_with_all(request, stack.releases[own_matrix.framework.name], own_matrix)
        own = [str(gap) for gap in found if gap.library.module == library]
        message = (
            f"{libraries()[library].title} {series} lacks {len(own)} name{'s' * (len(own) > 1)} that the "
            "project's code uses, so the code fails where it reaches one."
        ) + f" {own_matrix.framework.option} {better} has all that it uses." * bool(better)
        yield Note(code="code-needs-other-release", message=message, evidence=tuple(own[:_MOST_LISTED]))


def _nearest_with_all(request: Request, release: str, matrix: Matrix) -> str | None:
    series = matrix.framework.series
    lasts = list({series(each): each for each in wishes.versions_of(None, matrix)}.values())
    here = bisect_left(lasts, numbers(release), key=numbers)
    nearest_first = (lasts[index] for index in sorted(range(len(lasts)), key=lambda each: abs(each - here)))
    return next((series(each) for each in nearest_first if gaps_of(request, each, None, matrix) == []), None)


def some(items: Sequence[str], most: int = _MOST_NAMED) -> str:
    return "; ".join(items[:most]) + (f"; and {len(items) - most} more" if len(items) > most else "")
