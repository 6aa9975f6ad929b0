"""Which pins of a lock are worth keeping on another release."""

from collections.abc import Callable
from dataclasses import replace

from envsmith.locks.lock import Lock
from envsmith.model import Resolution
from envsmith.workflows.specs import specs_of, versions_in


def carried_over(old: Lock, resolution: Resolution, solve: Callable[[Resolution], Lock]) -> Lock:
    """A lock to start from.

    What a new release itself needs takes the versions that it was proven with. The rest keeps its pins.
    """
    request, stack = resolution.request, resolution.stack
    assert stack
    if (old.stack.releases, old.stack.build.runs_on) == (stack.releases, stack.build.runs_on):
        return old
    bare = solve(replace(resolution, request=replace(request, pip=(), conda=(), leeway=None)))
    own = {name for _, name in versions_in(bare)} - {each.name for each in specs_of(request, old)}
    pypi = tuple(each for each in old.pypi if each.name not in own)
    lifted = {each.name: old.lifted.get(each.name, old.cutoff) for each in pypi}
    later = {name: day for name, day in lifted.items() if bare.cutoff and (not day or day > bare.cutoff)}
    return replace(
        old,
        stack=bare.stack,
        conda=tuple(each for each in old.conda if each.name not in own),
        pypi=pypi,
        lifted=later,
    )
