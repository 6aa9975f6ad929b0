"""Solving a changed request on a lock's own stack, from that lock's pins."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from envsmith.errors import IncompatibleError, NotInstalled, SolveError
from envsmith.locks import project_needs
from envsmith.locks.inputs import describe_inputs
from envsmith.locks.lock import Lock
from envsmith.model import Request, Resolution, Stack, Target
from envsmith.resolver.guests import with_guests
from envsmith.solving.solve import solve_lock
from envsmith.system.progress import SILENT, Progress
from envsmith.system.settings import Settings
from envsmith.workflows.carried_pins import carried_over
from envsmith.workflows.resolving import matrix_for, resolve_request
from envsmith.workflows.settled import ON_PINS, as_settled
from envsmith.workflows.solving import solve_with_arrivals
from envsmith.workflows.specs import Key

Pins = Mapping[Key, str]
"""Exact versions that hold for one solve. The request does not get them."""
FAILURES = (SolveError, NotInstalled, IncompatibleError)


class Refused(IncompatibleError):
    """A framework cannot run on the target. The resolution says why."""

    def __init__(self, resolution: Resolution) -> None:
        reasons = "".join(f"\n  {reason.message}" for reason in resolution.reasons)
        ways = "".join(f"\n  {way.summary}" for way in resolution.alternatives)
        hint = f"what would work:{ways}" if ways else "ask for another release, or use another environment"
        super().__init__(resolution.summary + reasons, hint=hint)


@dataclass(frozen=True)
class Relocker:
    lock: Lock
    request: Request
    """What that lock was made for."""
    target: Target
    settings: Settings
    progress: Progress = SILENT

    def solve(self, request: Request, pins: Pins | None = None, previous: Lock | None = None) -> Lock:
        """`previous` has the pins to keep where they fit. By default those are all of the lock's."""
        asked, old = as_settled(request, self.lock), self.lock
        exact = {key: f"{key[1]}=={version}" for key, version in (pins or {}).items()}
        asked = replace(
            asked,
            pip=(*asked.pip, *(text for (registry, _), text in exact.items() if registry == "pypi")),
            conda=(*asked.conda, *(text for (registry, _), text in exact.items() if registry == "conda")),
        )
        previous = previous or old
        # A pin moves its package's cut-off to its own day, unless an earlier solve has moved it already.
        lifted = {name: day for name, day in previous.lifted.items() if not (day and ("pypi", name) in exact)}
        lock = self._solved(self._resolution(request, asked), replace(previous, lifted=lifted))
        if not _keeps_builds(old.stack, lock.stack, request):
            message = f"that would change the stack from {old.stack.describe()} to {lock.stack.describe()}"
            hint = "give that package its own environment, or ask `envsmith create` for both frameworks"
            raise IncompatibleError(message, hint=hint, code="stack-would-move")
        inputs = describe_inputs(request, self.target)
        kept = {key: value for key, value in old.inputs.items() if key not in ("pip", "conda")}
        same_channels = request.channels == self.request.channels
        changed = ("pip", "conda", *["channels"] * (not same_channels))
        on_pins = (note for note in old.warnings if note.code in ON_PINS)
        return replace(
            lock,
            inputs=kept | {key: inputs[key] for key in changed if key in inputs},
            warnings=tuple(dict.fromkeys((*on_pins, *lock.warnings))),
        )

    def attempt(self, request: Request, pins: Pins, previous: Lock | None = None) -> Lock | None:
        """None if it does not solve, or if a package would newly have to be compiled."""
        with suppress(*FAILURES):
            lock = self.solve(request, pins, previous)
            if _compiling(lock) <= _compiling(self.lock):
                return lock
        return None

    def on_new_stack(self, request: Request, asked: Request) -> Lock:
        """`asked` is the request with the releases that must stay. A project's pins may change again."""
        resolution = resolve_request(asked, self.target)
        if resolution.stack is None:
            raise Refused(resolution)
        self.progress.announce(resolution)
        lock = self._solved(
            resolution, carried_over(self.lock, resolution, lambda bare: self._solved(bare, None))
        )
        return replace(lock, inputs=describe_inputs(request, self.target))

    def _resolution(self, request: Request, asked: Request) -> Resolution:
        """The lock's stack stands, unless another framework comes or goes."""
        lock, matrix = self.lock, matrix_for(request)
        named = {
            b.framework: b.release + (f"+{b.variant}" if b.variant and b.origin != "conda" else "")
            for b in lock.stack.builds
            if b.framework in request.releases
        }
        fixed = replace(asked if asked.wheel else asked.with_releases(named), python=lock.stack.python)
        before, now = (with_guests(each, self.target, matrix).releases for each in (self.request, request))
        has_lost_packages = not set(self.request.pip) <= set(request.pip)
        if before == now and not (has_lost_packages and lock.stack.releases.keys() - now.keys()):
            return Resolution(
                verdict=lock.verdict, summary="", request=fixed, target=self.target, stack=lock.stack
            )
        resolution = resolve_request(fixed, self.target)
        if resolution.stack is None:
            raise Refused(resolution)
        return resolution

    def _solved(self, resolution: Resolution, previous: Lock | None) -> Lock:
        matrix = matrix_for(resolution.request)

        def solve(chosen: Resolution) -> Lock:
            once = partial(solve_lock, chosen, self.lock.name, matrix, self.settings, previous=previous)
            lock = once()
            return once() if project_needs.forget_outdated(lock, self.settings) else lock

        answer, lock = solve_with_arrivals(resolution, solve)
        if lock is None:
            raise Refused(answer)
        return replace(lock, projects=project_needs.declared_needs(lock))


def _compiling(lock: Lock) -> set[str]:
    return {note.message for note in lock.warnings if note.code == "needs-compiler"}


def _keeps_builds(old: Stack, new: Stack, request: Request) -> bool:
    """A framework that came with a package may go, and the libraries that it shared then change."""

    def builds(stack: Stack) -> list[tuple[object, ...]]:
        asked = (build for build in stack.builds if build.framework in request.releases)
        return [(each.release, each.variant, each.flavor, each.runs_on) for each in asked]

    same_cuda = (old.cuda, old.cudnn) == (new.cuda, new.cudnn) or len(new.builds) < len(old.builds)
    return builds(old) == builds(new) and old.python == new.python and same_cuda
