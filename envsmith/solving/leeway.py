"""Letting an old project's pins give way, each by the smallest step that solves.

First every pin that a failure names is set free, until the whole solves. Then each is moved back as near to
where it was as still solves.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from envsmith.errors import BuildError, NotInstalled, Report, SolveError, Unsatisfiable
from envsmith.locks.lock import Lock
from envsmith.matrix.packaging import conda_renames
from envsmith.model import Note, Registry, Request
from envsmith.resolver.project_pins import Clash, as_requirement

Versions = Callable[[Registry, str], list[Version]]
"""A package's versions that exist for the stack's Python, oldest first."""


@dataclass
class _Pin:
    original: str
    registry: Registry
    name: str
    wanted: Requirement
    spec: str | None
    """What is asked for now. None once it is left out."""
    why: str = ""
    free: bool = False

    def ask(self, versions: str) -> None:
        extras = f"[{','.join(sorted(self.wanted.extras))}]" if self.wanted.extras else ""
        self.spec = self.name + extras + versions + (f" ; {self.wanted.marker}" if self.wanted.marker else "")

    def set_free(self, why: str) -> None:
        self.why, self.free = why, True
        self.ask("")


class Relaxer:
    def __init__(
        self, request: Request, solve: Callable[[Request], Lock], versions: Versions, clashes: list[Clash]
    ) -> None:
        assert request.leeway
        self._request, self._solve, self._versions, self._leeway = request, solve, versions, request.leeway
        self._pins: list[_Pin] = []
        self._moved: list[Note] = []
        listed: dict[Registry, tuple[str, ...]] = {"pypi": request.pip, "conda": request.conda}
        for registry, specs in listed.items():
            for spec in filter(request.leeway.pins.__contains__, specs):
                if wanted := as_requirement(spec, conda=registry == "conda"):
                    name = re.split(r"[^\w.+-]", spec)[0] if registry == "conda" else wanted.name
                    self._pins.append(_Pin(spec, registry, name, wanted, spec))
        self._known = {clash.spec: clash.why for clash in clashes}

    def run(self) -> Lock:
        # The answers are kept, so asking for all at once saves waiting for each in turn.
        from_pypi = [pin.name for pin in self._pins if pin.registry == "pypi"]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: self._versions("pypi", name), from_pypi))
        for pin in self._pins:
            self._check_available(pin)
        lock = self._loosen()
        for pin in self._pins:
            if pin.free and pin.spec:
                lock = self._tighten(pin, lock)
        notes = [_told(pin, lock) for pin in self._pins if pin.why]
        if self._leeway.strict and notes:
            message = "\n  ".join(["--strict refuses these changes:", *(note.message for note in notes)])
            raise SolveError(message, hint="leave out --strict to accept them", code="pin-changed")
        return replace(lock, warnings=(*self._moved, *notes, *lock.warnings))

    def _check_available(self, pin: _Pin) -> None:
        if pin.wanted.marker:
            return  # It may be for another platform.

        def has(registry: Registry, name: str) -> bool:
            return any(pin.wanted.specifier.filter(self._versions(registry, name), prereleases=True))

        renamed = conda_renames().get(pin.name) if pin.registry == "conda" else None
        if (
            renamed
            and not has("conda", pin.name)
            and (has("pypi", renamed) or not self._versions("conda", pin.name))
        ):
            self._move(pin, f"comes from PyPI, as {renamed}: the conda channels lack it")
        where = "PyPI" if pin.registry == "pypi" else "the conda channels"
        if pin.original in self._known:
            pin.set_free(self._known[pin.original])
        elif not self._versions(pin.registry, pin.name) and self._leeway.exported:
            pin.spec, pin.why = None, f"no version of it can be had from {where} for this Python"
        elif pin.wanted.specifier and not has(pin.registry, pin.name):
            pin.set_free(f"that version cannot be had from {where} for this Python")

    def _attempt(self) -> Lock:
        flexible = {pin.original for pin in self._pins}

        def specs(registry: Registry, given: tuple[str, ...]) -> tuple[str, ...]:
            current = [pin.spec for pin in self._pins if pin.registry == registry and pin.spec]
            return (*(spec for spec in given if spec not in flexible), *current)

        pip, conda = specs("pypi", self._request.pip), specs("conda", self._request.conda)
        return self._solve(replace(self._request, pip=pip, conda=conda))

    def _loosen(self) -> Lock:
        while True:
            try:
                return self._attempt()
            except (Unsatisfiable, NotInstalled) as error:
                if not self._give_way(error.report, in_conda=error.code == "conda-conflict"):
                    raise

    def _give_way(self, report: Report, *, in_conda: bool) -> bool:
        """Frees, moves or drops the pins that a failure names. Returns whether there were any."""
        if report.unbuilt:
            report = Report(frozenset([report.unbuilt]), unbuilt=report.unbuilt)
        named = [pin for pin in self._pins if pin.spec and report.names(pin.name)]
        if pinned := [pin for pin in named if not pin.free and pin.wanted.specifier]:
            # What is depended on gives way first: a project's own packages say what they need.
            needed = {canonicalize_name(name) for _, name, _ in report.dependencies}
            for pin in [pin for pin in pinned if canonicalize_name(pin.name) in needed] or pinned:
                pin.set_free("it does not build" if report.unbuilt else _conflict(report, pin, named))
        elif movable := [pin for pin in named if pin.registry == "conda" and pin.name in conda_renames()]:
            pin = movable[0]
            self._move(pin, "comes from PyPI: no conda build of it can be installed beside this release")
            self._check_available(pin)
        elif named and self._leeway.exported and (report.unbuilt or in_conda or len(named) == 1):
            named[0].spec, named[0].why = None, "no version of it can be installed beside this release"
        else:
            return False
        return True

    def _move(self, pin: _Pin, told: str) -> None:
        self._moved.append(Note(code="package-moved", message=f"{pin.original} {told}."))
        pin.registry, pin.name, pin.free, pin.why = "pypi", conda_renames()[pin.name], False, ""
        pin.ask(str(pin.wanted.specifier))

    def _tighten(self, pin: _Pin, lock: Lock) -> Lock:
        solved: dict[str, Lock | None] = {}

        def works(versions: str) -> bool:
            if versions not in solved:
                pin.ask(versions)
                try:
                    solved[versions] = self._attempt()
                except (SolveError, BuildError):
                    solved[versions] = None
            return solved[versions] is not None

        available, wanted = self._versions(pin.registry, pin.name), pin.wanted.specifier
        exists = any(wanted.filter(available, prereleases=True))
        if exists and pin.original not in self._known and works(str(wanted)):
            pin.why = ""
            return solved[str(wanted)] or lock
        try:
            got = Version(_version_in(lock, pin))
            edges = [Version(each.version.removesuffix(".*")) for each in wanted]
            edge = max(edges) if got > max(edges) else min(edges)
        except (InvalidVersion, ValueError):
            pin.ask("")
            return lock
        # From the pin towards what the solver chose, which is known to work.
        between = (v for v in available if min(edge, got) <= v <= max(edge, got))
        path = [v for v in between if v != got and not v.is_prerelease and v not in wanted]
        path = path if got > edge else path[::-1]
        index = (
            0 if path and works(f"=={path[0]}") else bisect_left(path, True, key=lambda v: works(f"=={v}"))
        )
        nearest = f"=={path[index] if index < len(path) else got}"
        pin.ask(nearest)
        return solved.get(nearest) or lock


def _told(pin: _Pin, lock: Lock) -> Note:
    if not pin.spec:
        return Note(code="package-dropped", message=f"{pin.original} is left out: {pin.why}.")
    return Note(code="pin-changed", message=f"{pin.original} becomes {_version_in(lock, pin)}: {pin.why}.")


def _conflict(report: Report, pin: _Pin, named: list[_Pin]) -> str:
    for dependent, name, versions in report.dependencies:
        if dependent and versions and canonicalize_name(name) == canonicalize_name(pin.name):
            return f"{dependent} requires {name}{versions}"
    return f"these cannot be installed together here: {', '.join(each.original for each in named)}"


def _version_in(lock: Lock, pin: _Pin) -> str:
    versions = lock.versions()
    conda_names = [pin.name, *(conda for conda, pypi in conda_renames().items() if pypi == pin.name)]
    keys = [*([pin.name] if pin.registry == "pypi" else []), *(f"{name} (conda)" for name in conda_names)]
    return next((versions[key] for key in keys if key in versions), "unused")
