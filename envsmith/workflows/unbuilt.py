"""Locking a project again, after the source of one of its packages failed to build.

Only building tells, since it depends on the compilers and libraries of this machine.
"""

from dataclasses import replace

from packaging.utils import canonicalize_name

from envsmith.errors import NotInstalled, SolveError
from envsmith.locks.lock import Lock
from envsmith.model import Request, Target
from envsmith.workflows.locks import Examined, Locked, Locker


def lock_without_source(
    failure: NotInstalled, lock: Lock, request: Request, target: Target, locker: Locker
) -> tuple[Locked, Request]:
    """Raises the failure if no other lock avoids it."""
    leeway, name = request.leeway, canonicalize_name(failure.report.unbuilt)
    package = next((each for each in lock.pypi if canonicalize_name(each.name) == name), None)
    if not (leeway and package and package.kind in ("sdist", "editable")) or name in dict(leeway.unbuilt):
        raise failure
    locker.progress.say(f"{package.name} does not build on this machine. Solving again without its source.")
    version = package.version if package.kind == "sdist" else ""
    request = replace(request, leeway=replace(leeway, unbuilt=(*leeway.unbuilt, (name, version))))
    try:
        locked = locker.obtain(Examined(lock=lock, problems=(failure.message,)), request, target, lock.name)
    except (SolveError, NotInstalled):
        raise failure from None
    if locked.lock is None or locked.lock.same_environment(lock):
        raise failure
    return locked, request
