"""Building a lock into an environment, checking it, and removing it."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from envsmith.building import known_prefixes, transaction
from envsmith.building.activation import write_activation
from envsmith.building.carrying import SetAside
from envsmith.building.drift import find_drift
from envsmith.building.environment import (
    OWN_FOLDER,
    Environment,
    read_environment,
    verified_mark,
    write_record,
)
from envsmith.building.install import install
from envsmith.building.inventory import Inventory, eggs_in, note_written, site_packages_in
from envsmith.building.journal import Rewrite
from envsmith.building.kernelspec import remove_kernelspecs
from envsmith.building.layout import Layout
from envsmith.building.link_scripts import skipped_scripts
from envsmith.building.origin import Origin, write_origin
from envsmith.building.places import is_writable, longest_prefix, nearest_existing
from envsmith.building.project_code import changed_projects, note_code
from envsmith.building.pypi_install import check_local_packages
from envsmith.building.python_setup import check_prefix_suits
from envsmith.building.space import check_space
from envsmith.building.underway import Underway
from envsmith.building.verification import note_verification
from envsmith.building.wiring import add_late_links, wiring_of
from envsmith.errors import InputError
from envsmith.hardware.detect.host import Host
from envsmith.locks.folder import write_lock
from envsmith.locks.lock import Lock, describe_changes
from envsmith.locks.pack_file import Pack
from envsmith.model import Finding, Stack, Use
from envsmith.system.cache_lock import using_cache
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.verifying.built import shadow_warnings, subjects_of
from envsmith.verifying.imports import check_imports
from envsmith.workflows.checking import check_cpu, check_gpus, check_or_undo, errors_among

Confirm = Callable[[Environment, list[str]], bool]
"""Asked, with the changes, before an environment is replaced."""
_MOST_NAMED = 20
_OF_RUNNING = ("trains", "gpu-computes")


@dataclass(frozen=True, kw_only=True)
class Order:
    """A lock, where to build it, and where it came from."""

    lock: Lock
    prefix: Path
    name: str
    recipe: str | None = None
    commit: str | None = None
    pack: Pack | None = None
    check: bool = True
    imports: tuple[Use, ...] = ()
    """Those of the project that it is for."""
    frameworks_apart: bool = False
    """No file of that project imports two frameworks, so they need not work in one process."""
    origin: Origin | None = None
    files: Mapping[Path, Rewrite] = field(default_factory=dict)
    """Outside the prefix. They are written only if the build succeeds."""

    @property
    def layout(self) -> Layout:
        return Layout(self.prefix, self.lock.target.platform, self.lock.stack.python)


@dataclass(frozen=True, kw_only=True)
class Built:
    environment: Environment
    findings: tuple[Finding, ...]
    changed: bool
    """False if the environment was already as asked."""


def build_order(order: Order, confirm: Confirm, settings: Settings, progress: Progress) -> Built:
    """Reuses an environment that is already as ordered. A new one that fails on the CPU is undone."""
    prefix = order.prefix
    transaction.recover(prefix)
    transaction.check_free(prefix)
    built = None if transaction.is_changing(prefix) else _already_built(order)
    if built is None:
        if not order.pack:
            check_local_packages(order.lock)
        check_prefix(prefix, order.lock.stack)
        check_prefix_suits(order.layout)
        existed = prefix.exists()
        with using_cache(settings.cache_dir, progress), holding(prefix, progress):
            # Another envsmith may have built it while this one waited.
            built = _already_built(order) or build_anew(order, confirm, settings, progress, existed=existed)
            known_prefixes.remember("built", prefix)  # Before `cache clean` can ask what is needed.
    known_prefixes.remember("built", prefix)
    known_prefixes.forget("left", prefix)
    return built if built.changed else _bring_up_to_date(built.environment, order, progress)


def verify_built(built: Built, order: Order, host: Host, progress: Progress) -> Built:
    """Adds the findings that never undo a build: those of this machine's GPUs, and warnings."""
    lock, layout, findings = order.lock, built.environment.layout, built.findings
    if errors_among(findings):
        note_verification(order.prefix, findings)
        return built
    # Also when nothing was built, or repeating a command whose GPU check failed would make it pass.
    if order.check and not any(finding.code == "check-remaining" for finding in findings):
        findings += tuple(check_gpus(lock, layout, host, progress))
    if order.check and order.imports:
        with progress.step("Checking the project's imports"):
            findings += tuple(check_imports(subjects_of(lock, layout)[0], order.imports))
    if order.check and any(each.code in _OF_RUNNING or each.severity == "error" for each in findings):
        note_verification(order.prefix, findings)
    warnings = (*skipped_scripts(order.prefix), *shadow_warnings(lock, layout))
    return replace(built, findings=findings + warnings)


