"""Letting an old project's pins give way, each by the smallest step that solves.

First every pin that a failure names is set free, until the whole solves. Then each is moved back as near to
where it was as still solves.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from envsmith.errors import BuildError, NotInstalled, Report, SolveError, ToolError, Unsatisfiable
from envsmith.locks.lock import Lock
from envsmith.matrix.packaging import conda_renames
from envsmith.model import Note, Registry, Request
from envsmith.resolver.project_pins import Clash, as_requirement
from envsmith.solving.twins import Twins
from envsmith.system.requirements import parse_pip

Versions = Callable[[Registry, str], list[Version]]
"""A package's versions that exist for the stack's Python, oldest first."""
_MOST_LINES = 6
_UNBUILT = "its source does not build on this machine"
_FROM_CONDA = f"comes from the conda channels, as {{}}: {_UNBUILT}"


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
    moved: bool = False
    """It has changed its registry, which it does only once."""

    def ask(self, versions: str) -> None:
        extras = f"[{','.join(sorted(self.wanted.extras))}]" if self.wanted.extras else ""
        self.spec = self.name + extras + versions + (f" ; {self.wanted.marker}" if self.wanted.marker else "")

    def leave_out(self) -> None:
        self.spec, self.why = None, "no version of it can be installed beside this release"

    def set_free(self, why: str) -> None:
        self.why, self.free = why, True
        self.ask("")


class Relaxer:
    def __init__(
        self,
        request: Request,
        solve: Callable[[Request], Lock],
        versions: Versions,
        twins: Twins,
        clashes: list[Clash],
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
        editable = (spec for spec in request.pip if spec in request.leeway.pins)
        self._projects = [spec for spec in editable if parse_pip(spec, request.folder).editable]
        self._twins, self._known = twins, {clash.spec: clash for clash in clashes}
        self._unbuilt = dict(request.leeway.unbuilt)
        self._pins += self._unbuilt_dependencies()

    def _unbuilt_dependencies(self) -> Iterator[_Pin]:
        """What failed to build and nobody listed becomes a pin too, so that it can give way."""
        listed = (parse_pip(spec, self._request.folder).name for spec in self._request.pip)
        taken = {*map(canonicalize_name, filter(None, listed)), *(pin.wanted.name for pin in self._pins)}
        if self._unbuilt:
            taken |= {self._twin(pin) or "" for pin in self._pins if pin.registry == "conda"}
        for name, version in self._unbuilt.items():
            if version and name not in taken:
                spec = f"{name}=={version}"
                yield _Pin(spec, "pypi", name, Requirement(spec), spec)

    def run(self) -> Lock:
        for pin in self._pins:
            self._check_available(pin)
        lock = self._loosen()
        for pin in self._pins:
            if pin.free and pin.spec:
                lock = self._tighten(pin, lock)
        lock, on_projects = self._with_projects(lock)
        for pin in self._pins:
            # The other registry may have brought the very version that this one lacks.
            if pin.spec and str(pin.wanted.specifier) == f"=={_version_in(lock, pin)}":
                pin.why = ""
        notes = [*(_told(pin, lock) for pin in self._pins if pin.why), *on_projects]
        refused = [_told(pin, lock) for pin in self._pins if pin.why and not self._is_optional(pin)]
        if self._leeway.strict and (refused := refused + on_projects):
            message = "\n  ".join(["--strict refuses these changes:", *(note.message for note in refused)])
            raise SolveError(message, hint="leave out --strict to accept them", code="pin-changed")
        return replace(lock, warnings=(*self._moved, *notes, *lock.warnings))

    def _is_optional(self, pin: _Pin) -> bool:
        return pin.original in self._leeway.optional

    def _may_go(self, pin: _Pin) -> bool:
        return self._leeway.exported or self._is_optional(pin)

    def _with_projects(self, lock: Lock) -> tuple[Lock, list[Note]]:
        """Editable projects join last, since their own pins cannot give way one by one."""
        if not self._projects:
            return lock, []
        names = " and ".join(spec.removeprefix("-e ") for spec in self._projects)
        left_out = f"{names} itself is left out, as it does not build. Its scripts run from its folder."
        if "" in self._unbuilt.values() and self._leeway.optional.issuperset(self._projects):
            return lock, [Note(code="package-dropped", message=left_out)]
        try:
            return self._attempt(self._projects), []
        except (Unsatisfiable, NotInstalled) as error:
            conflict = error
        try:
            lock = self._attempt(self._projects, without_needs=True)
            message = f"{names} is installed without what it requires, as that does not fit this stack."
            return lock, [Note(code="pin-changed", message=message, evidence=_cause(conflict))]
        except (Unsatisfiable, NotInstalled) as error:
            if not self._leeway.optional.issuperset(self._projects):
                raise
            return lock, [Note(code="package-dropped", message=left_out, evidence=_cause(error))]

    def _check_available(self, pin: _Pin) -> None:
        if pin.wanted.marker:
            return  # It may be for another platform.

        def has(registry: Registry, name: str) -> bool:
            return any(pin.wanted.specifier.filter(self._versions(registry, name), prereleases=True))

        twin = self._twin(pin) if pin.registry == "conda" and not has("conda", pin.name) else None
        if twin and (has("pypi", twin) or not self._versions("conda", pin.name)):
            self._move(pin, twin, f"comes from PyPI, as {twin}: the conda channels lack it")
        where = "PyPI" if pin.registry == "pypi" else "the conda channels"
        if pin.registry == "pypi" and pin.name in self._unbuilt:
            self._avoid_source(pin)
        elif pin.original in self._known:
            pin.set_free(self._known[pin.original].why)
        elif not self._versions(pin.registry, pin.name) and self._may_go(pin):
            pin.spec, pin.why = None, f"no version of it was found on {where} for this Python"
        elif pin.wanted.specifier and not has(pin.registry, pin.name):
            pin.set_free(f"that version was not found on {where} for this Python")

    def _avoid_source(self, pin: _Pin) -> None:
        """The nearest wheel, or else conda's build, which brings its libraries."""
        if wheels := [each for each in self._versions("pypi", pin.name) if not each.is_prerelease]:
            failed = Version(self._unbuilt[pin.name])
            pin.why = f"{_UNBUILT}, and that version has a wheel"
            pin.ask(f"=={next((each for each in wheels if each >= failed), wheels[-1])}")
        elif twin := self._twin(pin):
            self._move(pin, twin, _FROM_CONDA.format(twin))
            self._check_available(pin)
        elif self._may_go(pin):
            pin.spec, pin.why = None, _UNBUILT

    def _attempt(self, projects: Sequence[str] = (), *, without_needs: bool = False) -> Lock:
        flexible = {pin.original for pin in self._pins} | set(self._projects) - set(projects)

        def specs(registry: Registry, given: tuple[str, ...]) -> tuple[str, ...]:
            current = [pin.spec for pin in self._pins if pin.registry == registry and pin.spec]
            return (*(spec for spec in given if spec not in flexible), *current)

        pip, conda = specs("pypi", self._request.pip), specs("conda", self._request.conda)
        leeway = replace(self._leeway, without_needs=frozenset(projects if without_needs else ()))
        return self._solve(replace(self._request, pip=pip, conda=conda, leeway=leeway))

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
        pinned = [pin for pin in named if not pin.free and pin.wanted.specifier]
        if same := next(self._same_on_pypi(pinned), None):
            # An export's versions worked together, so keeping one is a smaller step than changing it.
            self._move(*same, f"comes from PyPI, as {same[1]}: conda's build of that version does not fit")
        elif pinned:
            # What is depended on gives way first: a project's own packages say what they need.
            needed = {canonicalize_name(name) for _, name, _ in report.dependencies}
            for pin in [pin for pin in pinned if canonicalize_name(pin.name) in needed] or pinned:
                pin.set_free("it does not build" if report.unbuilt else _conflict(report, pin, named))
        elif movable := next(self._movable(named, report), None):
            pin, twin = movable
            told = "comes from PyPI: no conda build of it can be installed beside this release"
            self._move(
                pin,
                twin,
                told if pin.registry == "conda" else _FROM_CONDA.format(twin),
            )
            self._check_available(pin)
        elif optional := list(filter(self._is_optional, named)):
            # The framework's own needs are named in many conflicts, and leaving those out mends none.
            needed = {canonicalize_name(name) for _, name, _ in report.dependencies}
            min(optional, key=lambda pin: pin.name in needed).leave_out()
        elif named and self._leeway.exported and (report.unbuilt or in_conda or len(named) == 1):
            named[0].leave_out()
        else:
            return False
        return True

    def _same_on_pypi(self, pinned: list[_Pin]) -> Iterator[tuple[_Pin, str]]:
        for pin in pinned if self._leeway.exported else ():
            twin = pin.registry == "conda" and self._twin(pin)
            if twin and any(pin.wanted.specifier.filter(self._versions("pypi", twin))):
                yield pin, twin

    def _movable(self, named: list[_Pin], report: Report) -> Iterator[tuple[_Pin, str]]:
        for pin in named:
            if (pin.registry == "conda" or report.unbuilt) and (twin := self._twin(pin)):
                yield pin, twin

    def _twin(self, pin: _Pin) -> str | None:
        if pin.moved or pin.wanted.extras or pin.wanted.marker:
            return None
        return self._twins.on_pypi(pin.name) if pin.registry == "conda" else self._twins.on_conda(pin.name)

    def _move(self, pin: _Pin, twin: str, told: str) -> None:
        self._moved.append(Note(code="package-moved", message=f"{pin.original} {told}."))
        pin.registry = "pypi" if pin.registry == "conda" else "conda"
        pin.name, pin.free, pin.why, pin.moved = twin, False, "", True
        pin.ask(str(pin.wanted.specifier))

    def _tighten(self, pin: _Pin, lock: Lock) -> Lock:
        solved: dict[str, Lock | None] = {}
        required: list[SpecifierSet] = []

        def works(versions: str) -> bool:
            if versions not in solved:
                pin.ask(versions)
                try:
                    solved[versions] = self._attempt()
                except (SolveError, BuildError) as error:
                    solved[versions] = None
                    required.extend(_required_of(pin, error.report) if isinstance(error, ToolError) else ())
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
        if got.is_prerelease:
            # The solver takes one where the cut-off or a lack of wheels hides the final versions.
            finals = [v for v in available if not v.is_prerelease and v not in wanted]
            for version in (*[v for v in finals if v < edge][-1:], *[v for v in finals if v > edge][:1]):
                if works(f"=={version}"):
                    pin.ask(f"=={version}")
                    return solved[f"=={version}"] or lock
        # From the pin towards what the solver chose, which is known to work.
        between = (v for v in available if min(edge, got) <= v <= max(edge, got))
        path = [v for v in between if v != got and not v.is_prerelease and v not in wanted]
        if clash := self._known.get(pin.original):
            path = list(clash.needed.filter(path))
        path = path if got > edge else path[::-1]
        # The conflict mostly says which versions would do. Two solves confirm that, and a search takes more.
        guess = next((at for at, v in enumerate(path) if all(v in each for each in required)), 0)
        if guess and works(f"=={path[guess]}") and not works(f"=={path[guess - 1]}"):
            index = guess
        elif not path or works(f"=={path[0]}"):
            index = 0
        elif got < edge and not works(f"=={path[-1]}"):
            index = len(path)  # The solver takes the newest that fits, so this mostly saves the search.
        else:
            index = bisect_left(path, True, key=lambda v: works(f"=={v}"))
        nearest = f"=={path[index] if index < len(path) else got}"
        pin.ask(nearest)
        return solved.get(nearest) or lock


def _told(pin: _Pin, lock: Lock) -> Note:
    if not pin.spec:
        return Note(code="package-dropped", message=f"{pin.original} is left out: {pin.why}.")
    return Note(code="pin-changed", message=f"{pin.original} becomes {_version_in(lock, pin)}: {pin.why}.")


def _cause(error: ToolError) -> tuple[str, ...]:
    return tuple(line.strip() for line in error.message.splitlines() if line.strip())[-_MOST_LINES:]


def _required_of(pin: _Pin, report: Report) -> Iterator[SpecifierSet]:
    for _, name, versions in report.dependencies:
        if canonicalize_name(name) == canonicalize_name(pin.name):
            with suppress(InvalidSpecifier):
                yield SpecifierSet(versions)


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
