"""Resolve, lock, build and verify, or build a lock that exists."""

from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.building import kernelspec, transaction
from envsmith.building.environment import OWN_FOLDER
from envsmith.building.places import absolute_prefix, is_writable, prefix_for
from envsmith.errors import InputError
from envsmith.hardware.detect.host import Host, detect_host
from envsmith.locks.folder import check_writable, has_lock, read_lock_and_edits, write_lock
from envsmith.locks.inputs import describe_inputs
from envsmith.locks.lock import Lock
from envsmith.locks.pack_file import Pack
from envsmith.model import Json, Note, Request, Resolution
from envsmith.resolver.resolve import judge_stack
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.workflows import locks, other_locks
from envsmith.workflows.asking import Aim, Asked
from envsmith.workflows.build import Built, Confirm, Order, build_order, check_prefix
from envsmith.workflows.host import as_seen_here, check_host
from envsmith.workflows.resolving import current_matrix, resolve_request


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where and how to build."""

    name: str | None = None
    prefix: Path | None = None
    lock_folder: Path | None = None
    kernel: bool = False
    check: bool = True


@dataclass(frozen=True, kw_only=True)
class Created:
    resolution: Resolution
    built: Built | None = None
    """None if no stack runs on the target."""
    lock_folder: Path | None = None
    kernel: str | None = None

    def to_json(self) -> Json:
        described = self.resolution.to_json()
        if self.built:
            environment = self.built.environment.to_json() | {
                "changed": self.built.changed,
                "kernel": self.kernel,
            }
            described["environment"] = environment
            described["lock"] = {
                "folder": str(self.lock_folder or self.built.environment.prefix / OWN_FOLDER)
            }
            described["findings"] = [finding.to_json() for finding in self.built.findings]
        return described


class Creator:
    def __init__(
        self, placement: Placement, confirm: Confirm, settings: Settings, progress: Progress
    ) -> None:
        if placement.name and placement.prefix:
            raise InputError("--name and --prefix both say where to build", hint="give one of them")
        self._placement, self._confirm, self._settings, self._progress = (
            placement,
            confirm,
            settings,
            progress,
        )

    def from_request(self, asked: Asked, aim: Aim) -> Created:
        committed, altered = locks.recipe_folder(replace(asked, altered=False), aim), asked
        if self._placement.kernel and not any(
            spec.startswith(kernelspec.REQUIREMENT) for spec in asked.request.pip
        ):
            request = replace(asked.request, pip=(*asked.request.pip, kernelspec.REQUIREMENT))
            altered = replace(asked, request=request, altered=True)
        request, target = altered.request, aim.target
        stack = locks.committed_stack(altered, aim)
        if stack is None:
            resolution = resolve_request(asked.request, target)
            if resolution.stack is None:
                return Created(resolution=resolution)
            stack = resolution.stack
        host = detect_host()
        check_host(stack, target, host)
        name = self._placement.name or locks.name_for(asked, stack)
        prefix = self._prefix(name)
        folder = self._lock_folder(altered, aim, name)
        by_default = folder != committed and not self._placement.lock_folder
        first_choice = folder
        if folder and by_default:
            folder = other_locks.folder_for(describe_inputs(request, target), folder, prefix / OWN_FOLDER)
        places = [(committed, asked.root), (folder, None), (prefix / OWN_FOLDER, None), (first_choice, None)]
        found = [
            (place, locks.examine(place, request, target, inside))
            for place, inside in dict.fromkeys(places)
            if place and has_lock(place)
        ]
        # A fresh lock, or else the first whose pins can be kept.
        nothing = (None, locks.NO_LOCK)
        source, examined = min(
            [*found, nothing], key=lambda each: (bool(each[1].problems), each[1].lock is None)
        )
        replaced = (None if altered.altered else committed, self._placement.lock_folder)
        for place, each in found:
            if place in replaced and each.problems:
                self._progress.say(f"The lock in {place} is stale: {'; '.join(each.problems)}.")
        if not examined.problems and source != prefix / OWN_FOLDER:
            self._progress.say(
                f"Using the {'committed ' * (source == committed)}lock in {source}, which is fresh."
            )
        lock_name = asked.recipe.name if asked.recipe else name
        locked = locks.obtain(examined, request, target, lock_name, self._settings, self._progress)
        if locked.lock is None:
            return Created(resolution=locked.resolution)
        recipe, commit = (asked.recipe.name, asked.recipe.commit) if asked.recipe else (None, None)
        if asked.recipe and asked.recipe.repository:
            recipe = f"{asked.recipe.repository}/{recipe}"
        order = Order(
            lock=locked.lock, prefix=prefix, name=self._name(name, prefix), recipe=recipe, commit=commit
        )
        created = self._build(order, locked.resolution, host, for_here=bool(aim.name))
        if source == committed and not locked.solved and not self._placement.lock_folder:
            return replace(created, lock_folder=source)
        if folder != first_choice:
            self._progress.say(f"{first_choice} holds another request's lock, which was left as it is.")
        if folder and (locked.solved or source != folder):
            if by_default:
                other_locks.keep_other_lock(folder, locked.lock.inputs, self._progress)
            write_lock(locked.lock, folder)
        return replace(created, lock_folder=folder)

    def from_folder(self, folder: Path) -> Created:
        folder = folder.parent if folder.is_file() else folder
        lock, edits = read_lock_and_edits(folder)
        message = f"In {folder}, {' and '.join(edits)}. What conda-lock.yml lists is built."
        created = self.from_lock(lock, (Note(code="lock-edited", message=message),) * bool(edits))
        return replace(created, lock_folder=folder)

    def from_pack(self, path: Path) -> Created:
        pack = Pack(path)
        check_host(pack.lock.stack, pack.lock.target, detect_host(with_gpus=False))
        pack.check_hashes(self._progress)
        return self.from_lock(pack.lock, pack=pack)

    def from_lock(self, lock: Lock, warnings: tuple[Note, ...] = (), pack: Pack | None = None) -> Created:
        host = detect_host()
        check_host(lock.stack, lock.target, host)
        if self._placement.kernel and kernelspec.REQUIREMENT not in {
            name.removesuffix(" (conda)") for name in lock.versions()
        }:
            hint = f"lock again with --pip {kernelspec.REQUIREMENT}"
            raise InputError(
                f"a Jupyter kernel needs {kernelspec.REQUIREMENT}, which the lock lacks", hint=hint
            )
        # What was stored must still build, so what the matrix now holds against it is only said.
        judged = judge_stack(lock.stack, lock.target, current_matrix())
        reasons = judged.reasons
        resolution = Resolution(
            verdict=lock.verdict,
            summary=f"The lock is {lock.describe()}{', which the matrix now refuses' * bool(reasons)}.",
            request=Request(tensorflow=lock.stack.build.release),
            target=lock.target,
            stack=judged.stack,
            warnings=(*warnings, *lock.warnings, *judged.warnings, *reasons),
        )
        name = self._placement.name or lock.name
        prefix = self._prefix(name)
        return self._build(
            Order(lock=lock, prefix=prefix, name=self._name(name, prefix), pack=pack),
            resolution,
            host,
            for_here=True,
        )

    def _prefix(self, name: str) -> Path:
        given = self._placement.prefix
        prefix = absolute_prefix(given) if given else prefix_for(name, self._settings)
        transaction.recover(prefix)
        transaction.check_free(prefix)
        if not prefix.exists():
            check_prefix(prefix)
        return prefix

    def _name(self, name: str, prefix: Path) -> str:
        return prefix.name if self._placement.prefix else name

    def _lock_folder(self, asked: Asked, aim: Aim, name: str) -> Path | None:
        """The environment keeps a copy of its lock, so a default place that cannot be written is skipped."""
        if folder := self._placement.lock_folder:
            check_writable(folder)
            return folder
        folder = locks.default_folder(asked, aim, name)
        if folder is None or not is_writable(folder.absolute()):
            return None
        check_writable(folder)
        return folder

    def _build(self, order: Order, resolution: Resolution, host: Host, *, for_here: bool) -> Created:
        resolution = as_seen_here(resolution, order.lock, host, for_here=for_here)
        self._progress.announce(resolution)
        built = build_order(
            order,
            host=host,
            confirm=self._confirm,
            settings=self._settings,
            progress=self._progress,
            check=self._placement.check,
        )
        name = kernelspec.register_kernel(built.environment) if self._placement.kernel else None
        return Created(resolution=resolution, built=built, kernel=name)
