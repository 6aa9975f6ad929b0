"""From options to a Request and a Target."""

from dataclasses import replace
from datetime import date

from envsmith.cli.options import RecipeOptions, RequestOptions, TargetOptions
from envsmith.errors import InputError
from envsmith.model import Request, Target
from envsmith.spelling.commands import NO_WHEEL
from envsmith.workflows.asking import Aim, Asked, named_aim, overlay


def request_from(options: RequestOptions) -> Request:
    given = _given(options)
    if options.project is None:
        return _without_cleared_wheel(given)
    from envsmith.projects.request import request_from_project
    from envsmith.workflows.resolving import current_matrix

    wheel = _without_cleared_wheel(given).wheel
    tf_given = options.tf is not None or bool(wheel or options.flavor not in (None, "none"))
    base = request_from_project(
        options.project, current_matrix(), strict=options.strict, tf_given=tf_given, channels=given.channels
    )
    return _without_cleared_wheel(overlay(base, given, tf_given=options.tf is not None))


def asked_from(options: RequestOptions, source: RecipeOptions) -> Asked:
    if source.recipe is None:
        if source.target:
            raise InputError(
                "--target names a target of a recipe", hint="add --recipe, or describe it with --gpu"
            )
        return Asked(request=request_from(options))
    if options.project:
        raise InputError("--recipe and --from both say what to install", hint="give one of them")
    from envsmith.recipe.catalog import find_recipe
    from envsmith.system.settings import load_settings

    recipe = find_recipe(source.recipe, load_settings())
    request = _without_cleared_wheel(
        overlay(recipe.request, _given(options), tf_given=options.tf is not None)
    )
    if options.strict and request.leeway:
        request = replace(request, leeway=replace(request.leeway, strict=True))
    return Asked(
        request=request,
        recipe=recipe,
        altered=replace(request, options=recipe.request.options) != recipe.request,
    )


def aims_from(
    asked: Asked, where: TargetOptions, source: RecipeOptions, *, require_gpu: bool = False
) -> list[Aim]:
    """The target that the options describe, or the recipe's: the one named, or all of them."""
    recipe = asked.recipe
    described = bool(where.gpu or where.machine)
    if recipe is None or (source.target is None and (described or not recipe.targets)):
        target = target_from(where, require_gpu=require_gpu)
        return [Aim(_naming_its_gpus(target) if recipe and recipe.targets else target)]
    names = [source.target] if source.target else list(recipe.targets)
    return [adjusted(named_aim(recipe, name), where) for name in names]


def one_aim_from(asked: Asked, where: TargetOptions, source: RecipeOptions) -> Aim:
    """Among a recipe's targets, the one that this machine fits."""
    if asked.recipe and asked.recipe.targets and not (source.target or where.gpu):
        from envsmith.cli import output
        from envsmith.workflows.fitting import fitting_aim

        aim = fitting_aim(asked, target_from(where))
        output.message(f"This machine fits the target {aim.name} of {asked.recipe.name}.")
        return aim
    return aims_from(asked, where, source)[0]


def adjusted(aim: Aim, where: TargetOptions) -> Aim:
    """A recipe's target with what the options say in place of its own."""
    if replace(where, require_gpu=False) == TargetOptions():
        return aim
    own = aim.target
    described = bool(where.gpu or where.machine)
    given = _naming_its_gpus(target_from(where if described else replace(where, gpu=["none"])))
    options = tuple(pair for pair in given.options if described or pair[0] != "--gpu")
    return Aim(
        replace(
            given,
            gpus=given.gpus if described else own.gpus,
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


def _without_cleared_wheel(request: Request) -> Request:
    return replace(request, wheel=None) if str(request.wheel) == NO_WHEEL else request


def _given(options: RequestOptions) -> Request:
    return Request(
        tensorflow="latest" if options.tf is None else options.tf,
        python=options.python,
        cuda=options.cuda,
        flavor=options.flavor,
        wheel=options.wheel,
        pip=tuple(options.pip or ()),
        conda=tuple(options.conda or ()),
        channels=tuple(options.channel or ()),
        exclude_newer=_day(options.exclude_newer),
    )


def target_from(options: TargetOptions, *, require_gpu: bool = False, probe: bool = False) -> Target:
    from envsmith.hardware.target import find_target

    return find_target(
        gpu=options.gpu or (),
        driver=options.driver,
        platform=options.platform,
        glibc=options.glibc,
        machine=options.machine,
        require_gpu=require_gpu or options.require_gpu,
        probe=probe,
    )


def _day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f'--exclude-newer: "{text}" is not a date', hint="write it like 2020-01-31"
        ) from None