def check_prefix(prefix: Path, stack: Stack) -> None:
    hint = "choose another with --prefix"
    if any(sign in str(prefix)[len(prefix.drive) :] for sign in ":;\n"):
        raise InputError(f"{str(prefix)!r} cannot go on PATH, as it holds a separator", hint=hint)
    if re.search("[\ud800-\udfff]", str(prefix)):  # How Python holds bytes that it could not decode.
        hint = f"use a UTF-8 locale (LC_ALL=C.UTF-8), or {hint}"
        raise InputError(f"{prefix} is not UTF-8 text here", hint=hint)
    if stack.compiler:
        from envsmith.building.compiling.toolkit import check_prefix_suits_gcc

        check_prefix_suits_gcc(prefix)
    for build in stack.builds:
        longest_path = wiring_of(build.framework).longest_path
        if len(str(prefix)) > (limit := longest_prefix(longest_path)):
            raise InputError(
                f"{prefix} is too long: Windows limits paths to 260 characters, "
                f"and {build.title}'s take over {longest_path}",
                hint=f"choose one of at most {limit} characters with --prefix, or have LongPathsEnabled set",
                code="path-too-long",
            )
    if not is_writable(prefix):
        message = f"cannot build in {prefix}: {nearest_existing(prefix)} is not a writable folder"
        raise InputError(message, hint=hint)


def remove_environment(environment: Environment, progress: Progress) -> list[str]:
    """Returns the user's files, which stay in the prefix."""
    prefix = environment.prefix
    if not is_writable(prefix):
        raise InputError(f"you may not change {prefix}", hint="ask its owner to remove it")
    with holding(prefix, progress, keep=False):
        current = read_environment(prefix)
        kept = transaction.delete(current) if current else []
    remove_kernelspecs(prefix)
    known_prefixes.forget("built", prefix)
    return kept


def holding(prefix: Path, progress: Progress, *, keep: bool = True) -> AbstractContextManager[None]:
    waiting = f"Waiting for another envsmith in {prefix}"
    return transaction.holding(prefix, lambda: progress.say(waiting), keep=keep)


def _bring_up_to_date(environment: Environment, order: Order, progress: Progress) -> Built:
    """Adds the links that an earlier envsmith did not make, and runs the checks if they never passed."""
    prefix = environment.prefix
    added = is_writable(prefix) and add_late_links(environment.lock, environment.layout)
    if added:
        verified_mark(prefix).unlink(missing_ok=True)
        progress.say(f"Added the links that NVIDIA's libraries lacked in {prefix}.")
    if environment.lock.inputs != order.lock.inputs and is_writable(prefix):
        # Another request has come to the same packages, and `add` starts from the stored one.
        write_lock(order.lock, prefix / OWN_FOLDER)
    needs_check = order.check and not verified_mark(prefix).exists()
    findings = (
        check_cpu(order.lock, environment.layout, progress, apart=order.frameworks_apart)
        if needs_check
        else ()
    )
    return Built(environment=environment, findings=findings, changed=bool(added))


def _differences(old: Environment, lock: Lock) -> list[str]:
    try:
        if old.lock.same_environment(lock):
            return [f"! {change}" for change in find_drift(old).changed]
        return describe_changes(old.lock, lock) or ["~ the same versions, from other files"]
    except InputError as error:
        return [f"! {error.message}"]


