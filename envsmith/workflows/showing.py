"""All that can be said of an environment without running it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from envsmith.building.dependencies import conda_dependents, pypi_dependents
from envsmith.building.drift import Drift, find_drift
from envsmith.building.environment import OWN_FOLDER, Environment
from envsmith.building.origin import Origin, read_origin
from envsmith.building.verification import Verification, last_verification
from envsmith.hardware.detect.host import detect_host
from envsmith.hardware.target import options_for
from envsmith.locks.lock import Lock
from envsmith.locks.request import request_of
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Json, Registry, Request, Resolution, Stack
from envsmith.released import FRAMEWORKS
from envsmith.spelling.commands import command_for
from envsmith.system.prose import listed
from envsmith.system.requirements import conda_name
from envsmith.system.shell import command_line
from envsmith.workflows.changing.homes import holds_lock_of
from envsmith.workflows.locks import stack_of
from envsmith.workflows.sharing import judge_environment
from envsmith.workflows.specs import is_called, specs_of, stack_parts, versions_in

_MOST_USERS = 4


class ShownPackage(NamedTuple):
    name: str
    version: str
    registry: Registry
    reason: str
    """stack, requested or dependency."""
    requested_as: str | None
    needed_by: tuple[str, ...]

    @property
    def why(self) -> str:
        if self.reason == "stack":
            return "part of the stack"
        if self.requested_as:
            return "asked for" + (f" as {self.requested_as}" if self.requested_as != self.name else "")
        more = len(self.needed_by) - _MOST_USERS
        users = [*self.needed_by[:_MOST_USERS], f"{more} more"] if more > 1 else self.needed_by
        return f"needed by {listed(users)}" if users else "added by envsmith for the other packages"


@dataclass(frozen=True, kw_only=True)
class Shown:
    environment: Environment
    request: Request
    stack: Stack
    command: str
    """The one that made it. Where that was not noted, one that asks for the same."""
    is_noted: bool
    later_commands: tuple[str, ...]
    lock_folder: Path
    verification: Verification | None
    packages: list[ShownPackage]
    drift: Drift
    here: Resolution

    def to_json(self) -> Json:
        request, lock = self.request, self.environment.lock
        asked = {name: request.releases.get(name) for name in FRAMEWORKS}
        asked |= {"python": request.python, "cuda": request.cuda, "flavor": request.flavor}
        lists = {"pip": list(request.pip), "conda": list(request.conda), "channels": list(request.channels)}
        day, checked = request.exclude_newer, self.verification
        return {
            "environment": self.environment.to_json(),
            "command": self.command,
            "later_commands": list(self.later_commands),
            "request": asked
            | lists
            | {"exclude_newer": day and day.isoformat(), "compiler": request.wants_compiler},
            "target": lock.target.to_json(),
            "stack": self.stack.to_json(),
            "lock": {"folder": str(self.lock_folder)},
            "verification": checked and checked._asdict() | {"passed": not checked.errors},
            "packages": [each._asdict() | {"why": each.why} for each in self.packages],
            "drift": {"changed": list(self.drift.changed), "added": list(self.drift.added)},
            "this_machine": {"fits": self.here.verdict != "incompatible"} | self.here.to_json(),
        }


def show_environment(environment: Environment, reference: str) -> Shown:
    lock, origin = environment.lock, read_origin(environment.prefix) or Origin()
    request, host = request_of(lock, origin.folder), detect_host()
    made_by, *later = origin.commands or [""]
    if not made_by:
        made_by = command_for(
            "create", request, request, replace(lock.target, options=options_for(lock.target))
        )
        made_by += " " + command_line(
            ["-p", environment.prefix] if reference != environment.name else ["-n", reference]
        )
    here = host.as_target()
    here = here if lock.target.gpus else replace(here, gpus=(), driver=None, warnings=())
    folder = origin.lock_folder
    return Shown(
        environment=environment,
        request=request,
        stack=stack_of(lock),
        command=made_by,
        is_noted=bool(origin.commands and origin.commands[0]),
        later_commands=tuple(later),
        lock_folder=folder
        if folder and holds_lock_of(environment, folder)
        else environment.prefix / OWN_FOLDER,
        verification=last_verification(environment.prefix),
        packages=_packages(environment, request, lock),
        drift=find_drift(environment),
        here=judge_environment(environment, here),
    )


def _packages(environment: Environment, request: Request, lock: Lock) -> list[ShownPackage]:
    specs, by_conda, by_pypi = (
        specs_of(request, lock),
        conda_dependents(lock),
        pypi_dependents(environment.layout),
    )
    stack = {*stack_parts(lock, request), *(each.distribution for each in lock.stack.builds), "pip"}
    stack |= {*lock.for_compiler, *map(conda_name, lock.stack.compiler.conda if lock.stack.compiler else ())}
    packages = []
    for (registry, name), version in versions_in(lock).items():
        asked = next((each.text for each in specs if is_called((registry, name), each.name)), None)
        users = by_pypi.get(pypi_name(name), []) + (by_conda.get(name, []) if registry == "conda" else [])
        reason = "stack" if name in stack else "requested" if asked else "dependency"
        packages.append(ShownPackage(name, version, registry, reason, asked, tuple(sorted(set(users)))))
    order = ("stack", "requested", "dependency")
    return sorted(packages, key=lambda each: (order.index(each.reason), each.name))
