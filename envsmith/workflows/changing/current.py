"""An environment as `add`, `drop` and `upgrade` find it, and what each proposes to make of it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from envsmith.building.dependencies import conda_dependents, pypi_dependents
from envsmith.building.environment import Environment
from envsmith.errors import InputError
from envsmith.locks.lock import Lock
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Request
from envsmith.system.faults import did_you_mean
from envsmith.system.shell import command_line
from envsmith.workflows.changing.adopting import Stray, find_strays
from envsmith.workflows.changing.relocking import Relocker
from envsmith.workflows.specs import Key, Spec, is_called, specs_of, stack_parts, versions_in


@dataclass(frozen=True)
class Proposal:
    request: Request
    lock: Lock
    remarks: tuple[str, ...] = ()
    restored: frozenset[str] = frozenset()
    """The packages that must be as the lock has them afterwards, even if their pins stay."""


class Current:
    def __init__(self, environment: Environment, reference: str, relocker: Relocker) -> None:
        """`reference` is what suggested commands call the environment."""
        self.environment, self.relocker, self._reference = environment, relocker, reference
        self.lock, self.request = relocker.lock, relocker.request
        self.specs: list[Spec] = specs_of(self.request, self.lock)
        self.versions = versions_in(self.lock)
        self.stack_parts = stack_parts(self.lock, self.request)

    @cached_property
    def strays(self) -> list[Stray]:
        return find_strays(self.environment)

    @cached_property
    def dependents(self) -> dict[str, list[str]]:
        return conda_dependents(self.lock) | pypi_dependents(self.environment.layout)

    @property
    def stack_has_strays(self) -> bool:
        return any(self.part_named(each.spec) for each in self.strays)

    def part_named(self, spec: Spec) -> str | None:
        """The package of the stack that this is, if any."""
        return next((name for name in (spec.name, pypi_name(spec.name)) if name in self.stack_parts), None)

    def check_local_sources(self, except_for: Collection[str] = ()) -> None:
        """Solving reads each local package, even one that stays as it is."""
        for each in self.lock.pypi:
            if each.path and not each.path.exists() and each.name not in except_for:
                drop = (
                    "" if each.name in self.stack_parts else f", or run `{self.command('drop', each.name)}`"
                )
                raise InputError(
                    f"{each.path}, which {each.name} came from, is gone", hint=f"put it back{drop}"
                )

    def command(self, verb: str, *words: str) -> str:
        return command_line(["envsmith", verb, self._reference, *words])

    def locked_as(self, name: str) -> Key:
        """Where both registries have the package, PyPI's copy is the one in use."""
        if found := [key for key in self.versions if is_called(key, name)]:
            return max(found)
        known = [each for _, each in self.versions]
        hint = did_you_mean(name, known) or f"`{self.command('show')}` lists its packages"
        if any(is_called(stray.spec.key, name) for stray in self.strays):
            hint = f"it was installed after the build; `{self.command('add', '--installed')}` adopts it"
        message = f'the lock of {self.environment.name} has no package "{name}"'
        raise InputError(message, hint=hint, code="unknown-package")