def _new_code(old: Environment, order: Order) -> list[str]:
    """The local projects whose code is not what was installed, in an environment of the same lock."""
    if order.pack:
        return [name for name, built in order.lock.projects.items() if old.lock.projects.get(name) != built]
    return changed_projects(order.lock, old.layout)


def _already_built(order: Order) -> Built | None:
    old = read_environment(order.prefix)
    if old and not _differences(old, order.lock) and not _new_code(old, order):
        return Built(environment=old, findings=(), changed=False)
    return None


def build_anew(
    order: Order, confirm: Confirm, settings: Settings, progress: Progress, existed: bool
) -> Built:
    prefix, underway = order.prefix, Underway(order.lock, settings.cache_dir)
    transaction.check_free(prefix)
    old = read_environment(prefix)
    inventory = _agree_to_replace(old, order, confirm, progress) if old else None
    check_space(order.lock, prefix, settings)
    set_aside: SetAside = []
    with transaction.rebuilding(prefix, inventory, underway, set_aside, existed=existed) as made:
        findings = _install_and_check(order, settings, progress)
        if order.origin:
            write_origin(prefix, order.origin)
        transaction.write_with_build(prefix, order.files)
        environment = _record(order, made())
    for taken, spare in set_aside:
        message = f"The new build has its own {taken.relative_to(prefix)}, so yours is now {spare}."
        findings += (Finding(code="file-set-aside", severity="warning", message=message),)
    return Built(environment=environment, findings=findings, changed=True)


def _agree_to_replace(old: Environment, order: Order, confirm: Confirm, progress: Progress) -> Inventory:
    changes = _differences(old, order.lock)
    code = [] if changes else [f"~ {name}: its code has changed" for name in _new_code(old, order)]
    site = site_packages_in(old.prefix)
    try:
        changes += [f"- {added} (installed later)" for added in find_drift(old).added]
    except InputError:
        changes.append("- whatever was installed later")
    changes += [f"- {egg.name} (installed later)" for egg in (eggs_in(site) if site else ())]
    inventory = transaction.inventory_of(old.prefix)
    kept = [f"= {path} (you changed it; kept, as {path}.kept if it is replaced)" for path in inventory.edited]
    kept += [f"= {path} (yours; kept)" for path in sorted(inventory.added)[:_MOST_NAMED]]
    if len(inventory.added) > _MOST_NAMED:
        kept.append(f"= {len(inventory.added) - _MOST_NAMED} more files of yours")
    if not changes:
        # Only a local project's code is new, so nothing is lost and nobody is asked.
        progress.say("\n  ".join([f"Building {old.prefix} again:", *code, *kept]))
    elif not confirm(old, [*code, *changes, *kept]):
        raise InputError(
            f"{order.prefix} holds another environment, which was left as it is",
            hint="add --yes to replace it, or choose another with --name or --prefix",
            code="environment-exists",
        )
    return inventory


def _install_and_check(order: Order, settings: Settings, progress: Progress) -> tuple[Finding, ...]:
    lock, layout = order.lock, order.layout
    with order.pack.unpacked(settings.cache_dir) if order.pack else nullcontext() as files:
        warnings = install(lock, layout, settings, progress, files, thorough=order.check)
    write_activation(lock, layout, order.name)
    write_lock(lock, order.prefix / OWN_FOLDER)
    note_written(lock, layout)
    note_code(lock, layout)
    checked = check_or_undo(lock, layout, progress, apart=order.frameworks_apart) if order.check else ()
    return (*checked, *warnings)


def _record(order: Order, owned: tuple[str, ...]) -> Environment:
    environment = Environment(
        prefix=order.prefix,
        name=order.name,
        description=order.lock.describe(),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        owned=owned,
        recipe=order.recipe,
        commit=order.commit,
    )
    write_record(environment)
    return environment
