"""Making a proposed change to an environment, its lock and its recipe: to all of them, or to none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.building import journal, transaction
from envsmith.building.amending import NeedsRebuild, check_amendable, stage
from envsmith.building.environment import OWN_FOLDER, Environment
from envsmith.building.kernelspec import IPYKERNEL, has_kernelspec, register_kernelspec, remove_kernelspecs
from envsmith.building.origin import Origin, write_origin
from envsmith.building.places import find_environment, is_writable
from envsmith.building.project_code import note_code
from envsmith.building.pypi_install import check_local_packages
from envsmith.building.verification import checks_would_notice, forget_verification
from envsmith.errors import InputError
from envsmith.hardware.detect.host import detect_host
from envsmith.hardware.target import options_for
from envsmith.locks.folder import write_lock
from envsmith.locks.lock import Lock
from envsmith.model import Finding, Json, Note
from envsmith.system.cache_lock import using_cache
from envsmith.system.progress import Progress
from envsmith.system.prose import listed
from envsmith.system.settings import Settings
from envsmith.workflows.arrivals import arrival_warnings
from envsmith.workflows.build import Built, Order, build_anew, holding, verify_built
from envsmith.workflows.changing.current import Current, Proposal
from envsmith.workflows.changing.difference import Difference, difference_of
from envsmith.workflows.changing.homes import Elsewhere, Homes
from envsmith.workflows.changing.relocking import Relocker
from envsmith.workflows.checking import FailedChecks, check_or_undo
from envsmith.workflows.host import check_host
from envsmith.workflows.specs import versions_in

_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Changed:
    environment: Environment
    lock: Lock
    changes: tuple[str, ...]
    changed: bool = False
    """False after a dry run, and if all was as asked already."""
    lock_folder: Path | None = None
    recipe: Path | None = None
    remarks: tuple[str, ...] = ()
    warnings: tuple[Note, ...] = ()
    findings: tuple[Finding, ...] = ()
    kernelspec: str | None = None

    def to_json(self) -> Json:
        folder = self.lock_folder or self.environment.prefix / OWN_FOLDER
        return {
            "environment": self.environment.to_json() | {"changed": self.changed, "kernel": self.kernelspec},
            "stack": self.lock.stack.to_json(),
            "changes": list(self.changes),
            "lock": {"folder": str(folder), "changes": list(self.changes)},
            "recipe": self.recipe and str(self.recipe),
            "remarks": list(self.remarks),
            "warnings": [note.to_json() for note in self.warnings],
            "findings": [finding.to_json() for finding in self.findings],
        }


@dataclass(frozen=True, kw_only=True)
class Changer:
    settings: Settings
    progress: Progress
    confirm: Callable[[str], bool]
    """Asked, with the reason, before a rebuild drops packages that were installed after the build."""
    command: str
    """For the environment's history."""
    lock_folder: Path | None = None
    check: bool = True
    dry_run: bool = False
    kernelspec: bool = False

    def change(self, prefix: Path, reference: str, propose: Callable[[Current], Proposal]) -> Changed:
        if not is_writable(prefix):
            hint = f"build your own copy with `envsmith create --lock {prefix / OWN_FOLDER} -n NAME`"
            raise InputError(f"you may not change {prefix}", hint=hint)
        # It is read while held, so that of two changes at once the second starts from the first.
        with using_cache(self.settings.cache_dir, self.progress), holding(prefix, self.progress):
            environment = find_environment(prefix, self.settings)
            old, homes = environment.lock, Homes(environment, self.lock_folder, self.settings)
            target = replace(old.target, glibc=homes.origin.glibc)
            target = replace(target, options=options_for(target))
            relocker = Relocker(old, homes.request, target, self.settings, self.progress)
            current = Current(environment, reference, relocker)
            with self.progress.step(f"Solving {environment.name}"):
                proposal = propose(current)
            difference, elsewhere = (
                difference_of(proposal, current),
                homes.after(proposal.request, proposal.lock),
            )
            changed = _announced(proposal, current, difference, elsewhere)
            is_new = difference.lines or difference.names or old.inputs != proposal.lock.inputs
            if self.dry_run:
                return _with_forecast(changed, difference, current)
            order = self._order(proposal, environment, homes.origin, elsewhere)
            if is_new or self.lock_folder:
                changed = self._carry_out(order, difference, current, changed)
        return self._finish(changed, order, old)

    def _finish(self, changed: Changed, order: Order, old: Lock) -> Changed:
        """The steps that never undo a change."""
        if ("pypi", IPYKERNEL) in versions_in(old).keys() - versions_in(order.lock).keys():
            remove_kernelspecs(order.prefix)
        # A kernelspec's title names the release, which may have moved.
        if self.kernelspec or (order.lock.stack != old.stack and has_kernelspec(order.prefix)):
            changed = replace(changed, kernelspec=register_kernelspec(changed.environment))
        if not changed.findings:
            return changed
        # The checks on the CPU were due, so those on the GPU are too.
        built = Built(environment=changed.environment, findings=changed.findings, changed=True)
        return replace(changed, findings=verify_built(built, order, detect_host(), self.progress).findings)

    def _order(
        self, proposal: Proposal, environment: Environment, origin: Origin, elsewhere: Elsewhere
    ) -> Order:
        origin = replace(
            origin,
            commands=(*(origin.commands or [""]), self.command),
            folder=proposal.request.folder,
            lock_folder=elsewhere.lock_folder or origin.lock_folder,
        )
        return Order(
            lock=proposal.lock,
            prefix=environment.prefix,
            name=environment.name,
            recipe=environment.recipe,
            commit=environment.commit,
            check=self.check,
            frameworks_apart=origin.frameworks_apart,
            origin=origin,
            files=elsewhere.files,
        )

    def _carry_out(self, order: Order, difference: Difference, current: Current, changed: Changed) -> Changed:
        try:
            try:
                check_amendable(current.lock, order.lock, difference.names)
                findings = self._amend(order, difference.names)
            except NeedsRebuild as reason:
                built = self._rebuild(order, str(reason), difference.strays, current)
                return replace(changed, environment=built.environment, changed=True, findings=built.findings)
        except FailedChecks as error:
            error.hint = _after_failed_checks(current, order.lock)
            raise
        if strays := listed(difference.strays):
            remark = f"The lock lacks what was installed after the build: {strays}."
            remark += (
                "" if current.stack_has_strays else f" `{current.command('add', '--installed')}` adopts it."
            )
            changed = replace(changed, remarks=(*changed.remarks, remark))
        return replace(changed, changed=True, findings=findings)

    def _amend(self, order: Order, names: frozenset[str]) -> tuple[Finding, ...]:
        prefix, layout, findings = order.prefix, order.layout, tuple[Finding, ...]()
        with transaction.amending(prefix) as work:
            swap = stage(order.lock, names, layout, work, self.settings, self.progress)
            matters = bool(names) and (swap.modules is None or checks_would_notice(prefix, swap.modules))
            journal.swap(prefix, work, swap.outgoing, swap.incoming)
            write_lock(order.lock, prefix / OWN_FOLDER)
            write_origin(prefix, order.origin or Origin())
            note_code(order.lock, layout)
            if matters:
                forget_verification(prefix)
            if matters and order.check:
                findings = check_or_undo(order.lock, layout, self.progress, apart=order.frameworks_apart)
            journal.rewrite(work, order.files)
            journal.complete(work)
        return findings

    def _rebuild(self, order: Order, reason: str, strays: tuple[str, ...], current: Current) -> Built:
        check_host(order.lock.stack, order.lock.target, detect_host(with_gpus=False))
        check_local_packages(order.lock)
        why = f"{order.name} must be built again, because {reason}"
        lost = f"{why}. That would undo what was installed after the build: {listed(strays)}"
        if strays and not self.confirm(lost):
            hint = f"keep that with `{current.command('add', '--installed')}` first, or add --yes to lose it"
            hint = "add --yes to go on without it" if current.stack_has_strays else hint
            raise InputError(lost, hint=hint, code="would-lose-packages")
        self.progress.say(f"{why}.")
        return build_anew(order, lambda *_: True, self.settings, self.progress, existed=True)


