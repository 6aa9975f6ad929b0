"""Resolve, lock, build and verify, or build a lock that exists."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.building import transaction
from envsmith.building.environment import OWN_FOLDER, Environment, read_environment
from envsmith.building.kernelspec import IPYKERNEL, register_kernelspec
from envsmith.building.places import absolute_prefix, prefix_for
from envsmith.errors import InputError, NotInstalled
from envsmith.hardware.detect.host import Host, detect_host
from envsmith.locks.folder import read_lock_and_edits
from envsmith.locks.lock import Lock
from envsmith.locks.pack_file import Pack
from envsmith.model import Code, Json, Note, Request, Resolution, Stack
from envsmith.resolver.resolve import judge_stack
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.workflows import locks
from envsmith.workflows.arrivals import arrival_warnings, objections_to
from envsmith.workflows.asking import Aim, Asked
from envsmith.workflows.build import Built, Confirm, Order, build_order, check_prefix, verify_built
from envsmith.workflows.host import as_seen_here, check_host
from envsmith.workflows.lock_choice import LockChoice
from envsmith.workflows.origins import kept_origin, note_request, note_source
from envsmith.workflows.resolving import current_matrix, resolve_request
from envsmith.workflows.unbuilt import lock_without_source


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where and how to build."""

    name: str | None = None
    prefix: Path | None = None
    lock_folder: Path | None = None
    kernelspec: bool = False
    check: bool = True

    @property
    def words(self) -> list[str]:
        """The options that say where."""
        return ["-n", self.name] if self.name else ["-p", str(self.prefix)] if self.prefix else []


@dataclass(frozen=True, kw_only=True)
class Created:
    resolution: Resolution
    built: Built | None = None
    """None if no stack runs on the target."""
    lock_folder: Path | None = None
    kernelspec: str | None = None

    def to_json(self) -> Json:
        described = self.resolution.to_json()
        if self.built:
            environment, changed = self.built.environment, self.built.changed
            described["environment"] = environment.to_json() | {"changed": changed, "kernel": self.kernelspec}
            described["lock"] = {"folder": str(self.lock_folder or environment.prefix / OWN_FOLDER)}
            described["findings"] = [finding.to_json() for finding in self.built.findings]
        return described


