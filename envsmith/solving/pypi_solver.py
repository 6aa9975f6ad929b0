"""Solving PyPI packages with uv, as of the release's own time."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envsmith.errors import Report, SolveError, ToolError, Unsatisfiable
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import bridge_of, framework_named
from envsmith.model import Note, Platform, Request, Stack
from envsmith.solving import pylock
from envsmith.solving.bridge_base import Base, solve_base
from envsmith.solving.cutoff import Cutoff
from envsmith.solving.index_pages import has_wheels, installable, offers_wheels
from envsmith.solving.own_wheels import OwnWheels
from envsmith.solving.pypi_requirements import (
    index_requirements,
    requirement_line,
    shared_libraries,
    stack_pins,
    user_requirements,
)
from envsmith.solving.recent import is_recent, note_asked
from envsmith.solving.stand_ins import write_stand_ins
from envsmith.solving.stubs import stub_constraints
from envsmith.solving.uv_setup import uv_for
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.tools.uv import DEFAULT_BACKEND, cutoff_arguments

_MOST_LIFTS = 100
_BUILD_TOOLS = ("setuptools", "wheel")


@dataclass(frozen=True, kw_only=True)
class PypiSolution:
    packages: tuple[PypiPackage, ...]
    sizes: dict[str, int]
    beyond_pip: tuple[str, ...]
    for_compiler: tuple[str, ...]


class PypiSolver:
    def __init__(
        self,
        request: Request,
        stack: Stack,
        platform: Platform,
        *,
        previous: Lock | None,
        interpreter: Path,
        settings: Settings,
        scratch: Path,
        original: Request | None = None,
    ) -> None:
        """`original` is the project's own request, where some of its pins have been set free in this one."""
        self._stack, self._platform = stack, platform
        self._interpreter, self._settings, self._scratch = interpreter, settings, scratch
        self._uv = uv_for(stack, settings)
        self._stand_ins = write_stand_ins(stack, scratch)
        self._kept = list(previous.pypi) if previous else []
        self.warnings: list[Note] = []
        self._own = OwnWheels(stack, platform, self._kept, settings)

        pins, users = stack_pins(stack, request), user_requirements(request)
        self.wanted = index_requirements(users)
        unchanged = set(previous.inputs.get("pip", ())) if previous else set()
        self._lines = [*pins.values(), *stack.requirements]
        self._apart: list[str] = []
        for spec, parsed in zip(request.pip, users, strict=True):
            same = redact(str(parsed.requirement or spec.strip())).lower() in map(str.lower, unchanged)
            is_apart = request.leeway and spec in request.leeway.without_needs
            (self._apart if is_apart else self._lines).append(
                requirement_line(parsed, self._kept if same else [])
            )

        day = request.exclude_newer or stack.cutoff
        lifted = dict(previous.lifted) if previous else {}
        # A project in a folder or in git is current code, so its build tools get no cut-off.
        uncut = [*pins, *(_BUILD_TOOLS if any(each.url or each.path for each in users) else ())]
        self.cutoff = Cutoff(day, lifted | dict.fromkeys(uncut), stack.python, settings)
        freed = index_requirements(user_requirements(original)) if original and self.cutoff.day else []
        # A pin that was set free keeps its own cut-off, and takes only wheels where it had some.
        # uv would otherwise build the sdist of each older version, to read its requirements.
        self.cutoff.lift_for(freed, map(Requirement, stack.bounds))
        now = {canonicalize_name(each.name): each.specifier for each in self.wanted}
        self._freed: set[str] = {
            name
            for each in freed
            if each.specifier
            and not now.get(name := canonicalize_name(each.name), True)
            and offers_wheels(each, platform, settings)
        }
        unbuilt = dict(request.leeway.unbuilt if request.leeway else ())
        self._freed -= unbuilt.keys()
        self._wheels_only = self._freed | unbuilt.keys()
        companions = filter(self._holds, map(Requirement, stack.companions))
        self._limits = [*map(Requirement, stack.bounds), *companions]
        self._of_project = original is not None
        if freed:
            # A pin that has moved past the cut-off would otherwise cost a failed solve.
            self.cutoff.lift_for(self.wanted, self._limits)
        # uv would overrule the user's own pin too, without a word.
        bridge, pinned = bridge_of(stack.build), {name for name, specifier in now.items() if specifier}
        overruled = set(bridge.overrules) - pinned if bridge and users else set()
        self._overrides = [each for each in map(Requirement, stack.requirements) if each.name in overruled]
        self._overrides += [each for each in shared_libraries(stack) if each.name not in pinned]

    def solve(self, python: str, from_conda: dict[str, str]) -> PypiSolution:
        """`from_conda` has the versions of the distributions that conda installs."""
        # A package may ask for a framework under another of its names.
        others = {
            name: build.release
            for build in self._stack.builds
            for name in sorted(framework_named(build.framework).distributions)
            if (name != build.distribution or build.runs_on) and build.origin != "conda"
        }
        base = self._solve_base(python) if self._stack.build.runs_on else None
        provided = from_conda | others
        constraints = [*map(str, self._limits), *stub_constraints(provided, self._scratch)]
        (self._scratch / "requirements.in").write_text("\n".join(self._lines), encoding="utf-8")
        (self._scratch / "overrides.in").write_text("\n".join(map(str, self._overrides)), encoding="utf-8")
        found = self._attempt_with_own_wheels(python, from_conda, constraints)
        # uv takes the newest version even where only an older one has a wheel for this Python and glibc.
        while compiled := self._compiled([package for package, _ in found]) - self._wheels_only:
            self._wheels_only |= compiled
            lifted = dict(self.cutoff.lifted)
            try:
                found = self._attempt(python, from_conda)
            except SolveError:
                self._wheels_only -= compiled
                self.cutoff.lifted = lifted
                message = (
                    f"No wheel of {', '.join(sorted(compiled))} fits this environment, so it will be built "
                    "from source. That needs a compiler, and can take a long time."
                )
                self.warnings.append(Note(code="needs-compiler", message=message))
                break
        found = self._own.in_place_of_stubs(found)
        wheels = map(Requirement, self._stack.compiler.wheels if self._stack.compiler else ())
        for_compiler = [each for each in wheels if all(each.name != package.name for package, _ in found)]
        if apart := [*self._apart, *map(str, for_compiler)]:
            found = sorted([*found, *self._solve_apart(apart, python)], key=lambda each: each[0].name)
        packages = tuple(package for package, _ in found if package.name not in provided)
        everything = tuple(sorted([*packages, base.wheel], key=lambda each: each.name)) if base else packages
        for package in everything:
            if package.from_index and not package.sha256:
                message = f"the index gives no sha256 for {package.name}"
                raise Unsatisfiable(message, Report(frozenset([package.name])), hint="use one that does")
        unlistable = {package.name for package, _ in found if package.name in others}
        unlistable |= {each.name for each in packages if not each.from_index and each.kind != "url"}
        overruled = {each.name for each in self._overrides}
        beyond_pip = self.with_dependents(unlistable | overruled, packages, python)
        if self.cutoff.day and any(package.kind == "sdist" for package in packages):
            # A source that was in uv's cache needed no build here, but it will on another machine.
            self.cutoff.lift_for_tool(Requirement(DEFAULT_BACKEND))
        return PypiSolution(
            packages=everything,
            sizes={each.name: size for each, size in found} | ({base.wheel.name: base.size} if base else {}),
            beyond_pip=tuple(sorted(beyond_pip - provided.keys() - overruled)),
            for_compiler=tuple(each.name for each in for_compiler),
        )

    def _attempt_with_own_wheels(
        self, python: str, from_conda: dict[str, str], constraints: list[str]
    ) -> list[tuple[PypiPackage, int]]:
        """An add-on must be of the framework's variant. Only a solve tells which of them anything needs."""
        needed = {canonicalize_name(each.name): each.specifier for each in self.wanted}
        while True:
            for name in sorted((needed.keys() & self._own.builds.keys()) - self._own.taken.keys()):
                limits = (each.specifier for each in self._limits if each.name == name)
                self._own.take(name, reduce(and_, limits, needed[name]))
            lines = [*constraints, *self._own.constraints(self._scratch)]
            (self._scratch / "constraints.in").write_text("\n".join(lines), encoding="utf-8")
            found = self._attempt(python, from_conda)
            from_index = (canonicalize_name(each.name) for each, _ in found if each.from_index)
            needed = {name: SpecifierSet() for name in from_index if name in self._own.builds}
            if not needed:
                return found

    def _solve_apart(self, lines: list[str], python: str) -> list[tuple[PypiPackage, int]]:
        (self._scratch / "apart.in").write_text("\n".join(lines), encoding="utf-8")
        answer = self._scratch / "pylock.apart.toml"
        options = ["apart.in", "--no-deps", *self._for_target(python), "--output-file", answer.name]
        self._uv.solve([*options, *self._stand_ins.options], self._scratch, self._stand_ins.variables)
        return pylock.read_pylock(answer, self._stack, self._platform)

    def _solve_base(self, python: str) -> Base:
        """What it needs is read as of its own time, which is later than the program's."""
        day = self.cutoff.day and max(self.cutoff.day, self._stack.base_cutoff or self.cutoff.day)
        options = [*self._for_target(python), *cutoff_arguments(day, {})]
        try:
            base = solve_base(self._stack, self._platform, options, self._settings, self._scratch)
        except ToolError as error:
            if not (error.report.lacks_dates and self._lift(error.report, first=False)):
                raise
            return self._solve_base(python)
        if day != self.cutoff.day:
            self.cutoff.lifted = dict.fromkeys(base.needs, day) | self.cutoff.lifted
        return base

    def _attempt(self, python: str, from_conda: dict[str, str]) -> list[tuple[PypiPackage, int]]:
        for attempt in range(1, _MOST_LIFTS + 1):
            try:
                return self._from_cache(python) or self._from_index(python)
            except ToolError as error:
                if not self._lift(error.report, first=attempt == 1) or attempt == _MOST_LIFTS:
                    raise self._explain(error, from_conda) from None
        raise AssertionError("the last attempt returns or raises")

    def _from_cache(self, python: str) -> list[tuple[PypiPackage, int]] | None:
        """The answer without the network, if the index gave all that it rests on some minutes ago."""
        if not is_recent(self._settings, "listing", self._stack.build.distribution):
            return None
        try:
            found = self._solve_once(python, "--offline")
        except ToolError as error:
            # A project's pins take many solves, most of which fail. A failure may only mean that the cache
            # lacks a file, so it counts only if the index has led to the very same one.
            if self._of_project and is_recent(self._settings, *_conflict(error)):
                raise
            return None
        return found if all(self._is_recent(package) for package, _ in found) else None

    def _from_index(self, python: str) -> list[tuple[PypiPackage, int]]:
        try:
            found = self._solve_once(python)
        except Unsatisfiable as error:
            note_asked(self._settings, *_conflict(error))
            raise
        for package, _ in found:
            note_asked(self._settings, "listing", package.name)
        return found

    def _solve_once(self, python: str, *more: str) -> list[tuple[PypiPackage, int]]:
        pylock.write_preferences(answer := self._scratch / "pylock.toml", self._kept)
        self._compile(python, "--output-file", answer.name, *more)
        return pylock.read_pylock(answer, self._stack, self._platform)

    def _is_recent(self, package: PypiPackage) -> bool:
        """A branch or a URL may have moved since. What is on this machine, uv looks at each time."""
        return bool(package.path) or (
            package.from_index and is_recent(self._settings, "listing", package.name)
        )

    def _compiled(self, packages: list[PypiPackage]) -> set[str]:
        """The source packages whose makers build wheels for this platform, only not for this stack."""
        sdists = [package for package in packages if package.kind == "sdist"]
        # Opening a connection takes as long as asking for several listings on one that is open.
        with ThreadPoolExecutor(min(1 + len(sdists) // 5, 8)) as pool:
            found = pool.map(
                lambda each: has_wheels(each.name, each.version, self._platform, self._settings), sdists
            )
        return {package.name for package, compiled in zip(sdists, found, strict=True) if compiled}

    def _compile(self, python: str, *more: str) -> dict[str, set[str]]:
        arguments = ["requirements.in", "--constraints", "constraints.in"]
        arguments += ["--overrides", "overrides.in"] if self._overrides else []
        arguments += [*self._for_target(python), *more]
        arguments += [f"--only-binary={name}" for name in sorted(self._wheels_only)]
        arguments += cutoff_arguments(self.cutoff.day, self.cutoff.lifted)
        return self._uv.solve(
            [*arguments, *self._stand_ins.options], self._scratch, self._stand_ins.variables
        )

    def _for_target(self, python: str) -> list[str]:
        arguments = ["--python", str(self._interpreter), "--python-version", python, "--no-header"]
        return [*arguments, "--python-platform", pylock.uv_platform(self._platform, self._stack.glibc)]

    def _holds(self, companion: Requirement) -> bool:
        """A companion's range gives way to a pin of the user's that lies wholly outside it."""
        name = canonicalize_name(companion.name)
        for asked in self.wanted:
            if canonicalize_name(asked.name) != name or not asked.specifier:
                continue
            # The package index lists no local version, such as +cu118.
            public = SpecifierSet(re.sub(r"\+[\w.]+", "", str(asked.specifier)))
            if not self.cutoff.matching(name, public & companion.specifier):
                titles = " and ".join(map(str, self._stack.builds))
                message = f"{asked} is not known to work with {titles}; {companion} is."
                self.warnings.append(Note(code="companion-mismatch", message=message))
                return False
        return True

    def _lift(self, report: Report, *, first: bool) -> bool:
        """Moves the cut-off to a later day where that may fix a failure. Returns whether to try again."""
        if self.cutoff.day and report.lacks_dates:
            message = (
                "The package index does not say when its files were uploaded, so the newest versions within "
                "the known bounds were taken. They are not the ones that this release was proven with."
            )
            self.warnings.append(Note(code="no-upload-dates", message=message))
            self.cutoff.day = None
            return True
        # A source may only lack the tools to build it, which the cut-off hid too.
        if report.unbuilt and any(self.cutoff.lift_further(name, by_year=True) for name in report.too_new):
            return True
        if report.unbuilt and self._take_a_wheel(report.unbuilt):
            return True
        if first and self.cutoff.day and self.cutoff.lift_for(self.wanted, self._limits):
            return True
        if any([self.cutoff.lift_further(name) for name in report.too_new]):  # noqa: C419 (lift each)
            return True
        # The versions that something else needs of a freed pin may be older than its wheels.
        needed = self._freed.intersection(report.wheelless)
        self._freed -= needed
        self._wheels_only -= needed
        return bool(needed)

    def _take_a_wheel(self, name: str) -> bool:
        """A package that nobody pinned, and whose source does not build, moves on to its first wheels."""
        pinned = any(canonicalize_name(each.name) == name and each.specifier for each in self.wanted)
        if pinned or name in self._wheels_only:
            return False
        wheels = installable(name, self._stack.python, self._platform, self._settings, only_wheels=True)
        if not wheels:
            return False
        self._wheels_only.add(name)
        self.cutoff.lift_to_next(name, wheels)
        return True

    def with_dependents(self, names: set[str], packages: tuple[PypiPackage, ...], python: str) -> set[str]:
        """pip installs whatever a listed package requires, so those cannot be listed either."""
        if not names:
            return names
        pins = [f"{each.name}=={each.version}\n" for each in packages if each.from_index]
        (self._scratch / "graph.txt").write_text("".join(pins), encoding="utf-8")
        graph = partial(self._compile, python, "--output-file", "graph.txt", "--annotation-style", "line")
        try:
            users = graph("--offline")  # These packages have just been solved, so the cache has them.
        except ToolError:
            try:
                users = graph()
            except ToolError as error:
                raise self._explain(error, {}) from None
        # NVIDIA's wheels accept any version of one another.
        users = {
            name: {each for each in those if not each.startswith("nvidia-")} for name, those in users.items()
        }
        while more := {user for name in names for user in users.get(name, ())} - names:
            names = names | more
        return names

    def _explain(self, error: ToolError, from_conda: dict[str, str]) -> ToolError:
        """Adds to a conflict where each requirement came from, and what to do."""
        if self._stack.compiler and error.report.unbuilt and error.code == "build-failed":
            error.hint += (
                "; if its setup.py needs the real framework, make the environment without it, run "
                "`pip wheel --no-deps --no-build-isolation` there, and give that wheel to --pip"
            )
        if not isinstance(error, Unsatisfiable):
            return error
        build, named = self._stack.build, error.report.names
        added = [*self._limits, *map(Requirement, self._stack.requirements)]
        added += [Requirement(f"{p.name}=={p.version}") for p in self._stack.packages if p.source == "pypi"]
        titles = " and ".join(map(str, self._stack.builds))
        whose = " or ".join(each.describe() for each in self._stack.builds)
        lines = [f"these packages cannot be installed together with {titles}:", error.message]
        lines += [f"  envsmith adds {each}, which {whose} needs." for each in added if named(each.name)]
        lines += [f"  {name} {each} comes from conda." for name, each in from_conda.items() if named(name)]
        culprits = " or ".join(str(each) for each in self.wanted if named(each.name)) or "the package"
        option = framework_named(build.framework).option
        hint = f"loosen or drop {culprits}, or choose another release with {option}"
        if error.report.lacks_package:
            hint = "check the spelling; what is not on PyPI may be on conda-forge (--conda)"
        elif error.report.lacks_versions:
            hint += "; an index that answers with a login page seems to have none"
        return Unsatisfiable("\n".join(lines), error.report, hint=hint, code=error.code)


def _conflict(error: ToolError) -> tuple[object, ...]:
    """All that is read from a failure, to tell whether two are the same."""
    return "conflict", error.message, error.report.too_new, error.report.lacks_dates
