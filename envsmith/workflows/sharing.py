"""A lock on another machine: whether it runs there, and how to lock again for that machine."""

import re
from dataclasses import replace
from pathlib import Path

from envsmith.building.environment import Environment, read_environment
from envsmith.building.places import named_prefixes
from envsmith.errors import InputError
from envsmith.locks.folder import has_lock, read_lock
from envsmith.locks.lock import Lock
from envsmith.locks.request import request_of
from envsmith.model import Alternative, Note, Request, Resolution, Target
from envsmith.resolver.resolve import judge_stack
from envsmith.spelling.commands import command_for
from envsmith.system.prose import listed
from envsmith.system.settings import Settings
from envsmith.system.shell import command_line
from envsmith.system.versions import at_least
from envsmith.workflows.arrivals import arrival_warnings, objections_to
from envsmith.workflows.changing.adopting import find_strays
from envsmith.workflows.resolving import current_matrix, resolve_request
from envsmith.workflows.settled import as_settled
from envsmith.workflows.specs import stack_parts


def lock_at(place: Path, settings: Settings) -> Lock:
    """From a lock's folder, one of its files, or an environment's prefix or name."""
    environment = _environment_at(place, settings)
    return environment.lock if environment else read_lock(place.parent if place.is_file() else place)


def _environment_at(place: Path, settings: Settings) -> Environment | None:
    prefix = place if place.exists() else next(iter(named_prefixes(str(place), settings)), place)
    return None if has_lock(prefix) else read_environment(prefix)


def judge_environment(environment: Environment, target: Target) -> Resolution:
    """The verdict on its lock, unless its stack is no longer the one that was locked."""
    lock = environment.lock
    parts = stack_parts(lock, Request.naming(lock.stack.releases))
    strays = [each for each in find_strays(environment) if each.spec.name in parts]
    if not strays:
        return judge_lock(lock, target)
    names = listed([f"{each.spec.name} {each.version}" for each in strays])
    verify = command_line(["envsmith", "verify", environment.prefix])
    message = f"Its stack was changed after the build ({names}), so its lock cannot tell. `{verify}` can."
    refusal = _refusal(lock, target, (Note(code="lock-drift", message=message),))
    return replace(refusal, summary=f"{environment.name} is no longer {lock.stack.describe()}.")


def judge_lock(lock: Lock, target: Target) -> Resolution:
    """The verdict on the very files that the lock lists."""
    if target.platform != lock.target.platform:
        message = f"Its packages are for {lock.target.platform}, and the target is {target.platform}."
        return _refusal(lock, target, (Note(code="wrong-platform", message=message),))
    reasons = objections_to(lock, target)
    needed = lock.stack.glibc
    if not reasons and needed and target.glibc and not at_least(target.glibc, needed):
        message = f"Its packages were chosen for glibc {needed}, and the target has {target.glibc}."
        reasons = (Note(code="system-libc-too-old", message=message),)
    if reasons:
        return _refusal(lock, target, reasons)
    judged = judge_stack(lock.stack, target, current_matrix())
    warnings = (*target.warnings, *judged.warnings, *arrival_warnings(lock))
    return replace(judged, summary=f"The lock is {lock.describe()}. {judged.summary}", warnings=warnings)


def _refusal(lock: Lock, target: Target, reasons: tuple[Note, ...]) -> Resolution:
    where = " and ".join(dict.fromkeys(gpu.name for gpu in target.gpus)) or "this target"
    return Resolution(
        verdict="incompatible",
        summary=f"The lock is {lock.describe()}. It cannot run on {where}.",
        request=Request.naming(lock.stack.releases),
        target=target,
        reasons=reasons,
        warnings=target.warnings,
    )


def request_like(lock: Lock, place: Path) -> Request:
    """What the lock was asked for, with the very releases that it got, in any variant."""
    request = request_of(lock)
    if request.leeway:
        settled = as_settled(request, lock)
        leeway = replace(settled.leeway or request.leeway, pins=frozenset(settled.pip + settled.conda))
        request = replace(settled, leeway=replace(leeway, strict=request.leeway.strict))
    exact = {name: lock.stack.releases[name] for name in request.releases if not request.wheel}
    return replace(request.with_releases(exact), options=(("--from-lock", str(place)),))


def resolve_lock(place: Path, target: Target, settings: Settings) -> Resolution:
    """Each way out is a command that locks again for the target, from this lock's pins."""
    environment = _environment_at(place, settings)
    lock = environment.lock if environment else lock_at(place, settings)
    answer = judge_environment(environment, target) if environment else judge_lock(lock, target)
    if answer.verdict != "incompatible":
        return answer
    try:
        request = request_like(lock, place)
        anew = resolve_request(request, target)
    except InputError as error:  # Such as a wheel of the lock's author, which is not on this machine.
        note = Note(code=error.code, message=f"No way out could be looked for: {error.message}.")
        return replace(answer, warnings=(*answer.warnings, note))
    ways = anew.alternatives
    if anew.stack:
        summary = f"Keep the release, and lock again with {anew.stack.describe()}"
        same = Alternative(
            kind="variant",
            summary=summary,
            command="",
            request=request,
            target=target,
            evidence=anew.stack.evidence,
        )
        ways = (same,)
    return replace(answer, alternatives=tuple(_as_relock(way, request, lock) for way in ways))


def folder_for(lock: Lock, target: Target) -> Path:
    """Where a lock goes that is made from this one, so that this one stays."""
    gpus = "-".join(dict.fromkeys(gpu.name.removeprefix("NVIDIA ") for gpu in target.gpus)) or "cpu"
    return Path("locks", re.sub(r"[^\w.]+", "-", f"{lock.name}-for-{gpus.lower()}").strip("-"))


def _as_relock(way: Alternative, original: Request, lock: Lock) -> Alternative:
    assert way.request and way.target
    request, target = way.request, way.target
    if way.kind == "source-build":
        plain = replace(request, options=None)
        return replace(way, command=command_for("export source-build", plain, plain, target))
    # On the same Python, most pins have the same wheels.
    stack, same_python = (
        resolve_request(request, target, alternatives=False).stack,
        replace(request, python=lock.stack.python),
    )
    if stack and stack.python != lock.stack.python:
        other = resolve_request(same_python, target, alternatives=False).stack
        if other and (other.releases, other.evidence) == (stack.releases, stack.evidence):
            request = same_python
    folder = folder_for(lock, target)
    command = f"{command_for('lock', original, request, target)} {command_line(['-o', folder.as_posix()])}"
    return replace(
        way, request=request, command=command, summary=f"{way.summary}. Your other pins stay where they fit"
    )
