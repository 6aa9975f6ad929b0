"""Keeping a lock folder true to its request: checking it, and solving it again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from envsmith.errors import IndexOutOfReach, InputError
from envsmith.locks.folder import (
    check_writable,
    has_lock,
    read_lock_and_edits,
    write_lock,
)
from envsmith.locks.inputs import changed_inputs, describe_inputs, meaning_of
from envsmith.locks.lock import Lock, describe_changes
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Json, Note, Request, Resolution, Stack, Target
from envsmith.released import FRAMEWORKS
from envsmith.resolver.guests import with_guests
from envsmith.resolver.resolve import judge_stack
from envsmith.resolver.stacks import with_evidence
from envsmith.resolver.wishes import accepts_release, variant_of
from envsmith.system import safety
from envsmith.system.cache_lock import using_cache
from envsmith.system.once import Once
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.workflows.arrivals import arrival_warnings, objections_to
from envsmith.workflows.asking import Aim, Asked
from envsmith.workflows.other_locks import keep_other_lock
from envsmith.workflows.resolving import current_matrix, default_name, matrix_for, resolve_request
from envsmith.workflows.solving import solve_with_arrivals, within_reach

_CHOOSE_THE_RELEASE = ("python", "cuda", "flavor", "wheel", "platform")
"""The inputs of a lock, beside the release asked for, that decide which release it gets."""


@dataclass(frozen=True, kw_only=True)
class Examined:
    lock: Lock | None
    """None if it is missing, cannot be read or was edited: its pins are then not to be trusted."""
    problems: tuple[str, ...]


NO_LOCK = Examined(lock=None, problems=("there is no lock",))


@dataclass(frozen=True, kw_only=True)
class Locked:
    resolution: Resolution
    folder: Path | None = None
    lock: Lock | None = None
    """None if no stack runs on the target."""
    solved: bool = False
    changes: tuple[str, ...] = ()

    def to_json(self) -> Json:
        described = self.resolution.to_json()
        if self.lock:
            changes = list(self.changes)
            described["lock"] = {"folder": str(self.folder), "solved": self.solved, "changes": changes}
        return described


def examine(folder: Path, request: Request, target: Target, root: Path | None = None) -> Examined:
    """Offline. `root` is the copy of a team's repository that the lock came from."""
    if not has_lock(folder):
        return NO_LOCK
    try:
        safety.check_inside(folder, root, str(folder))
        lock, edits = read_lock_and_edits(folder)
        if root:
            _check_foreign(lock, root)
    except InputError as error:
        return Examined(lock=None, problems=(error.message,))
    problems = changed_inputs(lock.inputs, describe_inputs(request, target)) or _outdated(lock, target)
    return Examined(lock=None if edits else lock, problems=(*edits, *problems))


def examine_alone(folder: Path) -> tuple[str, ...]:
    """What is wrong with a lock, whatever it was made for."""
    try:
        lock, edits = read_lock_and_edits(folder)
    except InputError as error:
        return (error.message,)
    return (*edits, *_outdated(lock, lock.target))


def _outdated(lock: Lock, target: Target) -> list[str]:
    """What has changed under a lock whose request has not: the matrix, or what a local project needs."""
    problems = [f"the matrix now refuses it: {reason.message}" for reason in objections_to(lock, target)]
    if any(package.path for package in lock.pypi):
        from envsmith.locks.project_needs import changed_needs

        problems += changed_needs(lock)
    return problems


def _is_altered(asked: Asked) -> bool:
    """An option that only repeats the recipe, such as --flavor none, alters nothing."""
    if not (asked.recipe and asked.altered):
        return False
    before, after = (describe_inputs(each, Target()) for each in (asked.recipe.request, asked.request))
    return bool(changed_inputs(before, after))


def _check_foreign(lock: Lock, root: Path) -> None:
    for package in lock.pypi:
        safety.check_inside(package.path, root, str(package.path))
    if (compiler := lock.stack.compiler) and compiler.is_sites_own:
        safety.check_inside(Path(str(compiler.root)), root, str(compiler.root))
    for name, _ in lock.variables:
        safety.check_variable(name, foreign=True)


def recipe_folder(asked: Asked, aim: Aim) -> Path | None:
    """Where the recipe's own lock for this target is, if that lock is of this very request."""
    if asked.recipe and aim.name and not _is_altered(asked):
        return asked.recipe.locks_folder / aim.name
    return None


def committed_stack(asked: Asked, aim: Aim) -> Stack | None:
    folder = recipe_folder(asked, aim)
    examined = folder and examine(folder, asked.request, aim.target, asked.root)
    return examined.lock.stack if examined and examined.lock and not examined.problems else None


def stack_of(lock: Lock) -> Stack:
    return with_evidence(lock.stack, lock.target, current_matrix())


def name_for(asked: Asked, stack: Stack) -> str:
    return asked.recipe.name if asked.recipe else default_name(stack, asked.request)


def name_within_reach(asked: Asked, resolution: Resolution, settings: Settings) -> str:
    """A default name tells the stack, which is another one where a framework's own index is out of reach."""
    assert resolution.stack
    name = name_for(asked, resolution.stack)
    if asked.recipe or not resolution.stack.builds_from("index") or has_lock(Path("locks", name)):
        return name
    with suppress(IndexOutOfReach):  # A fresh lock may still be found, which needs no index.
        return name_for(asked, within_reach(resolution, settings).stack or resolution.stack)
    return name


def default_folder(asked: Asked, aim: Aim, name: str) -> Path | None:
    """None if the lock would take the place of a recipe's own, which is for another request or target."""
    if not asked.recipe:
        return Path("locks", name)
    if _is_altered(asked):
        return None
    from envsmith.recipe.writer import target_name

    if aim.name is None and target_name(aim.target) in asked.recipe.targets:
        return None
    parent = Path("locks", asked.recipe.name) if asked.recipe.read_only else asked.recipe.locks_folder
    return parent / (aim.name or target_name(aim.target))


