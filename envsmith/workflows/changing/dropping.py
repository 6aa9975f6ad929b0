"""`drop`: packages leave the request, and what only they needed leaves with them."""

from collections.abc import Sequence

from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.system.prose import listed
from envsmith.system.requirements import absolute_path, parse_pip
from envsmith.workflows.changing.current import Current, Proposal
from envsmith.workflows.specs import Spec, is_called, versions_in, with_specs


def drop(current: Current, names: Sequence[str]) -> Proposal:
    dropped = list(dict.fromkeys(each for name in names for each in _asked_as(name, current)))
    current.check_local_sources(except_for=[each.name for each in dropped])
    request = with_specs(current.request, [each for each in current.specs if each not in dropped])
    lock = current.relocker.solve(request)
    left = versions_in(lock)
    gone = {name for _, name in current.versions.keys() - left.keys()}
    remarks = []
    for spec in (each for each in dropped if each.key in left):
        users = [each for each in current.dependents.get(spec.name, ()) if each.partition("[")[0] not in gone]
        remarks.append(f"{spec.name} is no longer asked for, but it stays because {_needing(users)} it.")
    remarks += [
        f"{stray.spec.name}, which was installed after the build, needs {name}, which is removed."
        for stray in current.strays
        for name in sorted(gone)
        if stray.spec.name in current.dependents.get(name, ())
    ]
    return Proposal(request, lock, tuple(remarks))


def _asked_as(name: str, current: Current) -> list[Spec]:
    """By its name, as it was written, or by its folder."""

    def is_meant(spec: Spec) -> bool:
        path = spec.registry == "pypi" and parse_pip(spec.text, current.request.folder).path
        return is_called(spec.key, name) or spec.text == name or path == absolute_path(name, None)

    if found := list(filter(is_meant, current.specs)):
        return found
    if canonicalize_name(name) in current.stack_parts:
        hint = f"`{current.command('remove')}` deletes the whole environment"
        raise InputError(f"{name} is part of the stack", hint=hint, code="stack-would-move")
    users = current.dependents.get(current.locked_as(name)[1], [])
    raise InputError(
        f"{name} was not asked for: it is there because {_needing(users)} it",
        hint=f"`{current.command('show')}` says why each package is there",
        code="not-asked-for",
    )


def _needing(users: list[str]) -> str:
    return f"{listed(users or ['the stack'])} need{'s' * (len(users) <= 1)}"
