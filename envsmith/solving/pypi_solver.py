"""Solving PyPI packages with uv, as of the release's own time."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envsmith.errors import EnvsmithError, SolveError
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Note, Platform, Request, Stack
from envsmith.released import FRAMEWORK
from envsmith.solving import pylock
from envsmith.solving.cutoff import Cutoff
from envsmith.solving.failures import explain_failure
from envsmith.solving.index_pages import has_wheels, offers_wheels
from envsmith.solving.pypi_requirements import (
    index_requirements,
    requirement_line,
    stack_pins,
    user_requirements,
)
from envsmith.solving.recent import is_recent, note_asked
from envsmith.solving.stubs import stub_constraints
from envsmith.solving.uv import cutoff_arguments, run_uv
from envsmith.system.credentials import refused_login
from envsmith.system.process import Outcome
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings

_TOO_NEW = re.compile(r"`([\w.-]+)` was filtered by `exclude-newer")
UNBUILT = re.compile(r"Failed to (?:download and )?build `([\w.-]+)")
_MOST_LIFTS = 100
_BUILD_TOOLS = ("setuptools", "wheel")


@dataclass(frozen=True, kw_only=True)
class PypiSolution:
    packages: tuple[PypiPackage, ...]
    sizes: dict[str, int]
    beyond_pip: tuple[str, ...]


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
        self._kept = list(previous.pypi) if previous else []
        self._wheels_only: set[str] = set()
        self.warnings: list[Note] = []

        pins, users = stack_pins(stack, request), user_requirements(request)
        self.wanted = index_requirements(users)
        unchanged = set(previous.inputs.get("pip", ())) if previous else set()
        self._lines = [*pins.values(), *stack.requirements]
        for spec, parsed in zip(request.pip, users, strict=True):
            same = redact(str(parsed.requirement or spec.strip())).lower() in map(str.lower, unchanged)
            self._lines.append(requirement_line(parsed, self._kept if same else []))

        day = request.exclude_newer or stack.cutoff
        lifted = dict(previous.lifted) if previous else {}
        # A project in a folder or in git is of today, and so are the tools that build it.
        timeless = [*pins, *(_BUILD_TOOLS if any(each.url or each.path for each in users) else ())]
        self.cutoff = Cutoff(day, lifted | dict.fromkeys(timeless), stack.python, settings)
        freed = index_requirements(user_requirements(original)) if original and self.cutoff.day else []
        # A pin that gives way stays of its own time. Among its older versions, uv would build each sdist to
        # read it.
        self.cutoff.lift_for(freed, map(Requirement, stack.bounds))
        now = {canonicalize_name(each.name): each.specifier for each in self.wanted}
        self._wheels_only |= {
            name
            for each in freed
            if each.specifier
            and not now.get(name := canonicalize_name(each.name), True)
            and offers_wheels(each, platform, settings)
        }
        self._limits = [
            *map(Requirement, stack.bounds),
            *filter(self._holds, map(Requirement, stack.companions)),
        ]

    def solve(self, python: str, from_conda: dict[str, str]) -> PypiSolution:
        """`from_conda` has the versions of the distributions that conda installs."""
        others = set(framework_named(FRAMEWORK).distributions) - {self._stack.build.distribution}
        provided = from_conda | dict.fromkeys(sorted(others), self._stack.build.release)
        constraints = [*map(str, self._limits), *stub_constraints(provided, self._scratch)]
        (self._scratch / "requirements.in").write_text("\n".join(self._lines), encoding="utf-8")
        (self._scratch / "constraints.in").write_text("\n".join(constraints), encoding="utf-8")
        found = self._attempt(python, from_conda)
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
                    f"No wheel of {', '.join(sorted(compiled))} fits, so building needs a compiler, and "
                    "can take long."
                )
                self.warnings.append(Note(code="needs-compiler", message=message))
                break
        packages = tuple(package for package, _ in found if package.name not in provided)
        for package in packages:
            if package.from_index and not package.sha256:
                raise SolveError(f"the index gives no sha256 for {package.name}", hint="use one that does")
        awkward = {package.name for package, _ in found if package.name in others}
        awkward |= {package.name for package in packages if not package.from_index and package.kind != "url"}
        return PypiSolution(
            packages=packages,
            sizes={package.name: size for package, size in found},
            beyond_pip=tuple(sorted(self._with_dependents(awkward, packages, python) - provided.keys())),
        )

    def _attempt(self, python: str, from_conda: dict[str, str]) -> list[tuple[PypiPackage, int]]:
        answer = self._scratch / "pylock.toml"
        if is_recent(self._settings, "listing", self._stack.build.distribution):
            pylock.write_preferences(answer, self._kept)
            if self._compile(python, "--output-file", answer.name, "--offline").ok:
                found = pylock.read_pylock(answer, self._stack, self._platform)
                if all(self._is_recent(package) for package, _ in found):
                    return found
        for attempt in range(_MOST_LIFTS):
            pylock.write_preferences(answer, self._kept)
            outcome = self._compile(python, "--output-file", answer.name)
            if outcome.ok or not self._lift(outcome.stderr, first=attempt == 0):
                break
        if not outcome.ok:
            raise self._failure(outcome.stderr, from_conda)
        found = pylock.read_pylock(answer, self._stack, self._platform)
        for package, _ in found:
            note_asked(self._settings, "listing", package.name)
        return found

    def _is_recent(self, package: PypiPackage) -> bool:
        """A branch or a URL may have moved since. What is on this machine, uv looks at each time."""
        return bool(package.path) or (
            package.from_index and is_recent(self._settings, "listing", package.name)
        )

    def _compiled(self, packages: list[PypiPackage]) -> set[str]:
        """The source packages whose makers build wheels for this platform, only not for this stack."""
        sources = [package for package in packages if package.kind == "sdist"]
        with ThreadPoolExecutor(8) as pool:
            found = pool.map(
                lambda each: has_wheels(each.name, each.version, self._platform, self._settings), sources
            )
        return {package.name for package, compiled in zip(sources, found, strict=True) if compiled}

    def _compile(self, python: str, *more: str) -> Outcome:
        arguments = ["pip", "compile", "requirements.in", "--constraints", "constraints.in", "--no-sources"]
        arguments += ["--python", str(self._interpreter), "--python-version", python, "--no-header"]
        arguments += ["--python-platform", pylock.uv_platform(self._platform, self._stack.glibc), *more]
        arguments += [f"--only-binary={name}" for name in sorted(self._wheels_only)]
        arguments += cutoff_arguments(self.cutoff.day, self.cutoff.lifted)
        return run_uv(arguments, stack=self._stack, settings=self._settings, scratch=self._scratch)

    def _holds(self, companion: Requirement) -> bool:
        """A companion's range gives way to a pin of the user's that lies wholly outside it."""
        name = canonicalize_name(companion.name)
        for asked in self.wanted:
            if canonicalize_name(asked.name) != name or not asked.specifier:
                continue
            if not self.cutoff.matching(name, asked.specifier & companion.specifier):
                message = f"{asked} is not known to work with {self._stack.build}; {companion} is."
                self.warnings.append(Note(code="companion-mismatch", message=message))
                return False
        return True

    def _lift(self, said: str, *, first: bool) -> bool:
        if self.cutoff.day and "missing an upload date" in said:
            message = (
                "The package index does not say when its files were uploaded, so the newest versions within "
                "the known bounds were taken. They are not the ones that this release was proven with."
            )
            self.warnings.append(Note(code="no-upload-dates", message=message))
            self.cutoff.day = None
            return True
        if (unbuilt := UNBUILT.search(said)) and self._take_a_wheel(unbuilt[1]):
            return True
        names = dict.fromkeys(_TOO_NEW.findall(said))
        if first and self.cutoff.day and self.cutoff.lift_for(self.wanted, self._limits):
            return True
        return any([self.cutoff.lift_further(name) for name in names])  # noqa: C419 (each must be lifted)

    def _take_a_wheel(self, name: str) -> bool:
        """A package that nobody pinned, and whose source does not build, moves on to its first wheels."""
        pinned = any(canonicalize_name(each.name) == name and each.specifier for each in self.wanted)
        if (
            pinned
            or name in self._wheels_only
            or not offers_wheels(Requirement(name), self._platform, self._settings)
        ):
            return False
        self._wheels_only.add(name)
        self.cutoff.lift_further(name)
        return True

    def _with_dependents(self, names: set[str], packages: tuple[PypiPackage, ...], python: str) -> set[str]:
        """pip installs whatever a listed package requires, so those cannot be listed either."""
        if not names:
            return names
        pins = [f"{each.name}=={each.version}\n" for each in packages if each.from_index]
        (self._scratch / "graph.txt").write_text("".join(pins), encoding="utf-8")
        outcome = self._compile(python, "--output-file", "graph.txt", "--annotation-style", "line")
        if not outcome.ok:
            raise self._failure(outcome.stderr, {})
        users = defaultdict(set)
        for name, via in re.findall(r"^([\w.-]+)[= ].*# via (.*)$", outcome.stdout, re.MULTILINE):
            users[name] = {user for user in via.split(", ") if not user.startswith("-")}
        while more := set().union(*(users[name] for name in names)) - names:
            names = names | more
        return names

    def _failure(self, said: str, from_conda: dict[str, str]) -> EnvsmithError:
        said = redact(said[said.find("error:") :] if "error:" in said else said).strip()
        if refusal := refused_login("solving PyPI packages", said):
            return refusal
        if "No solution found when resolving dependencies" not in said or "Failed to build" in said:
            return explain_failure("solving PyPI packages", said)
        explanation = said.partition("\n\nhint:")[0].partition("cause:")[2] or said
        explanation = "\n".join("  " + line.strip() for line in explanation.strip().splitlines())

        def mentioned(name: str) -> bool:
            return bool(re.search(rf"(?<![\w.-]){re.escape(canonicalize_name(name))}(?![\w-])", explanation))

        release = f"{self._stack.build}"
        notes = [
            f"  envsmith adds {each}, which {release} needs." for each in self._limits if mentioned(each.name)
        ]
        notes += [
            f"  {name} {each} comes from conda." for name, each in from_conda.items() if mentioned(name)
        ]
        culprits = [str(each) for each in self.wanted if mentioned(each.name)]
        hint = f"loosen or drop {' or '.join(culprits) or 'the package'}, or choose another release with --tf"
        if "not found in the package registry" in explanation:
            hint = "check the spelling; what is not on PyPI may be on conda-forge (--conda)"
        elif re.search(r"there are no versions of [\w.-]+ ", explanation):
            hint += "; an index that answers with a login page seems to have none"
        message = "\n".join(
            [f"these packages cannot be installed together with {release}:", explanation, *notes]
        )
        return SolveError(message, hint=hint, code="pip-conflict")
