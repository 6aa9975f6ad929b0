"""Frameworks that a request brings in through its PyPI packages. On a GPU they are judged like the others."""

from contextlib import suppress
from dataclasses import replace

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.load import Matrix
from envsmith.model import Request, Target
from envsmith.released import FRAMEWORKS
from envsmith.resolver import wishes


def with_guests(request: Request, target: Target, matrix: Matrix) -> Request:
    """The same request, with each such package turned into a release that is asked for."""
    for name in FRAMEWORKS if request.pip and target.gpus else ():
        if name in request.releases or not (pins := pins_on(name, request.pip)):
            continue
        wanted = ",".join(filter(None, pins.values())) or "latest"
        # The solver says what is wrong with a release that the matrix lacks.
        with suppress(InputError):
            wishes.releases_for(Request.of(name, wanted), matrix.of(name))
            others = tuple(spec for spec in request.pip if spec not in pins)
            request = replace(request.with_releases({name: wanted}), pip=others)
    return request


def pins_on(name: str, specs: tuple[str, ...]) -> dict[str, str]:
    """The requirements that name the framework on every platform, each with its versions."""
    framework = framework_named(name)
    likely = [spec for spec in specs if framework.module in spec.lower()]
    if not likely:
        return {}
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import canonicalize_name

    names = {*framework.distributions, *(each.core for each in framework.scanned)}
    pins = {}
    for spec in likely:
        with suppress(InvalidRequirement):
            pin = Requirement(spec)
            if canonicalize_name(pin.name) in names and not (pin.url or pin.marker):
                pins[spec] = str(pin.specifier)
    return pins
