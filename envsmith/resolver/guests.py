"""Frameworks that a request brings in through its PyPI packages. On a GPU they are judged like the others."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.load import Matrix
from envsmith.model import Request, Stack, Target
from envsmith.released import FRAMEWORKS
from envsmith.resolver import wishes


def with_guests(request: Request, target: Target, matrix: Matrix) -> Request:
    """The same request, with each such package turned into a release that is asked for."""
    for name in FRAMEWORKS if request.pip and target.gpus else ():
        if name in request.releases:
            continue
        pins, add_ons = pins_on(name, request.pip), _pins(framework_named(name).paired, request.pip)
        if not (pins or add_ons):
            continue
        spans = [versions for _, versions in pins.values()]
        spans = spans if any(spans) else list(_paired_spans(dict(add_ons.values()), matrix.of(name)))
        wanted = ",".join(dict.fromkeys(filter(None, spans))) or "latest"
        # The solver says what is wrong with a release that the matrix lacks.
        with suppress(InputError):
            releases = wishes.releases_for(Request.of(name, wanted), matrix.of(name))
            gone = releases[0] not in matrix.of(name).builds
            if gone and request.leeway and request.leeway.pins.issuperset(pins):
                continue  # The project pins a withdrawn release, so the solver may change that pin.
            others = tuple(spec for spec in request.pip if spec not in pins)
            request = replace(request.with_releases({name: wanted}), pip=others)
    return request


def without_guest_pins(request: Request, stack: Stack) -> Request:
    """The stack has the build that such a pin led to, perhaps under another version than the pin spells."""
    guests = [name for name in stack.releases if name not in request.releases]
    pins = {spec for name in guests for spec in pins_on(name, request.pip)}
    return replace(request, pip=tuple(spec for spec in request.pip if spec not in pins))


def pins_on(name: str, specs: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """The requirements that name the framework on every platform, each with its package and versions."""
    framework = framework_named(name)
    return _pins({*framework.distributions, *(each.core for each in framework.scanned if each.core)}, specs)


def _pins(names: Collection[str], specs: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    likely = [spec for spec in specs if spec.strip().lower().replace("_", "-").startswith(tuple(names))]
    if not likely:
        return {}
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    pins: dict[str, tuple[str, str]] = {}
    for spec in likely:
        with suppress(InvalidRequirement):
            pin = Requirement(spec)
            if canonicalize_name(pin.name) in names and not (pin.url or pin.marker):
                pins[spec] = canonicalize_name(pin.name), str(pin.specifier)
    return pins


def _paired_spans(add_ons: dict[str, str], matrix: Matrix) -> Iterator[str]:
    """The releases that these versions of the add-ons were made for."""
    from packaging.specifiers import SpecifierSet

    for name, versions in add_ons.items():
        accepted = SpecifierSet(versions.partition("+")[0])
        releases = [
            release
            for release, builds in matrix.builds.items()
            if versions and any(n == name and v in accepted for build in builds for n, v in build.companions)
        ]
        yield from (f">={releases[0]}", f"<={releases[-1]}") if releases else ()
