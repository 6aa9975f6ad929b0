"""`add`: more packages, other versions of them, or those that were installed after the build."""

from collections.abc import Sequence
from dataclasses import replace

from envsmith.building.kernelspec import IPYKERNEL
from envsmith.errors import InputError, Unsatisfiable
from envsmith.locks.lock import Lock
from envsmith.model import Request
from envsmith.system.credentials import withhold
from envsmith.system.requirements import check_channel, check_conda, parse_pip
from envsmith.workflows.changing.adopting import Stray
from envsmith.workflows.changing.current import Current, Proposal
from envsmith.workflows.changing.refusals import way_out
from envsmith.workflows.specs import Key, Spec, is_called, spec_of, specs_of, versions_in, with_specs


def add(
    current: Current,
    pip: Sequence[str],
    conda: Sequence[str],
    channels: Sequence[str],
    *,
    installed: bool,
    kernelspec: bool,
) -> Proposal:
    current.check_local_sources()
    request, lock = current.request, current.lock
    given = [spec_of("pypi", parse_pip(s).with_absolute_path(s.strip()), request, lock) for s in pip]
    given += [spec_of("conda", check_conda(spec).strip(), request, lock) for spec in conda]
    if kernelspec and not any(is_called(each.key, IPYKERNEL) for each in (*current.specs, *given)):
        given.append(Spec("pypi", IPYKERNEL, IPYKERNEL))
    adopted = [each for each in current.strays if installed and not any(map(each.spec.is_like, given))]
    for spec in given:
        _check_not_of_the_stack(spec, current)
    for stray in adopted:
        _check_stack_is_untouched(stray, current)
    added = [*given, *(each.spec for each in adopted if _must_be_named(each, current))]
    request = with_specs(request, [*(s for s in current.specs if not any(map(s.is_like, added))), *added])
    more = (folder.as_uri() if (folder := check_channel(each)) else each for each in channels)
    known = {withhold(each).rstrip("/"): each for each in (*request.channels, *more)}
    request = replace(request, channels=tuple(known.values()))
    pins = {each.spec.key: each.version for each in adopted if each.from_index}
    try:
        solved = current.relocker.solve(request, pins)
    except Unsatisfiable as error:
        if not (found := _in_place_of_earlier(error, current, request, pins)):
            error.hint = way_out(error, current, request, given, adopted) or error.hint
            raise
        request, solved = found
    solved = _moving_less(solved, current, request, pins, added)
    versions = versions_in(solved)
    remarks = [
        f"{each.name} stays at {versions[each.key]}: the project's pin {each.text} does not fit the stack."
        for each in given
        if request.leeway
        and each.requirement
        and each.key in versions
        and not each.admits(versions[each.key])
    ]
    restored = solved.pypi if installed else added
    return Proposal(request, solved, tuple(remarks), frozenset(each.name for each in restored))


def _in_place_of_earlier(
    error: Unsatisfiable, current: Current, request: Request, pins: dict[Key, str]
) -> tuple[Request, Lock] | None:
    """Only a solve tells the name of a folder or a URL, and so which earlier spec it takes the place of."""
    specs = specs_of(request, current.lock)
    if all(each.requirement or each.registry == "conda" or each in current.specs for each in specs):
        return None
    for earlier in (each for each in current.specs if each in specs and error.report.names(each.name)):
        without = with_specs(request, [each for each in specs if each != earlier])
        lock = current.relocker.attempt(without, pins)
        if lock and any(each.key == earlier.key for each in specs_of(without, lock)):
            return without, lock
    return None


def _moving_less(
    lock: Lock, current: Current, request: Request, pins: dict[Key, str], added: list[Spec]
) -> Lock:
    """The solver takes a new package's latest version, even where an earlier one would move nothing."""
    present = {each.spec.key: each.version for each in current.strays if each.from_index} | current.versions
    tried = {*pins, *(each.key for each in added if not each.admits(present.get(each.key)))}
    tried |= {("pypi", each.name) for each in lock.pypi if not each.from_index}
    while True:
        moved = (key for key, now in versions_in(lock).items() if present.get(key, now) != now)
        if (key := next((each for each in moved if each[0] == "pypi" and each not in tried), None)) is None:
            return lock
        tried.add(key)
        if found := current.relocker.attempt(request, pins | {key: present[key]}):
            lock, pins = found, pins | {key: present[key]}


def _must_be_named(stray: Stray, current: Current) -> bool:
    if asked := list(filter(stray.spec.is_like, current.specs)):
        return not (stray.from_index and all(each.admits(stray.version) for each in asked))
    return not stray.needed


def _check_not_of_the_stack(spec: Spec, current: Current) -> None:
    if part := current.part_named(spec):
        option, stack = current.stack_parts[part], current.lock.stack.describe()
        raise InputError(
            f"{spec.name} is part of the stack ({stack}), which `add` never moves",
            hint=f"to move it, run `{current.command('upgrade', option, 'VERSION')}`"
            if option
            else "leave it out: envsmith chooses it for the framework and the GPU",
            code="stack-would-move",
        )


def _check_stack_is_untouched(stray: Stray, current: Current) -> None:
    if part := current.part_named(stray.spec):
        name, locked, option = (
            stray.spec.name,
            current.versions.get(stray.spec.key),
            current.stack_parts[part],
        )
        undo = ("install", f"{name}=={locked}") if locked else ("uninstall", name)
        hint = "undo that with conda"
        if stray.spec.registry == "pypi":
            hint = f"undo that with `{current.command('run', '--', 'pip', *undo)}`"
        if option:
            hint += f", or move the stack with `{current.command('upgrade', option, 'VERSION', '--yes')}`"
        message = f"{name} {stray.version} was installed after the build, and it is part of the stack"
        raise InputError(message, hint=hint, code="stack-would-move")
