"""The Python API. It prints nothing, and raises only the errors of envsmith.errors."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike

from envsmith.building.environment import Environment
from envsmith.building.places import find_prefix
from envsmith.errors import IncompatibleError, from_os_error
from envsmith.hardware import names, values
from envsmith.hardware import target as targets
from envsmith.locks.lock import Lock
from envsmith.model import Finding, Gpu, Request, Resolution, Target
from envsmith.system.progress import SILENT, Progress
from envsmith.system.safety import check_name
from envsmith.system.settings import load_settings
from envsmith.workflows import arguments
from envsmith.workflows.arguments import as_path, as_request, as_text, optional, several, wrong
from envsmith.workflows.build import Built
from envsmith.workflows.create import Creator, Placement
from envsmith.workflows.locks import Locker
from envsmith.workflows.resolving import default_name, matrix_for, on_this_processor, resolve_request
from envsmith.workflows.solving import solve_with_arrivals

Place = str | PathLike[str]
Gpus = str | Gpu | Sequence[str | Gpu]


class _FoundOptions(tuple[tuple[str, str], ...]):
    """Options that remember their target, since `dataclasses.replace` copies them into a changed one."""

    target: Target


def find_target(
    *,
    gpu: Gpus = (),
    driver: str | None = None,
    platform: str | None = None,
    glibc: str | None = None,
    machine: Place | None = None,
    require_gpu: bool = False,
    probe: bool = False,
) -> Target:
    """The target that the options of these names describe, or else this machine."""
    gpus = several(arguments.as_gpu_or_name, gpu, "gpu")
    with _own_errors():
        target = targets.find_target(
            gpu=[each if isinstance(each, str) else names.as_typed(each) for each in gpus],
            driver=optional(as_text, driver, "driver"),
            platform=optional(as_text, platform, "platform"),
            glibc=optional(as_text, glibc, "glibc"),
            machine=optional(as_path, machine, "machine"),
            require_gpu=require_gpu,
            probe=probe,
        )
    options = _FoundOptions(target.options)
    options.target = target
    return dataclasses.replace(target, options=options)


def resolve(request: Request | str = "latest", target: Target | Gpus = "auto") -> Resolution:
    """Text stands for a release and for --gpu. A refusal is an answer, not an error: see `verdict`."""
    with _own_errors():
        request = as_request(request, "request")
        given = _as_target(target)
        target = given if isinstance(target, Target) else on_this_processor(request, given)
        resolution = resolve_request(request, _with_options(target))
    # A way out that keeps the target gets this very one, whose options still say how it was found.
    ways = [
        dataclasses.replace(way, target=target) if way.target == target else way
        for way in resolution.alternatives
    ]
    return dataclasses.replace(resolution, target=target, alternatives=tuple(ways))


def lock(
    resolution: Resolution,
    folder: Place | None = None,
    *,
    name: str | None = None,
    upgrade: bool = False,
    progress: Progress = SILENT,
) -> Lock:
    """Solves every package. With a folder, writes both lock files there, keeping the pins that it has."""
    from envsmith.solving.solve import solve_lock

    if not isinstance(resolution, Resolution):
        raise wrong("resolution", resolution, "what `resolve` returned")
    if resolution.stack is None:
        raise IncompatibleError(resolution.summary, hint="see the resolution's reasons and alternatives")
    request, target = as_request(resolution.request, "request"), _as_target(resolution.target)
    name = optional(as_text, name, "name") or request.name or default_name(resolution.stack, request)
    name = check_name(name, "lock")
    with _own_errors():
        if folder is None:
            checked = dataclasses.replace(resolution, request=request, target=target)
            settings = dataclasses.replace(load_settings(), reuse_answers=not upgrade)
            solve = partial(
                solve_lock, name=name, matrix=matrix_for(request), settings=settings, progress=progress
            )
            answer, solved = solve_with_arrivals(checked, solve)
        else:
            locker = Locker(load_settings(), progress, upgrade=upgrade)
            locked = locker.lock_into(as_path(folder, "folder"), request, target, name)
            answer, solved = locked.resolution, locked.lock
    if solved is None:
        raise IncompatibleError(
            " ".join([answer.summary, *(each.message for each in answer.reasons)]),
            hint="resolve it again, with each framework named",
        )
    return solved


def build(
    lock: Lock | Place,
    prefix: Place | None = None,
    *,
    name: str | None = None,
    replace: bool = False,
    verify: bool = True,
    progress: Progress = SILENT,
) -> Built:
    """Builds a lock, or the one in a folder. A failure on the GPU is a finding, and undoes nothing."""
    if not isinstance(lock, Lock | str | PathLike):
        raise wrong("lock", lock, "what `lock` returned, or the folder that it wrote")
    name, prefix = optional(as_text, name, "name"), optional(as_path, prefix, "prefix")
    placement = Placement(name=name, prefix=prefix, check=verify)
    with _own_errors():
        creator = Creator(placement, lambda old, changes: replace, load_settings(), progress)
        created = (
            creator.from_lock(lock) if isinstance(lock, Lock) else creator.from_folder(as_path(lock, "lock"))
        )
    assert created.built
    return created.built


def verify(
    environment: Built | Environment | Place,
    target: Target | Gpus | None = None,
    *,
    progress: Progress = SILENT,
) -> tuple[Finding, ...]:
    """Checks any conda environment or venv, given by name or prefix, for this machine or for `target`."""
    from envsmith.workflows.verify import verify_environment

    place = environment.environment if isinstance(environment, Built) else environment
    place = place.prefix if isinstance(place, Environment) else place
    with _own_errors():
        # Text stays text, as it may be a name.
        place = place if isinstance(place, str) else as_path(place, "environment")
        prefix = find_prefix(place, load_settings())
        target = None if target is None else _with_options(_as_target(target))
        return verify_environment(prefix, target, progress)


def _as_target(target: Target | Gpus) -> Target:
    if isinstance(target, Target):
        return arguments.checked_target(target)
    if target is None:
        raise wrong("target", target, '"auto" for this machine, or "none" for the CPU')
    gpus = several(arguments.as_gpu_or_name, target, "target")
    if all(isinstance(each, str) for each in gpus):
        return find_target(gpu=gpus or "none")
    named = arguments.as_gpus(gpus, "target")
    return Target(platform=values.platform_for(named, values.default_platform()), gpus=named)


def _with_options(target: Target) -> Target:
    """So that suggested commands ask for this target, and not for the machine that runs them."""
    if isinstance(target.options, _FoundOptions) and target.options.target == target:
        return target
    return dataclasses.replace(target, options=targets.options_for(target))


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise from_os_error(error) from error
