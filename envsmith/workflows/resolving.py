"""The resolver, with the matrix that this machine has."""

import platform
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from envsmith.hardware.target import is_slurm
from envsmith.hardware.values import platform_called
from envsmith.matrix.frameworks import OwnIndex, framework_named
from envsmith.matrix.load import Matrix, load_matrix
from envsmith.matrix.platforms import is_arm
from envsmith.matrix.store import own_folder, shipped_folder
from envsmith.model import Note, Request, Resolution, Stack, Target
from envsmith.released import FRAMEWORK
from envsmith.resolver import resolve as resolver
from envsmith.spelling.commands import command_for, with_commands, with_options
from envsmith.system.settings import is_switched_off


def current_matrix(wheel: Path | None = None, framework: str = FRAMEWORK) -> Matrix:
    """The wheel is one of that framework. Another framework's matrix is loaded only if it is asked for."""
    own = own_folder()
    # The files' times are in the cache's key: a program may scan, or compile its wheel, between calls.
    files = [*own.glob("*.jsonl"), *([wheel] if wheel and wheel.exists() else [])]
    return _matrix(
        own, framework, wheel and wheel.absolute(), tuple(file.stat().st_mtime_ns for file in files)
    )


@cache
def _matrix(own: Path, framework: str, wheel: Path | None, _changed: tuple[int, ...]) -> Matrix:
    matrix = load_matrix([shipped_folder(), own], framework)
    if wheel is None:
        return matrix
    from envsmith.scanning.wheels import with_wheel

    return with_wheel(matrix, wheel)


def matrix_for(request: Request) -> Matrix:
    return current_matrix(request.wheel, request.framework)


def resolve_request(request: Request, target: Target, *, alternatives: bool = True) -> Resolution:
    matrix = matrix_for(request)
    resolution = with_commands(_resolve(request, target, matrix, alternatives=alternatives))
    if index := _switched_off(resolution):
        why = f"{index.title} is switched off by the setting {index.setting}"
        resolution = without_own_indexes(resolution, why, alternatives=alternatives)
    on_slurm = any(
        option == "--gpu" and any(map(is_slurm, value.split(","))) for option, value in target.options
    )
    if resolution.stack is None and on_slurm and alternatives:
        elsewhere = _other_partitions(request, target, matrix)
        return replace(resolution, warnings=(*resolution.warnings, *elsewhere))
    return resolution


def _resolve(request: Request, target: Target, matrix: Matrix, *, alternatives: bool) -> Resolution:
    plain = resolver.resolve(request, target, matrix, alternatives=alternatives)
    if plain.stack and request.conda:
        from envsmith.resolver.compilers import hand_made_warnings

        plain = replace(plain, warnings=(*plain.warnings, *hand_made_warnings(request)))
    if not request.wants_compiler:
        return plain
    from envsmith.workflows.compilers import resolve_with_compiler

    return resolve_with_compiler(plain, matrix, alternatives=alternatives)


def on_this_processor(request: Request, target: Target) -> Target:
    """On aarch64, a target that names no platform is aarch64 too, if the frameworks have builds for it."""
    here = platform_called(f"{sys.platform}-{platform.machine()}") if sys.platform == "linux" else None
    named = any(option in ("--platform", "--machine") for option, _ in target.options)
    if named or not here or not is_arm(here):
        return target
    served = all(framework_named(name).has_builds_for(here) for name in request.releases)
    return replace(target, platform=here) if served else target


def without_own_indexes(wished: Resolution, why: str, *, alternatives: bool = True) -> Resolution:
    """The answer for a site that cannot reach the frameworks' own indexes. `wished` is the one with them.

    Where no other build serves, the stack stays, since the site may build from a lock or a pack.
    """
    matrix = matrix_for(wished.request).without_own_indexes()
    other = with_commands(_resolve(wished.request, wished.target, matrix, alternatives=alternatives))
    builds = wished.stack.builds_from("index") if wished.stack else ()
    if not builds:
        return replace(wished, alternatives=other.alternatives)
    lacking = " and ".join(build.describe() for build in builds)
    if other.stack:
        changed = [new for new in other.stack.builds if new.framework in (old.framework for old in builds)]
        taken = " and ".join(build.describe() for build in changed)
        note = Note(code="index-out-of-reach", message=f"{why}. So {taken} is taken in place of {lacking}.")
        return replace(other, warnings=(note, *other.warnings))
    message = f"{why}. So {lacking} cannot be locked here." + " These can:" * bool(other.alternatives)
    note = Note(
        code="index-out-of-reach", message=message, evidence=tuple(w.command for w in other.alternatives)
    )
    return replace(wished, warnings=(note, *wished.warnings))


def _switched_off(resolution: Resolution) -> OwnIndex | None:
    """An index that this site does not use, and from which the answer or a way out might take a build."""
    names = [build.framework for build in resolution.stack.builds_from("index")] if resolution.stack else []
    names += [name for way in resolution.alternatives if way.request for name in way.request.releases]
    indexes = filter(None, (framework_named(name).own_index for name in dict.fromkeys(names)))
    return next((index for index in indexes if is_switched_off(index.setting)), None)


def objections(stack: Stack, target: Target) -> tuple[Note, ...]:
    return resolver.verdict_of(stack, target, current_matrix(framework=stack.build.framework))[1]


def default_name(stack: Stack, request: Request) -> str:
    """After the frameworks that are asked for by name."""
    build = next(each for each in stack.builds if each.framework == request.framework)
    kind = build.flavor or (f"cuda{build.cuda}" if build.cuda else "cpu")
    frameworks = ((framework_named(name), stack.releases[name]) for name in request.releases)
    return "-".join([*(each.short_name + each.series(release) for each, release in frameworks), kind])


def _other_partitions(request: Request, target: Target, matrix: Matrix) -> tuple[Note, ...]:
    from envsmith.hardware.slurm.cluster import partition_targets

    commands = {}
    for name, partition in partition_targets().items():
        options = with_options(target.options, dict(partition.options))
        there = replace(target, gpus=partition.gpus, options=options)
        if _resolve(request, there, matrix, alternatives=False).stack:
            commands[name] = command_for("create", request, request, there)
    message = f"It does run on the Slurm partition{'s' * (len(commands) > 1)} {', '.join(commands)}."
    note = Note(code="runs-on-other-partitions", message=message, evidence=tuple(commands.values()))
    return (note,) if commands else ()