@dataclass(frozen=True)
class Creator:
    placement: Placement
    confirm: Confirm
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        if self.placement.name and self.placement.prefix:
            raise InputError("--name and --prefix both say where to build", hint="give one of them")

    def from_request(self, asked: Asked, aim: Aim) -> Created:
        # Request and target.
        wanted = _with_ipykernel(asked) if self.placement.kernelspec else asked
        request, target, recipe = wanted.request, aim.target, asked.recipe

        # Resolve, unless the recipe's committed lock is fresh and so has the answer.
        stack, name = locks.committed_stack(wanted, aim), self.placement.name
        if stack is None:
            resolution = resolve_request(asked.request, target)
            if resolution.stack is None:
                return Created(resolution=resolution)
            stack, name = resolution.stack, name or locks.name_within_reach(asked, resolution, self.settings)
        host = detect_host()
        check_host(stack, target, host)
        name = name or locks.name_for(asked, stack)
        prefix = self._free_prefix(name, stack)

        # Lock.
        choice = LockChoice(wanted, aim, name, prefix, self.placement.lock_folder)
        previous, lock_name = choice.find(self.progress), recipe.name if recipe else name
        locker = locks.Locker(self.settings, self.progress)
        locked = locker.obtain(previous, request, target, lock_name)
        if locked.lock is None:
            return Created(resolution=locked.resolution)

        # Build and verify. Only a lock that built is stored.
        code = (request.leeway and request.leeway.code) or Code()
        while True:
            assert locked.lock
            order = Order(
                lock=locked.lock,
                prefix=prefix,
                name=name,
                recipe="/".join(filter(None, (recipe.repository, recipe.name))) if recipe else None,
                commit=recipe.commit if recipe else None,
                imports=code.imports,
                frameworks_apart=code.frameworks_apart,
            )
            try:
                created = self._build_and_verify(order, locked.resolution, host, for_here=bool(aim.name))
            except NotInstalled as error:
                if recipe:
                    raise  # A team's lock must not change with the machine that builds it.
                locked, request = lock_without_source(error, locked.lock, request, target, locker)
            else:
                folder = choice.store(order.lock, self.progress, solved=locked.solved)
                is_users = self.placement.lock_folder or not (recipe and recipe.read_only)
                assert created.built
                note_request(
                    created.built, wanted, target, self.placement.words, folder if is_users else None
                )
                return replace(created, lock_folder=folder)

    def of_another_stack(self, asked: Asked, aim: Aim) -> Environment | None:
        """The environment that was named, if this request would change its stack or cannot be met."""
        name, given = self.placement.name, self.placement.prefix
        with suppress(InputError):
            prefix = absolute_prefix(given) if given else name and prefix_for(name, self.settings)
            if prefix and (old := read_environment(prefix)):
                stack = resolve_request(asked.request, aim.target, alternatives=False).stack
                # A lock keeps its release while the same is asked for, even if "latest" has moved on.
                wishes = {**asked.request.releases, "python": asked.request.python}
                asked_the_same = all(old.lock.inputs.get(key) == text for key, text in wishes.items())
                same = asked_the_same or (stack and stack.describe() == old.lock.stack.describe())
                return None if same else old
        return None

    def from_folder(self, folder: Path) -> Created:
        folder = folder.parent if folder.is_file() else folder
        lock, edits = read_lock_and_edits(folder)
        message = f"In {folder}, {' and '.join(edits)}. What conda-lock.yml lists is built."
        created = self.from_lock(lock, (Note(code="lock-edited", message=message),) if edits else ())
        note_source(created.built, ["--lock", str(folder), *self.placement.words])
        return replace(created, lock_folder=folder)

    def from_pack(self, path: Path) -> Created:
        pack = Pack(path)
        check_host(pack.lock.stack, pack.lock.target, detect_host(with_gpus=False))
        pack.check_hashes(self.progress)
        created = self.from_lock(pack.lock, pack=pack)
        note_source(created.built, ["--pack", str(path), *self.placement.words])
        return created

    def from_lock(self, lock: Lock, warnings: tuple[Note, ...] = (), pack: Pack | None = None) -> Created:
        host = detect_host()
        check_host(lock.stack, lock.target, host)
        if self.placement.kernelspec and all(each.name != IPYKERNEL for each in lock.conda + lock.pypi):
            hint = f"lock again with --pip {IPYKERNEL}"
            raise InputError(f"a Jupyter kernel needs {IPYKERNEL}, which the lock lacks", hint=hint)
        resolution = _resolution_of(lock, warnings)
        name = self.placement.name or lock.name
        order = Order(lock=lock, prefix=self._free_prefix(name, lock.stack), name=name, pack=pack)
        order = replace(order, origin=kept_origin(order))
        return self._build_and_verify(order, resolution, host, for_here=True)

    def _free_prefix(self, name: str, stack: Stack) -> Path:
        """Checked early, so that nobody waits for a solve only to hear that the prefix is taken."""
        given = self.placement.prefix
        prefix = absolute_prefix(given) if given else prefix_for(name, self.settings)
        transaction.recover(prefix)
        transaction.check_free(prefix)
        if not prefix.exists():
            check_prefix(prefix, stack)
        return prefix

    def _build_and_verify(self, order: Order, resolution: Resolution, host: Host, for_here: bool) -> Created:
        name = order.prefix.name if self.placement.prefix else order.name
        order = replace(order, name=name, check=self.placement.check)
        resolution = as_seen_here(resolution, order.lock, host, for_here=for_here)
        self.progress.announce(resolution)
        check_host(order.lock.stack, order.lock.target, host)
        built = build_order(order, self.confirm, self.settings, self.progress)
        built = verify_built(built, order, host, self.progress)
        kernelspec = register_kernelspec(built.environment) if self.placement.kernelspec else None
        return Created(resolution=resolution, built=built, kernelspec=kernelspec)


def _with_ipykernel(asked: Asked) -> Asked:
    if any(spec.startswith(IPYKERNEL) for spec in asked.request.pip):
        return asked
    return replace(asked, request=replace(asked.request, pip=(*asked.request.pip, IPYKERNEL)), altered=True)


def _resolution_of(lock: Lock, warnings: tuple[Note, ...]) -> Resolution:
    """A stored lock must still build, so the matrix's reasons to refuse it today become warnings."""
    judged, reasons = judge_stack(lock.stack, lock.target, current_matrix()), objections_to(lock, lock.target)
    return Resolution(
        verdict=lock.verdict,
        summary=f"The lock is {lock.describe()}{', which the matrix now refuses' if reasons else ''}.",
        request=Request.naming(lock.stack.releases),
        target=lock.target,
        stack=judged.stack,
        warnings=(*warnings, *lock.warnings, *judged.warnings, *arrival_warnings(lock), *reasons),
    )
