"""Which release of a framework a project is written for."""

from datetime import date, timedelta
from statistics import median_high
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envsmith.matrix import curated
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Note
from envsmith.projects.files.listing import Listing, is_pep440
from envsmith.projects.frameworks import public
from envsmith.projects.project import Project
from envsmith.projects.variant import stated_cuda, variant_for
from envsmith.resolver import wishes
from envsmith.resolver.code_fit import gaps
from envsmith.resolver.project_pins import as_requirement
from envsmith.resolver.stacks import bounds_of, companions_of
from envsmith.system.versions import numbers, series, within

_PIN_AGE = timedelta(days=120)
"""How old a pinned version typically is when it is pinned."""


class _FirstUpload(NamedTuple):
    package: str
    series: str
    first_upload: str


def choose_release(project: Project, matrix: Matrix) -> tuple[str, list[Note]]:
    """Of several entries for the framework, a pinned one counts first, then pip's, then the GPU's."""
    listing, framework = project.listing, matrix.framework
    named, known, series = listing.of(framework), wishes.versions_of(None, matrix), framework.series
    usable = [each for each in named if is_pep440(each.versions)]
    # Old versions of a part, such as jaxlib 0.1, have numbers of their own.
    ranges = [SpecifierSet(public(each.versions)) for each in usable if each.key == framework.plain]
    usable = [
        each
        for each in usable
        if each.key not in framework.parts
        or not any((r & public(each.versions)).is_unsatisfiable() for r in ranges)
    ]
    entry = max(
        usable,
        key=lambda e: (
            *("==" in e.versions, bool(e.versions), e.registry == "pypi", "gpu" in e.name),
            framework.has_variants and e.key == framework.plain,
            e.newness,
        ),
        default=None,
    )
    wanted = SpecifierSet(public(entry.versions) if entry else "")
    matching = list(wanted.filter(known))
    if entry and not matching:
        pinned = numbers(next(iter(wanted)).version)
        if pinned[:2] > numbers(known[-1])[:2]:
            return str(wanted), []  # The resolver says that it is newer than the matrix.
        exact = [each.version for each in wanted if each.operator == "==" and "*" not in each.version]
        if exact and framework.withdrawn and within(exact[0], framework.withdrawn.releases):
            return exact[0], []  # The resolver says that it is gone, and offers the nearest.
        near = [version for version in known if numbers(version)[:2] == pinned[:2]] or known
        nearest = next((version for version in near if numbers(version) >= pinned), near[-1])
        message = f"{entry.spec} is changed to {nearest}, the nearest final release that the index has."
        return nearest, [Note(code="pin-changed", message=message)]
    paired = _made_for_add_ons(matching, listing, matrix)
    if paired and paired != matching and len(set(map(series, paired))) == 1:
        message = f"{framework.title} {paired[-1]} was chosen, as the file's add-ons were made for it."
        return paired[-1], [Note(code="release-inferred", message=message)]
    if any(each.operator in ("==", "===", "~=", "<", "<=") for each in wanted):
        whole_series = [version for version in known if series(version) == series(matching[0])]
        if len(matching) == 1:
            return matching[0], []
        if entry and (last := _suiting_code(matching, project, matrix)[-1]) != matching[-1]:
            message = f"Of {entry.spec}, {last} was chosen, as later releases lack names that the code uses."
            return last, [Note(code="release-inferred", message=message)]
        return series(matching[0]) if matching == whole_series else str(wanted), []
    said = f"does not {'pin' if named else 'name'} {framework.title}"
    said = f"has only {entry.spec}" if entry and entry.versions else said
    chosen, why = _infer_series(matching, bool(wanted), project, matrix)
    message = f"{project.title} {said}, so {chosen} was chosen: {why}. {framework.option} chooses another."
    return chosen, [Note(code="release-inferred", message=message)]


def _suiting_code(versions: list[str], project: Project, matrix: Matrix) -> list[str]:
    """Those that lack the fewest of the names that the code uses."""
    if not project.reading.code.uses:
        return versions
    series = matrix.framework.series
    specs = (as_requirement(each.spec, conda=each.registry == "conda") for each in project.listing.entries)
    pins, lasts = list(filter(None, specs)), {series(version): version for version in versions}
    found = {name: gaps(project.reading.code, version, pins, matrix) for name, version in lasts.items()}
    counts, count = {}, None
    for name, lacking in found.items():
        # A release that is newer than the measurements counts as the last one that was measured.
        counts[name] = count = count if lacking is None else len(lacking)
    fewest = min((each for each in counts.values() if each is not None), default=None)
    return [version for version in versions if counts[series(version)] == fewest]


