"""Making a proposed change to an environment, its lock and its recipe: to all of them, or to none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from envsmith.building import journal, transaction
from envsmith.building.amending import NeedsRebuild, check_amendable, stage
from envsmith.building.environment import OWN_FOLDER, Environment
from envsmith.building.installed import not_from_conda
from envsmith.building.kernelspec import has_kernelspec, register_kernelspec
from envsmith.building.origin import origin_path
from envsmith.building.places import find_environment, is_writable
from envsmith.building.project_code import changed_projects, note_code
from envsmith.building.pypi_install import check_local_packages
from envsmith.building.verification import checks_would_notice, forget_verification
from envsmith.errors import InputError
from envsmith.hardware.detect.host import detect_host
from envsmith.hardware.target import options_for
from envsmith.locks.folder import write_lock
from envsmith.locks.lock import Lock, PypiPackage, describe_changes
from envsmith.model import Finding, Json, Note
from envsmith.system.cache_lock import using_cache
from envsmith.system.progress import Progress
from envsmith.system.prose import listed
from envsmith.system.settings import Settings
from envsmith.workflows.arrivals import arrival_warnings
from envsmith.workflows.build import Built, Order, build_anew, holding, verify_built
from envsmith.workflows.changing.current import Current, Proposal
from envsmith.workflows.changing.homes import Homes
from envsmith.workflows.changing.relocking import Relocker
from envsmith.workflows.changing.specs import Key, versions_in
from envsmith.workflows.checking import FailedChecks, check_or_undo
from envsmith.workflows.host import check_host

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
            try:
                changed, order = self._carry_out(proposal, current, homes)
            except FailedChecks as error:
                error.hint = _after_failed_checks(current, proposal.lock)
                raise
        # An environment's kernelspec names its release, which may have moved.
        if not self.dry_run and (
            self.kernelspec or (changed.lock.stack != old.stack and has_kernelspec(prefix))
        ):
            changed = replace(changed, kernelspec=register_kernelspec(changed.environment))
        if order is None:
            return changed
        built = Built(environment=changed.environment, findings=changed.findings, changed=True)
        return replace(changed, findings=verify_built(built, order, detect_host(), self.progress).findings)

    def _carry_out(self, proposal: Proposal, current: Current, homes: Homes) -> tuple[Changed, Order | None]:
        """Returns an order if the environment's checks were run, and so are due on the GPU too."""
        environment, old, lock = current.environment, current.lock, proposal.lock
        repairs = _repairs(proposal, current)
        elsewhere = homes.after(proposal.request, lock)
        left = [
            f"{each.spec.name} {each.version}"
            for each in current.strays
            if not _is_met(each.spec.key, proposal, current)
        ]
        remarks = [*proposal.remarks, *elsewhere.remarks]
        known = {*old.warnings, *arrival_warnings(old)}
        changed = Changed(
            environment=environment,
            lock=lock,
            changes=(*describe_changes(old, lock), *repairs.values()),
            lock_folder=elsewhere.lock_folder,
            recipe=elsewhere.recipe,
            remarks=tuple(remarks),
            warnings=tuple(each for each in (*lock.warnings, *arrival_warnings(lock)) if each not in known),
        )
        names = {
            each.name for each in {*map(_as_file, old.pypi)} ^ {*map(_as_file, lock.pypi)}
        } | repairs.keys()
        is_new = names or changed.changes or old.inputs != lock.inputs or self.lock_folder
        if self.dry_run or not is_new:
            return changed, None
        origin = replace(
            homes.origin,
            commands=(*(homes.origin.commands or [""]), self.command),
            folder=proposal.request.folder,
            lock_folder=elsewhere.lock_folder or homes.origin.lock_folder,
        )
        order = Order(
            lock=lock,
            prefix=environment.prefix,
            name=environment.name,
            recipe=environment.recipe,
            commit=environment.commit,
            check=self.check,
            frameworks_apart=origin.frameworks_apart,
            files=elsewhere.files | {origin_path(environment.prefix): origin.encoded()},
        )
        check_local_packages(replace(lock, pypi=tuple(each for each in lock.pypi if each.name in names)))
        try:
            check_amendable(old, lock, names)
            findings = self._amend(order, names)
        except NeedsRebuild as reason:
            built = self._rebuild(order, str(reason), left, current)
            return replace(
                changed, environment=built.environment, changed=True, findings=built.findings
            ), order
        if left:
            adopt = current.command("add", "--installed")
            remarks.append(
                f"The lock lacks {listed(left)}, installed after the build. `{adopt}` adopts that."
            )
        changed = replace(changed, changed=True, findings=findings or (), remarks=tuple(remarks))
        return changed, None if findings is None else order

    def _amend(self, order: Order, names: set[str]) -> tuple[Finding, ...] | None:
        """None if no check was run."""
        prefix, layout, findings = order.prefix, order.layout, None
        with transaction.amending(prefix) as work:
            swap = stage(order.lock, names, layout, work, self.settings, self.progress)
            matters = bool(names) and (swap.modules is None or checks_would_notice(prefix, swap.modules))
            journal.swap(prefix, work, swap.outgoing, swap.incoming)
            write_lock(order.lock, prefix / OWN_FOLDER)
            note_code(order.lock, layout)
            if matters:
                forget_verification(prefix)
            if matters and order.check:
                findings = check_or_undo(order.lock, layout, self.progress, apart=order.frameworks_apart)
            journal.rewrite(work, order.files)
            journal.complete(work)
        return findings

    def _rebuild(self, order: Order, reason: str, strays: list[str], current: Current) -> Built:
        check_host(order.lock.stack, order.lock.target, detect_host(with_gpus=False))
        check_local_packages(order.lock)
        why = f"{order.name} must be built again, because {reason}"
        lost = f"{why}. That would undo what was installed after the build: {listed(strays or [''])}"
        if strays and not self.confirm(lost):
            hint = f"keep that with `{current.command('add', '--installed')}` first, or add --yes to lose it"
            raise InputError(lost, hint=hint, code="would-lose-packages")
        self.progress.say(f"{why}.")
        return build_anew(order, lambda *_: True, self.settings, self.progress, existed=True)