def _announced(proposal: Proposal, current: Current, difference: Difference, elsewhere: Elsewhere) -> Changed:
    old, new = current.lock, proposal.lock
    known = {*old.warnings, *arrival_warnings(old)}
    return Changed(
        environment=current.environment,
        lock=new,
        changes=difference.lines,
        lock_folder=elsewhere.lock_folder,
        recipe=elsewhere.recipe,
        remarks=(*proposal.remarks, *elsewhere.remarks),
        warnings=tuple(each for each in (*new.warnings, *arrival_warnings(new)) if each not in known),
    )


def _with_forecast(changed: Changed, difference: Difference, current: Current) -> Changed:
    try:
        check_amendable(current.lock, changed.lock, difference.names)
    except NeedsRebuild as reason:
        remark = f"It would be built again, because {reason}."
        if difference.strays:
            remark += f" That would undo what was installed after the build: {listed(difference.strays)}."
        return replace(changed, remarks=(*changed.remarks, remark))
    return changed


def _after_failed_checks(current: Current, lock: Lock) -> str:
    now = versions_in(lock)
    moved = [f"{key[1]} {old}" for key, old in current.versions.items() if now.get(key, old) != old]
    new = [name for _, name in sorted(now.keys() - current.versions.keys())]
    ways = [f"it still has {listed(moved)}"] if moved else []
    ways += [f"try an earlier version of {' or '.join(new[:_MOST_NAMED])}"] if new else []
    return "; ".join(["the environment is as it was", *ways, "--no-verify makes the change all the same"])
