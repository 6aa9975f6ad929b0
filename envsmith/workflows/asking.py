"""What was asked for: options, laid over a recipe or a project's file."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Request, Target
from envsmith.released import FRAMEWORKS
from envsmith.resolver.guests import pins_on
from envsmith.spelling.commands import request_options
from envsmith.system.faults import did_you_mean

if TYPE_CHECKING:
    from envsmith.recipe.recipe import Recipe

_ADDED = ("pip", "conda", "channels")


@dataclass(frozen=True, kw_only=True)
class Asked:
    request: Request
    recipe: "Recipe | None" = None
    altered: bool = False
    """Options changed the recipe, so its own locks are not of this request."""

    @property
    def root(self) -> Path | None:
        return self.recipe.root if self.recipe else None


@dataclass(frozen=True)
class Aim:
    """The target that was asked for."""

    target: Target
    name: str | None = None
    """The recipe's name for it, if it is exactly as the recipe has it."""


def overlay(base: Request, given: Request, *, named: dict[str, str]) -> Request:
    """Options replace a file's versions and its pins of the packages that they name, and add the rest.

    `named` has the releases that an option gave, where `given` may also have the default one.
    """
    from envsmith.system.requirements import parse_pip

    blank = Request()
    changes = {
        each.name: value
        for each in fields(Request)
        if (value := getattr(given, each.name)) != getattr(blank, each.name)
        and each.name not in (*_ADDED, *FRAMEWORKS)
    }
    # The file's paths start from its own folder, and these from here.
    added = [parse_pip(spec).with_absolute_path(spec) for spec in given.pip]
    pip, conda = _not_replaced(base, given) if given.pip or given.conda else (base.pip, base.conda)
    for name in named.keys() - base.releases.keys():
        pip = tuple(spec for spec in pip if spec not in pins_on(name, pip))
    unnamed = [framework_named(name).option for name in given.releases if name not in named]
    shown = tuple(pair for pair in request_options(given) if pair[0] not in unnamed)
    return replace(
        base.with_releases(named),
        **changes,
        options=(*(base.options or ()), *shown),
        pip=(*pip, *added),
        conda=tuple(dict.fromkeys((*conda, *given.conda))),
        channels=tuple(dict.fromkeys((*base.channels, *given.channels))),
    )


def _not_replaced(base: Request, given: Request) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The file's pip and conda packages that no option names, in either registry."""
    from packaging.utils import canonicalize_name

    from envsmith.matrix.packaging import conda_renames
    from envsmith.system.requirements import conda_name, parse_pip

    def pip_key(spec: str, folder: Path | None = None) -> str | None:
        name = parse_pip(spec, folder).name
        return name and canonicalize_name(name)

    def conda_key(spec: str) -> str:
        name = conda_name(spec)
        # The same name may be another program on PyPI, so only the table's pairs count as one package.
        return canonicalize_name(conda_renames()[name]) if name in conda_renames() else f"conda::{name}"

    named = {*map(pip_key, given.pip), *map(conda_key, given.conda)} - {None}
    return (
        tuple(spec for spec in base.pip if pip_key(spec, base.folder) not in named),
        tuple(spec for spec in base.conda if spec in given.conda or conda_key(spec) not in named),
    )


def named_aim(recipe: "Recipe", name: str) -> Aim:
    if name not in recipe.targets:
        listed = ", ".join(recipe.targets) or "none; use --gpu"
        hint = did_you_mean(name, list(recipe.targets)) or f"it has {listed}"
        raise InputError(f'the recipe {recipe.name} has no target "{name}"', hint=hint, code="unknown-target")
    return Aim(recipe.targets[name], name)
