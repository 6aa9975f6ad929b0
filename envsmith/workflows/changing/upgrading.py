"""`upgrade`: the latest versions that work on the stack or, if that is asked for, another stack."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import Version

from envsmith.errors import InputError
from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import framework_named
from envsmith.system.prose import listed
from envsmith.workflows.changing.current import Current, Proposal
from envsmith.workflows.changing.newest import candidates, farthest, later_than
from envsmith.workflows.changing.relocking import Pins
from envsmith.workflows.settled import as_settled
from envsmith.workflows.specs import Key, Spec, specs_of, versions_in


def upgrade(
    current: Current, names: Sequence[str], releases: Mapping[str, str], python: str | None
) -> Proposal:
    current.check_local_sources()
    parts = [str(name) for name in map(canonicalize_name, names) if name in current.stack_parts]
    if not (releases or python or parts):
        return _upgrade_packages(current, names)
    if others := [name for name in names if canonicalize_name(name) not in parts]:
        message = f"the stack and {listed(others)} cannot be upgraded in one step"
        raise InputError(message, hint="upgrade the stack first, since that moves other packages too")
    return _upgrade_stack(current, parts, releases, python)


def _upgrade_packages(current: Current, names: Sequence[str]) -> Proposal:
    lock, present = current.lock, current.versions
    specs = specs_of(as_settled(current.request, lock), lock)
    keys = list(dict.fromkeys(map(current.locked_as, names)))
    for name in (name for _, name in keys if _is_framework(name, lock)):
        hint = f"ask for its release, as in `{current.command('add', f'{name}==VERSION')}`"
        raise InputError(f"{name} is part of the stack", hint=hint, code="stack-would-move")
    previous = lock
    if not names:
        keys = [each.key for each in specs if each.key in present and not _is_framework(each.name, lock)]
        # The other packages are solved afresh, except those that were moved past the cut-off.
        kept = {*(name for _, name in keys), *lock.lifted, *current.stack_parts} - {"python"}
        conda, pypi = (p for p in lock.conda if p.name in kept), (p for p in lock.pypi if p.name in kept)
        previous = replace(lock, conda=tuple(conda), pypi=tuple(pypi))
    direct = {("pypi", each.name) for each in lock.pypi if not each.from_index}.intersection(keys)
    previous = replace(previous, pypi=tuple(p for p in previous.pypi if ("pypi", p.name) not in direct))
    later = {key: _later_versions(key, specs, current) for key in keys if key not in direct}
    solved = _latest({key: path for key, (path, _) in later.items() if path}, previous, current)
    remarks = [
        f"{key[1]} stays at {present[key]}, {why or 'since no later version works with the other packages'}."
        for key, (path, why) in later.items()
        if versions_in(solved).get(key) == present[key] and (names or path)
    ]
    remarks += [
        f"{name} stays as it is: it comes from a fixed source, or is made for this very {lock.stack.build}."
        for _, name in sorted(direct)
        if names and lock.versions()[name] == solved.versions().get(name)
    ]
    return Proposal(current.request, solved, tuple(remarks), frozenset(name for _, name in keys if names))


def _is_framework(name: str, lock: Lock) -> bool:
    return any(framework_named(each).goes_by(name) for each in lock.stack.releases)


def _later_versions(key: Key, specs: list[Spec], current: Current) -> tuple[list[Version], str]:
    """Those that are worth a try or, if there are none, the end of a sentence that says why."""
    version, stack = current.versions[key], current.lock.stack
    later = later_than(version, candidates(key, current.request, current.relocker))
    if not later:
        return [], f"its latest version for {stack.build} on Python {stack.python}"
    for spec in (each for each in specs if each.key == key):
        if not (later := [each for each in later if spec.admits(str(each))]):
            loosen = current.command("add", *spec.at(f">{version}").words)
            return [], f"because it is pinned as {spec.text}. To change that, run `{loosen}`"
    return later, ""


def _latest(paths: dict[Key, list[Version]], previous: Lock, current: Current) -> Lock:
    """All at their latest if that solves. Otherwise each in turn goes as far as it can."""

    def attempt(pins: Pins) -> Lock | None:
        return current.relocker.attempt(current.request, pins, previous)

    if len(paths) > 1 and (lock := attempt({key: str(path[-1]) for key, path in paths.items()})):
        return lock
    pins: dict[Key, str] = {}
    lock = None
    for key, path in paths.items():
        if found := farthest(path, key, pins, attempt):
            lock, pins[key] = found, versions_in(found).get(key, str(path[0]))
    return lock or current.relocker.solve(current.request, previous=previous)


def _upgrade_stack(
    current: Current, parts: list[str], releases: Mapping[str, str], python: str | None
) -> Proposal:
    request, stack = current.request, current.lock.stack
    for framework in map(framework_named, releases.keys() - request.releases.keys()):
        message = f"{current.environment.name} was not made for {framework.title}"
        raise InputError(
            message, hint=f"add it with `{current.command('add', f'{framework.plain}==VERSION')}`"
        )
    if request.wheel and (
        request.framework in releases or any(map(framework_named(request.framework).goes_by, parts))
    ):
        message = f"{current.environment.name} has your own wheel of {stack.build.title}"
        raise InputError(message, hint="give another wheel, or a release, to `envsmith create`")
    for name in (each for each in parts if not current.stack_parts[each]):
        message = f"{name} is chosen for the framework and the GPU"
        raise InputError(
            message, hint="upgrade the framework, and its libraries follow", code="stack-would-move"
        )
    request = replace(request.with_releases(releases), python=python or request.python)
    options = dict.fromkeys(current.stack_parts[each] for each in parts)
    staying = {
        name: stack.releases[name]
        for name in request.releases
        if not (name in releases or request.wheel or framework_named(name).option in options)
    }
    lock = current.relocker.on_new_stack(request, request.with_releases(staying))
    remarks = [
        f"The stack is the latest that the request allows. To go further, run "
        f"`{current.command('upgrade', option, 'VERSION')}`."
        for option in options
        if lock.stack.describe() == stack.describe() and not (releases or python)
    ]
    return Proposal(request, lock, tuple(remarks))
