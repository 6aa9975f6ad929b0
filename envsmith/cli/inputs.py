"""From options to a Request and a Target."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from envsmith.cli import output
from envsmith.cli.options import RequestOptions, StackOptions, TargetOptions
from envsmith.errors import InputError
from envsmith.matrix.frameworks import flavors_of
from envsmith.model import Request, Target
from envsmith.released import FRAMEWORKS
from envsmith.spelling.commands import NO_WHEEL
from envsmith.system.faults import parse_day
from envsmith.system.settings import load_settings
from envsmith.workflows.asking import Aim, Asked, named_aim, overlay

if TYPE_CHECKING:
    from envsmith.locks.lock import Lock


def request_from(options: RequestOptions, where: TargetOptions) -> Request:
    given = _without_cleared_wheel(_given(options))
    if options.project is None:
        return given
    from envsmith.hardware.target import find_platform
    from envsmith.projects.clones import place_of
    from envsmith.projects.cuda_code import noting_cuda_code
    from envsmith.projects.files.markers import Where
    from envsmith.projects.request import request_from_project
    from envsmith.workflows.resolving import current_matrix

    place = place_of(options.project, output.message)
    platform = find_platform(gpu=where.gpu or (), platform=where.platform, machine=where.machine)
    base = request_from_project(
        place,
        current_matrix(),
        strict=options.strict,
        given={*options.releases, *_chosen_otherwise(given)},
        channels=given.channels,
        where=Where(platform, given.python),
        installs_project=not options.no_install_project,
    )
    return _laid_over(noting_cuda_code(base), options)


def _chosen_otherwise(given: Request) -> list[str]:
    """The frameworks whose release follows from the wheel or the flavor, and not from a project's file."""
    if given.wheel:
        return [given.framework]
    flavors = ((name, flavors_of(name).get((given.flavor or "").strip().lower())) for name in FRAMEWORKS)
    # A bridge and a stand-in serve the project's own release.
    return [name for name, flavor in flavors if flavor and not (flavor.bridge or flavor.stands_in)]


def asked_from(options: StackOptions) -> Asked:
    what, named = options.what, options.named
    if named.recipe is None:
        if named.target:
            raise InputError(
                "--target names a target of a recipe", hint="add --recipe, or describe the machine with --gpu"
            )
        return Asked(request=request_from(what, options.where))
    if what.project:
        raise InputError("--recipe and --from both say what to install", hint="give one of them")
    from envsmith.recipe.catalog import find_recipe

    recipe = find_recipe(named.recipe, load_settings())
    request = _laid_over(recipe.request, what)
    if what.strict and request.leeway:
        request = replace(request, leeway=replace(request.leeway, strict=True))
    altered = replace(request, options=recipe.request.options) != recipe.request
    return Asked(request=request, recipe=recipe, altered=altered)


def asked_like(place: Path, options: StackOptions) -> tuple[Asked, "Lock"]:
    """The request of the lock in that place, with the options laid over it, and that lock."""
    from envsmith.workflows.sharing import lock_at, request_like

    if options.what.project or options.named.recipe or options.named.target:
        raise InputError("--from-lock says what to install already", hint="leave out --from and --recipe")
    lock = lock_at(place, load_settings())
    return Asked(request=_laid_over(request_like(lock, place), options.what)), lock


def aims_from(asked: Asked, options: StackOptions, *, require_gpu: bool = False) -> list[Aim]:
    """The target that the options describe, or the recipe's: the one named, or all of them."""
    recipe, where, chosen = asked.recipe, options.where, options.named.target
    if recipe is None or (chosen is None and (where.names_gpus or not recipe.targets)):
        from envsmith.workflows.resolving import on_this_processor

        target = on_this_processor(asked.request, target_from(where, require_gpu=require_gpu))
        return [Aim(_naming_its_gpus(target) if recipe and recipe.targets else target)]
    return [_adjusted(named_aim(recipe, name), where) for name in ([chosen] if chosen else recipe.targets)]


def one_aim_from(asked: Asked, options: StackOptions) -> Aim:
    """Among a recipe's targets, the one that this machine fits."""
    if asked.recipe and asked.recipe.targets and not (options.named.target or options.where.gpu):
        from envsmith.workflows.fitting import fitting_aim

        aim = fitting_aim(asked, target_from(options.where))
        output.message(f"This machine fits the target {aim.name} of {asked.recipe.name}.")
        return aim
    return aims_from(asked, options)[0]


def _adjusted(aim: Aim, where: TargetOptions) -> Aim:
    """A recipe's target with what the options say in place of its own."""
    if replace(where, require_gpu=False) == TargetOptions():
        return aim
    own = aim.target
    given = _naming_its_gpus(target_from(where.without_detection()))
    options = tuple(pair for pair in given.options if where.names_gpus or pair[0] != "--gpu")
    return Aim(
        replace(
            given,
            gpus=given.gpus if where.names_gpus else own.gpus,
            driver=given.driver or own.driver,
            platform=given.platform if where.platform or where.machine else own.platform,
            glibc=given.glibc or own.glibc,
            options=(*own.options, *options),
        )
    )


def _naming_its_gpus(target: Target) -> Target:
    """Beside a recipe's targets, a suggested command without --gpu would mean one of those."""
    if "--gpu" in dict(target.options):
        return target
    return replace(target, options=(("--gpu", "auto"), *target.options))


def _laid_over(base: Request, options: RequestOptions) -> Request:
    return _without_cleared_wheel(overlay(base, _given(options), named=options.releases))


def _without_cleared_wheel(request: Request) -> Request:
    return replace(request, wheel=None) if str(request.wheel) == NO_WHEEL else request


def _given(options: RequestOptions) -> Request:
    day = options.exclude_newer
    return Request.naming(
        options.releases,
        python=options.python,
        cuda=options.cuda,
        flavor=options.flavor,
        wheel=options.wheel,
        compiler=options.compiler,
        nvcc=options.nvcc,
        pip=tuple(options.pip or ()),
        conda=tuple(options.conda or ()),
        channels=tuple(options.channel or ()),
        exclude_newer=None if day is None else parse_day(day, "--exclude-newer: "),
    )


def target_from(options: TargetOptions, *, require_gpu: bool = False, survey: bool = False) -> Target:
    from envsmith.hardware.target import find_target

    return find_target(
        gpu=options.gpu or (),
        driver=options.driver,
        platform=options.platform,
        glibc=options.glibc,
        machine=options.machine,
        require_gpu=require_gpu or options.require_gpu,
        probe=survey,
    )