def _resolve_keeping_release(previous: Lock | None, request: Request, target: Target) -> Resolution:
    """Keeps the previous lock's releases while they are still asked for, and work."""
    before = meaning_of(previous.inputs) if previous else {}
    now = meaning_of(describe_inputs(request, target))
    asks_the_same = all(before.get(key) == now.get(key) for key in (*FRAMEWORKS, *_CHOOSE_THE_RELEASE))
    if previous and asks_the_same and not request.wheel:
        for pinned in _with_builds_of(previous.stack, request, target):
            with suppress(
                InputError
            ):  # Someone with a newer matrix may have locked a release that this lacks.
                if (kept := resolve_request(pinned, target)).stack:
                    return replace(kept, request=request)
    return resolve_request(request, target)


def _with_builds_of(stack: Stack, request: Request, target: Target) -> list[Request]:
    """The request for those very builds, then for their releases in whichever variant it admits."""
    whole, requests = with_guests(request, target, matrix_for(request)), []
    for exact in (True, False):
        releases = {}
        for build in (each for each in stack.builds if each.framework in whole.releases):
            asked, framework = whole.releases[build.framework], framework_named(build.framework)
            if build.framework in request.releases or accepts_release(asked, framework)(build.release):
                same_kind = exact and bool(build.cuda) == bool(target.gpus)
                variant = variant_of(asked, framework) or (same_kind and build.variant)
                releases[build.framework] = build.release + (f"+{variant}" if variant else "")
        requests.append(request.with_releases(releases))
    return list(dict.fromkeys(requests))


def _with_lock_warnings(resolution: Resolution, lock: Lock) -> tuple[Note, ...]:
    """The resolver warns that a pin must change. The lock says what it changed to, so its warning wins."""
    kept = (note for note in resolution.warnings if note.code != "pin-must-change")
    return (*kept, *lock.warnings, *arrival_warnings(lock))


@dataclass(frozen=True)
class Locker:
    settings: Settings
    progress: Progress
    upgrade: bool = False
    shared: Once[Lock] | None = None
    """Lets targets that come to the same solve share it."""
    pins: Lock | None = None
    """Another lock, whose pins a new one keeps where they fit, even on another release."""

    def obtain(self, examined: Examined, request: Request, target: Target, name: str) -> Locked:
        """The examined lock if it is fresh, and else a new one that keeps its pins. Nothing is written."""
        previous, settings = examined.lock, replace(self.settings, reuse_answers=not self.upgrade)
        resolution = _resolve_keeping_release(previous, request, target)
        if previous and not examined.problems:
            stack = with_evidence(previous.stack, target, current_matrix())
            if not resolution.stack or resolution.stack.releases != stack.releases:
                judged = judge_stack(stack, target, current_matrix())
                resolution = replace(
                    resolution, summary=judged.summary, warnings=judged.warnings, alternatives=()
                )
            warnings = _with_lock_warnings(resolution, previous)
            fresh = replace(resolution, verdict=previous.verdict, stack=stack, reasons=(), warnings=warnings)
            return Locked(resolution=fresh, lock=previous)
        if resolution.stack is None:
            return Locked(resolution=resolution)
        from envsmith.locks import project_needs
        from envsmith.solving.solve import solve_lock
        from envsmith.workflows.carried_pins import carried_over

        matrix = matrix_for(request)

        def solve(chosen: Resolution) -> Lock:
            solving = partial(solve_lock, name=name, matrix=matrix, settings=settings, progress=self.progress)
            start = carried_over(self.pins, chosen, solving) if self.pins else previous
            attempt = partial(solving, chosen, previous=start)
            lock = attempt(shared=self.shared)
            return attempt() if project_needs.forget_outdated(lock, settings) else lock

        with using_cache(settings.cache_dir, self.progress):
            resolution, lock = solve_with_arrivals(resolution, solve)
        if lock is None:
            return Locked(resolution=resolution)
        lock = replace(lock, projects=project_needs.declared_needs(lock))
        warnings = _with_lock_warnings(resolution, lock)
        changes = tuple(describe_changes(before, lock)) if (before := previous or self.pins) else ()
        return Locked(
            resolution=replace(resolution, warnings=warnings), lock=lock, solved=True, changes=changes
        )

    def lock_for(self, asked: Asked, aim: Aim) -> Locked:
        """The recipe's or the default folder's lock if it is fresh, else a new one. Nothing is written."""
        resolution = resolve_request(asked.request, aim.target)
        if resolution.stack is None:
            return Locked(resolution=resolution)
        name = name_within_reach(asked, resolution, self.settings)
        committed = recipe_folder(asked, aim)
        folder = committed or default_folder(asked, aim, name)
        root = asked.root if committed else None
        examined = examine(folder, asked.request, aim.target, root) if folder else NO_LOCK
        return self.obtain(examined, asked.request, aim.target, name)

    def lock_into(
        self, folder: Path, request: Request, target: Target, name: str, *, by_default: bool = False
    ) -> Locked:
        """Where the folder is only the default one, another request's lock is first copied beside it."""
        check_writable(folder)
        examined = examine(folder, request, target)
        start = NO_LOCK if self.upgrade else examined
        locked = replace(self.obtain(start, request, target, name), folder=folder)
        if locked.lock and locked.solved:
            if by_default:
                keep_other_lock(folder, locked.lock.inputs, self.progress)
            write_lock(locked.lock, folder)
            if examined.lock:
                locked = replace(locked, changes=tuple(describe_changes(examined.lock, locked.lock)))
        return locked