def _made_for_add_ons(versions: list[str], listing: Listing, matrix: Matrix) -> list[str]:
    """Those for which the pinned torchvision and its kin were compiled."""
    pinned = (e for e in listing.entries if e.key in matrix.framework.paired and is_pep440(e.versions))
    pins = {each.key: SpecifierSet(public(each.versions)) for each in pinned if each.versions}

    def suits(version: str) -> bool:
        made = {name: made for build in matrix.builds[version] for name, made in build.companions}
        return all(name in made and made[name] in pin for name, pin in pins.items())

    return list(filter(suits, versions)) if pins else []


def _infer_series(versions: list[str], has_floor: bool, project: Project, matrix: Matrix) -> tuple[str, str]:
    """The series that best suits the code, the other pins and the project's age, and the reason in words."""
    listing, suiting = project.listing, _suiting_code(versions, project, matrix)
    series, cuda = matrix.framework.series, stated_cuda(listing, matrix.framework)
    firsts = {series(version): version for version in reversed(suiting)}
    pins = {
        pypi_name(each.name) if each.registry == "conda" else each.key: SpecifierSet(public(each.versions))
        for each in listing.entries
        if each.versions and is_pep440(each.versions)
    }
    python = wishes.accepts(listing.python, "--python")
    toolkit = next((e.newness[:2] for e in listing.entries if e.key == "cudatoolkit" and e.is_pinned), None)
    companions = {row.package for row in matrix.companions} & pins.keys()

    def clashes(version: str) -> int:
        builds = [build for build in matrix.builds[version] if not build.flavor]
        lines = (*builds[0].requires, *bounds_of(version, matrix), *companions_of(version, matrix))
        needs = [(canonicalize_name(each.name), each) for each in map(Requirement, lines)]
        unmet = {n.name for key, n in needs if key in pins and (pins[key] & n.specifier).is_unsatisfiable()}
        without_a_version = companions - {key for key, _ in needs}
        no_python = not any(python(each) for build in builds for each in build.pythons)
        no_variant = bool(cuda and not variant_for(cuda, [version], matrix))
        made_for = {numbers(build.cuda)[:2] for build in builds if build.cuda}
        other_toolkit = bool(toolkit and not matrix.framework.has_variants and toolkit not in made_for)
        return len(unmet) + len(without_a_version) + no_python + no_variant + other_toolkit

    counts = {name: clashes(version) for name, version in firsts.items()}
    fitting = sorted((name for name, count in counts.items() if count == min(counts.values())), key=numbers)
    reasons = ["it has the most of the names that the code uses"] * (len(suiting) < len(versions))
    reasons += ["it suits the other pins"] * (len(fitting) < len(firsts))
    committed, pinned = project.last_change(matrix.framework), _day_of_pins(pins)
    if day := min(filter(None, (committed, pinned)), default=None):
        released = [name for name in fitting if (matrix.builds[firsts[name]][0].uploaded or day) <= day]
        fitting = released or fitting[:1]
        by_commit = f"it was the newest when the project last changed ({day})"
        by_commit = by_commit if released else f"it is the nearest to the project's last change ({day})"
        reasons.append(by_commit if day == committed else f"its pins date from about {day:%Y-%m}")
    elif has_floor:
        fitting = [name for name in fitting if numbers(name)[0] == numbers(fitting[0])[0]]
        reasons += ["it is the newest of that major version"] * (fitting[-1] != series(versions[-1]))
    return (
        (fitting[-1], ", and ".join(reasons))
        if reasons
        else ("latest", "nothing in the project shows how old it is")
    )


def _day_of_pins(pins: dict[str, SpecifierSet]) -> date | None:
    """When the pins were written: the median, since bots raise single pins years later."""
    rows = curated.rows(_FirstUpload, curated.table("package-dates"))
    uploads = {(row.package, row.series): date.fromisoformat(row.first_upload) for row in rows}
    exact = ((name, s.version) for name, pin in pins.items() for s in pin if s.operator in ("==", "~="))
    days = [day for name, version in exact if (day := uploads.get((name, series(version))))]
    return median_high(days) + _PIN_AGE if days else None
