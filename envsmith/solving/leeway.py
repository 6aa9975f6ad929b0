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
from packaging.version import InvalidVersion, Version

from envsmith.errors import BuildError, SolveError
from envsmith.locks.lock import Lock
from envsmith.matrix.packaging import conda_renames
from envsmith.model import Note, Registry, Request
from envsmith.resolver.project_pins import Clash, as_requirement
from envsmith.solving.pypi_solver import UNBUILT

Versions = Callable[[Registry, str], list[Version]]
"""Those of a package that can be had for the stack's Python, oldest first."""


@dataclass
class _Pin:
    original: str
    source: Registry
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
        for source, specs in listed.items():
            for spec in filter(request.leeway.pins.__contains__, specs):
                if wanted := as_requirement(spec, conda=source == "conda"):
                    name = re.split(r"[^\w.+-]", spec)[0] if source == "conda" else wanted.name
                    self._pins.append(_Pin(spec, source, name, wanted, spec))
        self._known = {clash.spec: clash.why for clash in clashes}

    def run(self) -> Lock:
        with ThreadPoolExecutor(8) as pool:
            list(
                pool.map(
                    lambda pin: self._versions("pypi", pin.name),
                    [p for p in self._pins if p.source == "pypi"],
                )
            )
        for pin in self._pins:
            self._check_available(pin)
        lock = self._loosen()
        for pin in self._pins:
            if pin.free and pin.spec:
                lock = self._tighten(pin, lock)
        changed = [pin for pin in self._pins if pin.why]
        notes = [
            Note(code="pin-changed" if pin.spec else "package-dropped", message=self._told(pin, lock))
            for pin in changed
        ]
        if self._leeway.strict and notes:
            message = "\n  ".join(["--strict refuses these changes:", *(note.message for note in notes)])
            raise SolveError(message, hint="leave out --strict to accept them", code="pin-changed")
        return replace(lock, warnings=(*self._moved, *notes, *lock.warnings))

    def _check_available(self, pin: _Pin) -> None:
        if pin.wanted.marker:
            return  # It may be for another platform.

        def has(source: Registry, name: str) -> bool:
            return any(pin.wanted.specifier.filter(self._versions(source, name), prereleases=True))

        renamed = conda_renames().get(pin.name) if pin.source == "conda" else None
        if (
            renamed
            and not has("conda", pin.name)
            and (has("pypi", renamed) or not self._versions("conda", pin.name))
        ):
            message = f"{pin.original} comes from PyPI, as {renamed}: the conda channels lack it."
            self._moved.append(Note(code="package-moved", message=message))
            pin.source, pin.name = "pypi", renamed
            pin.ask(str(pin.wanted.specifier))
        where = "PyPI" if pin.source == "pypi" else "the conda channels"
        if pin.original in self._known:
            pin.set_free(self._known[pin.original])
        elif not self._versions(pin.source, pin.name) and self._leeway.exported:
            pin.spec, pin.why = None, f"no version of it can be had from {where} for this Python"
        elif pin.wanted.specifier and not has(pin.source, pin.name):
            pin.set_free(f"that version cannot be had from {where} for this Python")

    def _attempt(self) -> Lock:
        flexible = {pin.original for pin in self._pins}

        def specs(source: Registry, given: tuple[str, ...]) -> tuple[str, ...]:
            current = [pin.spec for pin in self._pins if pin.source == source and pin.spec]
            return (*(spec for spec in given if spec not in flexible), *current)

        return self._solve(
            replace(
                self._request, pip=specs("pypi", self._request.pip), conda=specs("conda", self._request.conda)
            )
        )

    def _loosen(self) -> Lock:
        while True:
            try:
                return self._attempt()
            except (SolveError, BuildError) as error:
                unbuilt = UNBUILT.search(error.message)
                text = unbuilt[1] if unbuilt else error.message
                named = [pin for pin in self._pins if pin.spec and _mentions(text, pin)]
                pinned = [pin for pin in named if not pin.free and pin.wanted.specifier]
                # What is depended on gives way first: a project's own packages say what they need.
                pinned = [pin for pin in pinned if _mentions(text, pin, after="depends on ")] or pinned
                others = ", ".join(pin.original for pin in named)
                for pin in pinned:
                    pin.set_free("it does not build" if unbuilt else _conflict(error.message, pin, others))
                movable = [pin for pin in named if pin.source == "conda" and pin.name in conda_renames()]
                if pinned:
                    continue
                if movable:
                    self._move(movable[0])
                elif (
                    named
                    and self._leeway.exported
                    and (unbuilt or error.code == "conda-conflict" or len(named) == 1)
                ):
                    named[0].spec, named[0].why = (
                        None,
                        "no version of it can be installed beside this release",
                    )
                else:
                    raise

    def _move(self, pin: _Pin) -> None:
        message = (
            f"{pin.original} comes from PyPI: no conda build of it can be installed beside this release."
        )
        self._moved.append(Note(code="package-moved", message=message))
        pin.source, pin.name, pin.free, pin.why = "pypi", conda_renames()[pin.name], False, ""
        pin.ask(str(pin.wanted.specifier))
        self._check_available(pin)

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

        available, wanted = self._versions(pin.source, pin.name), pin.wanted.specifier
        if (
            pin.original not in self._known
            and any(wanted.filter(available, prereleases=True))
            and works(str(wanted))
        ):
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
        path = [
            v
            for v in available
            if min(edge, got) <= v <= max(edge, got) and v != got and not v.is_prerelease and v not in wanted
        ]
        path = path if got > edge else path[::-1]
        index = (
            0 if path and works(f"=={path[0]}") else bisect_left(path, True, key=lambda v: works(f"=={v}"))
        )
        nearest = f"=={path[index] if index < len(path) else got}"
        pin.ask(nearest)
        return solved.get(nearest) or lock

    def _told(self, pin: _Pin, lock: Lock) -> str:
        outcome = f"becomes {_version_in(lock, pin)}" if pin.spec else "is left out"
        return f"{pin.original} {outcome}: {pin.why}."


def _mentions(text: str, pin: _Pin, after: str = "") -> bool:
    spelled = re.sub(r"[-_.]+", "[-_.]", pin.name)
    return bool(re.search(rf"{after}(?<![\w.-]){spelled}(?![\w-])", text, re.IGNORECASE))


def _conflict(explanation: str, pin: _Pin, others: str) -> str:
    spelled = re.sub(r"[-_.]+", "[-_.]", pin.name)
    need = re.search(
        rf"([\w.-]+(?:[<>=]=?[\w.,<>=!*]+)?) depends on ({spelled}[<>=!~][\w.,<>=!~*]*\w)", explanation
    )
    return f"{need[1]} requires {need[2]}" if need else f"these cannot be installed together here: {others}"


def _version_in(lock: Lock, pin: _Pin) -> str:
    versions = lock.versions()
    conda = [
        f"{name} (conda)"
        for name in (pin.name, *(n for n, pypi in conda_renames().items() if pypi == pin.name))
    ]
    return next(
        (versions[name] for name in (pin.name, *conda)[pin.source == "conda" :] if name in versions), "unused"
    )
