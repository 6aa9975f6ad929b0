"""What to add instead, when a package cannot be added as it was asked for. Each way out has been solved."""

from contextlib import suppress

from packaging.version import InvalidVersion, Version

from envsmith.errors import Unsatisfiable
from envsmith.model import Request
from envsmith.system.prose import listed
from envsmith.workflows.changing.adopting import Stray
from envsmith.workflows.changing.current import Current
from envsmith.workflows.changing.newest import candidates, farthest
from envsmith.workflows.changing.relocking import Pins, Relocker
from envsmith.workflows.specs import Spec, is_called, specs_of, versions_in, with_specs


def way_out(
    error: Unsatisfiable, current: Current, request: Request, given: list[Spec], adopted: list[Stray]
) -> str | None:
    """A hint with the nearest version that works: of the new package, or else of an earlier pin."""
    if error.report.lacks_package:
        return None
    relocker, specs = current.relocker, specs_of(request, current.lock)
    pins = {each.spec.key: each.version for each in adopted if each.from_index}
    new = [each for each in (*given, *(stray.spec for stray in adopted)) if error.report.names(each.name)]
    earlier = [each for each in current.specs if each in specs and error.report.names(each.name)]
    suspects = [each for each in (*new, *earlier) if each.requirement and each.requirement.specifier]
    for loosened in (*([each] for each in suspects), *[suspects] * (len(suspects) > 1)):
        keys = {each.key for each in loosened}
        loose = with_specs(request, [each.at("") if each.key in keys else each for each in specs])
        held = {key: version for key, version in pins.items() if key not in keys}
        fixed = []
        for spec in loosened:
            if (version := _nearest(spec, loose, held, relocker)) is None:
                break
            held[spec.key] = version
            fixed.append(spec.at(f"=={version}"))
        else:
            words = [
                word for each in (*(s for s in given if s.key not in keys), *fixed) for word in each.words
            ]
            command = current.command("add", *words, *["--installed"] * bool(adopted))
            works = listed([f"{each.name} {held[each.key]}" for each in loosened])
            if loosened[0] in earlier:
                return f"your pin {loosened[0].text} is in the way, and {works} would work: {command}"
            return f"the nearest that works is {works}: {command}"
    for spec in (each for each in new if each.registry == "conda"):
        if twin := next((each for each in earlier if is_called(spec.key, each.name)), None):
            return f"{twin.name} comes from PyPI already; run `{current.command('drop', twin.name)}` first"
    if new and not error.report.lacks_versions and error.code != "conda-conflict":
        names = listed([each.name for each in new])
        option = next(filter(None, reversed(current.stack_parts.values())))
        upgrade = current.command("upgrade", option, "VERSION")
        return f"give {names} its own environment, or move the stack with `{upgrade}`"
    return None


def _nearest(spec: Spec, loose: Request, pins: Pins, relocker: Relocker) -> str | None:
    lock = relocker.attempt(loose, pins)
    if not (lock and (works := versions_in(lock).get(spec.key))):
        return None
    if any(each.name == spec.name and not each.from_index for each in lock.pypi):
        return None
    assert spec.requirement
    with suppress(InvalidVersion):
        start = Version(works)
        edges = [Version(each.version.removesuffix(".*")) for each in spec.requirement.specifier]
        edge = min(edges) if min(edges) > start else max(edges)
        known = candidates(spec.key, loose, relocker)
        between = [each for each in known if each != start and min(start, edge) <= each <= max(start, edge)]
        path = between if edge > start else between[::-1]
        if found := farthest(path, spec.key, pins, lambda more: relocker.attempt(loose, more)):
            return versions_in(found)[spec.key]
    return works
