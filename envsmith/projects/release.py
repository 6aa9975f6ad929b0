"""Which TensorFlow a project is written for."""

from datetime import date, timedelta
from statistics import median_high

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envsmith.matrix import curated
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Note
from envsmith.projects.files.listing import Listed, Listing, is_pep440
from envsmith.resolver import wishes
from envsmith.resolver.stacks import bounds_of, companions_of
from envsmith.system.versions import numbers, series
from envsmith.tools.git import last_change

_PIN_AGE = timedelta(days=120)
"""How old a pinned version typically is when it is pinned."""


def choose_release(named: list[Listed], listing: Listing, matrix: Matrix) -> tuple[str, list[Note]]:
    """A value for --tf.

    Of several entries, a pinned one counts first, then pip's over conda's, then the GPU's.
    """
    known = wishes.versions_of(None, matrix)
    usable = [each for each in named if is_pep440(each.versions)]
    entry = max(
        usable,
        key=lambda e: ("==" in e.versions, bool(e.versions), e.source == "pypi", "gpu" in e.name),
        default=None,
    )
    wanted = SpecifierSet(entry.versions if entry else "")
    matching = list(wanted.filter(known))
    if entry and not matching:
        pinned = numbers(next(iter(wanted)).version)
        if pinned[:2] > numbers(known[-1])[:2]:
            return str(wanted), []  # The resolver says that it is newer than the matrix.
        nearest = next((version for version in known if numbers(version) >= pinned), known[-1])
        message = f"{entry.spec} gives way to {nearest}, the nearest final release that the index has."
        return nearest, [Note(code="pin-changed", message=message)]
    if any(each.operator in ("==", "===", "~=", "<", "<=") for each in wanted):
        one_series = series(matching[0]) == series(matching[-1])
        whole = matching == [version for version in known if series(version) == series(matching[0])]
        return matching[0] if len(matching) == 1 else series(matching[0]) if one_series and whole else str(
            wanted
        ), []
    said = (
        f"has only {entry.spec}"
        if entry and entry.versions
        else "does not pin TensorFlow"
        if named
        else "does not name TensorFlow"
    )
    chosen, why = _era(matching, bool(wanted), listing, matrix)
    message = f"{listing.path.name} {said}, so {chosen} was chosen: {why}. --tf chooses another."
    return chosen, [Note(code="release-inferred", message=message)]


def _era(versions: list[str], has_floor: bool, listing: Listing, matrix: Matrix) -> tuple[str, str]:
    firsts = {series(version): version for version in reversed(versions)}
    pins = {
        pypi_name(each.name) if each.source == "conda" else canonicalize_name(each.name): SpecifierSet(
            each.versions
        )
        for each in listing.entries
        if each.versions and is_pep440(each.versions)
    }
    python = wishes.accepts(listing.python, "--python")

    companions = {row.package for row in matrix.companions}

    def clashes(version: str) -> int:
        builds = [build for build in matrix.builds[version] if not build.flavor]
        bounds = bounds_of(version, matrix)
        needs = list(map(Requirement, (*builds[0].requires, *bounds, *companions_of(version, matrix))))
        # A pinned companion that this release has no version of.
        strangers = (companions & pins.keys()) - {canonicalize_name(each.name) for each in needs}
        unmet = [
            n
            for n in needs
            if canonicalize_name(n.name) in pins
            and (pins[canonicalize_name(n.name)] & n.specifier).is_unsatisfiable()
        ]
        return (
            len({each.name for each in unmet})
            + len(strangers)
            + (not any(map(python, (each for build in builds for each in build.pythons))))
        )

    counts = {name: clashes(version) for name, version in firsts.items()}
    fitting = sorted((name for name, count in counts.items() if count == min(counts.values())), key=numbers)
    reasons = ["it suits the other pins"] if len(fitting) < len(firsts) else []
    days = {
        "the file was last committed": last_change(listing.path),
        "its pins date from about": _day_of_pins(pins),
    }
    if dated := {why: day for why, day in days.items() if day}:
        why, day = min(dated.items(), key=lambda each: each[1])
        released = [name for name in fitting if (matrix.builds[firsts[name]][0].uploaded or day) <= day]
        fitting = released or fitting[:1]
        reasons.append(
            f"it was the newest when {why} ({day})" if "committed" in why else f"{why} {day:%Y-%m}"
        )
    elif has_floor:
        fitting = [name for name in fitting if numbers(name)[0] == numbers(fitting[0])[0]]
        reasons += ["it is the newest of that major version"] * (fitting[-1] != series(versions[-1]))
    return (fitting[-1], ", and ".join(reasons)) if reasons else ("latest", "nothing tells its age")


def _day_of_pins(pins: dict[str, SpecifierSet]) -> date | None:
    """The median, since bots raise single pins years after the code was written."""
    uploads = {(row["package"], row["series"]): row["first_upload"] for row in curated.table("package-dates")}
    exact = [
        (name, series(each.version))
        for name, pin in pins.items()
        for each in pin
        if each.operator in ("==", "~=")
    ]
    days = [date.fromisoformat(uploads[each]) for each in exact if each in uploads]
    return median_high(days) + _PIN_AGE if days else None