def _after_failed_checks(current: Current, lock: Lock) -> str:
    now = versions_in(lock)
    moved = [f"{key[1]} {old}" for key, old in current.versions.items() if now.get(key, old) != old]
    new = [name for _, name in sorted(now.keys() - current.versions.keys())]
    ways = [f"it still has {listed(moved)}"] if moved else []
    ways += [f"try an earlier version of {' or '.join(new[:_MOST_NAMED])}"] if new else []
    return "; ".join(["the environment is as it was", *ways, "--no-verify makes the change all the same"])


def _as_file(package: PypiPackage) -> PypiPackage:
    """Another mirror has the same file at another address."""
    return replace(package, url="") if package.from_index else package


def _is_met(key: Key, proposal: Proposal, current: Current) -> bool:
    """Whether this change takes care of a package that was installed after the build."""
    return versions_in(proposal.lock).get(key) != current.versions.get(key) or key[1] in proposal.restored


def _repairs(proposal: Proposal, current: Current) -> dict[str, str]:
    """The packages that are installed again although their pins stay, each with a line that says so."""
    layout, kept = current.environment.layout, {each.name for each in proposal.lock.pypi}
    repairs = {name: f"~ {name}: its code has changed" for name in changed_projects(current.lock, layout)}
    present = {str(canonicalize_name(each.name)): each.version for each in not_from_conda(layout)}
    strays = {each.spec.name for each in current.strays if each.spec.registry == "pypi"}
    for package in proposal.lock.pypi:
        name, is_pinned_so = package.name, current.versions.get(("pypi", package.name)) == package.version
        if name in proposal.restored and is_pinned_so and (name in strays or name not in present):
            repairs[name] = f"~ {name} {present.get(name, '(missing)')} -> {package.version}, as locked"
    return {name: line for name, line in repairs.items() if name in kept}
