"""A project's pins as its lock settled them, so that solving again does not repeat that search."""

from dataclasses import replace

from envsmith.building.dependencies import conda_dependents
from envsmith.locks.lock import Lock
from envsmith.locks.project_needs import lacks
from envsmith.locks.request import package_for, request_of
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Request
from envsmith.resolver.guests import pins_on
from envsmith.system.requirements import conda_name, parse_pip
from envsmith.workflows.specs import Key, Spec, specs_of, versions_in, with_specs

ON_PINS = ("pin-changed", "package-moved", "package-dropped")
"""The codes of the warnings that tell how the pins were settled."""


def as_settled(request: Request, lock: Lock) -> Request:
    """Each package that the lock was asked for takes the version and the registry that it got there.

    Packages that have been added to the request since stay as they are, and none of the pins may change.
    """
    if not request.leeway:
        return request
    before = request_of(lock, request.folder)
    earlier, now = specs_of(before, lock), specs_of(request, lock)
    guests = {text for name in lock.stack.releases for text in pins_on(name, request.pip)}
    known = {_normal(each, before) for each in earlier if each.text not in guests}
    outcomes = (_settled(each, request, lock) if _normal(each, request) in known else each for each in now)
    specs = list(filter(None, outcomes))
    # What nothing depends on was asked for in some way, such as a library that a wheel opens.
    needed = {*conda_dependents(lock), *(each.name for each in lock.stack.packages), "pip", "python"}
    needed |= {*map(conda_name, lock.stack.compiler.conda if lock.stack.compiler else ())}
    needed |= {build.distribution for build in lock.stack.builds}
    leaves = (each.name for each in lock.conda if each.name not in needed)
    named = {_bare(each.key) for each in (*earlier, *specs)}
    specs += [Spec("conda", name, name) for name in leaves if _bare(("conda", name)) not in named]
    unmet = {name for name, lines in lock.projects.items() if any(lacks(lock, line) for line in lines)}
    leeway = replace(
        request.leeway,
        # Only a project that was installed without its own requirements may be so again.
        pins=frozenset(each.text for each in specs if each.name in unmet),
        exported=any(pypi_name(c.name) == p.name for c in lock.conda for p in lock.pypi),
        strict=False,
    )
    return replace(with_specs(request, specs), leeway=leeway)


def _normal(spec: Spec, request: Request) -> tuple[str, str, object]:
    """The same for two spellings of one requirement."""
    if spec.registry == "conda":
        return spec.registry, spec.name, "".join(spec.text.split())
    parsed = parse_pip(spec.text, request.folder)
    return spec.registry, spec.name, parsed.requirement and parsed.requirement.specifier


def _settled(spec: Spec, request: Request, lock: Lock) -> Spec | None:
    """None if it was left out."""
    wanted, versions = spec.requirement, versions_in(lock)
    if wanted is None:
        present = spec.key in versions or (spec.registry == "pypi" and package_for(spec.text, request, lock))
        return spec if present else None
    if spec.admits(versions.get(spec.key)):
        return spec
    twins = (key for key in versions if key[0] != spec.registry and _bare(key) == _bare(spec.key))
    if (key := spec.key if spec.key in versions else next(twins, None)) is None:
        return spec if wanted.marker else None
    moved = spec if key == spec.key else Spec(key[0], key[1], key[1])
    return moved.at(f"=={versions[key]}" if wanted.specifier else "")


def _bare(key: Key) -> str:
    """The same for a package that has moved from one registry to the other."""
    return (
        (pypi_name(key[1]) if key[0] == "conda" else key[1]).removeprefix("python-").removesuffix("-python")
    )
