"""What py-rattler is asked for: Python, the stack's conda packages and the user's."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from envsmith.errors import InputError, Report, SolveError, Unsatisfiable
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.packaging import conda_renames, packaging_facts
from envsmith.matrix.variants import CPU, cuda_of
from envsmith.model import Package, Request, Stack, StackBuild, Target
from envsmith.solving.conda_solver import CondaSolver
from envsmith.system.requirements import check_channel, check_conda
from envsmith.system.secrets import redact
from envsmith.system.settings import CONDA_FORGE, Settings
from envsmith.system.versions import within
from envsmith.tools.rattler.repodata import Record, matches, name_of

_MOST_LINES = 25


class CondaRequest:
    def __init__(
        self, request: Request, stack: Stack, target: Target, settings: Settings, previous: Lock | None
    ) -> None:
        for spec in request.conda:
            check_conda(spec)
        named = [*request.channels, *(spec.rpartition("::")[0] for spec in request.conda if "::" in spec)]
        extra = [
            folder.as_uri() if (folder := check_channel(each, request.folder)) else each for each in named
        ]
        self.channels = list(dict.fromkeys([CONDA_FORGE, *(channel.rstrip("/") for channel in extra)]))
        self._request, self._stack, self._platform = request, stack, target.platform
        self._kept = previous.conda if previous else ()
        self._builds = stack.builds_from("conda")
        cuda = next((cuda_of(build.variant or CPU) for build in self._builds), None)
        self._solver = CondaSolver(self.channels, target.platform, stack.glibc, settings, cuda)
        self._cuda = [each for each in stack.packages if each.source == "conda"]
        self._frameworks = [framework_named(build.framework) for build in stack.builds]

    def solve(self, asked: tuple[str, ...], needs: tuple[Requirement, ...] = ()) -> list[Record]:
        """`needs` is what PyPI packages need of the distributions that conda installs."""
        for framework in self._frameworks:
            if clash := next((spec for spec in asked if name_of(spec) in framework.conda_packages), None):
                hint = f"choose the release with {framework.option}"
                raise InputError(f"{clash} would be a second {framework.title}", hint=hint)
        _check_none_needs_its_script(map(name_of, asked))
        specs = [f"python {self._stack.python}.*", "pip", *map(self._spec, self._cuda), *asked]
        specs += [_of_variant(build.distribution, f"=={build.release}", build) for build in self._builds]
        specs += self._stack.compiler.conda if self._stack.compiler else ()
        pinned = {name_of(spec) for spec in asked if name_of(spec) != spec}
        companions = [each for each in map(Requirement, self._stack.companions) if each.name not in pinned]
        limits = [*map(Requirement, self._stack.bounds), *companions, *needs]
        # Beside conda's own build, the framework's other names are metapackages that add-ons depend on.
        own = {build.framework for build in self._builds}
        others = [name for each in self._frameworks if each.name not in own for name in each.conda_packages]
        constraints = [f"{name} <0a0" for name in others]
        constraints += [spec for requirement in limits for spec in _as_conda(requirement)]
        day = self._request.exclude_newer or self._stack.cutoff
        try:
            records = self._solver.solve_as_of(day, specs, constraints, self._kept)
        except Unsatisfiable as error:
            raise self._explain(error, asked, limits) from None
        _check_none_needs_its_script(record.name.normalized for record in records)
        return records

    def with_add_ons(self, request: Request, needed: Iterable[Requirement]) -> Request:
        """An add-on from PyPI does not load into conda's build of a framework, so conda's takes its place."""
        builds = {name: build for build in self._builds for name in framework_named(build.framework).paired}
        paired = {each.name: each.specifier for each in map(Requirement, self._stack.companions)}
        specs = {}
        for each in needed:
            if build := builds.get(name := canonicalize_name(each.name)):
                specs[name] = spec = _of_variant(name, str(paired.get(name, "*")), build)
                self._check_it_exists(name, spec, build)
        kept = (spec for spec in request.conda if name_of(spec) not in specs)
        return replace(request, conda=(*kept, *specs.values())) if specs else request

    def with_system_libraries(self, request: Request, packages: Iterable[PypiPackage]) -> Request:
        """With the libraries that these open and do not bring, where a channel has them."""
        versions, listed = {each.name: each.version for each in packages}, set(map(name_of, request.conda))
        needs = (row for row in packaging_facts().system_needs if row.name in versions)
        specs = (row.conda for row in needs if within(versions[row.name], row.releases))
        more = (spec for spec in specs if name_of(spec) not in listed and self.records(name_of(spec)))
        return replace(request, conda=(*request.conda, *more))

    def _check_it_exists(self, name: str, spec: str, build: StackBuild) -> None:
        records = [record for record in self._solver.records([name]) if matches(record, spec)]
        tags = (re.search(r"py(3)(\d+)", str(record.build)) for record in records)
        pythons = sorted({".".join(tag.groups()) if tag else self._stack.python for tag in tags})
        if self._stack.python not in pythons:
            message = f"conda-forge has no {name} for {build.describe()} and Python {self._stack.python}"
            other = f"a release or variant of {build.title} that is a wheel"
            raise Unsatisfiable(
                f"{message}, and PyPI's does not fit that build",
                Report(frozenset([name])),
                hint=f"drop {name}, or choose {'--python ' + ' or '.join(pythons) if pythons else other}",
                code="companion-mismatch",
            )

    def records(self, name: str) -> list[Record]:
        return self._solver.records([name])

    def versions(self, name: str) -> list[Version]:
        """Those that are not built for another Python, oldest first."""
        other_python = re.compile(rf"py(?!{self._stack.python.replace('.', '')}(?!\d))\d\d")
        found = set()
        for record in self._solver.records([name]):
            with suppress(InvalidVersion):
                found |= set() if other_python.search(str(record.build)) else {Version(str(record.version))}
        return sorted(found)

    def _spec(self, package: Package) -> str:
        """The build that was measured, unless the channel has only other builds of that version."""
        spec = f"{package.name} {'' if package.version.endswith('*') else '=='}{package.version}"
        builds = [str(each.build) for each in self._solver.records([package.name]) if matches(each, spec)]
        if builds:
            return f"{spec} {package.build}" if package.build in builds else spec
        hint = "check your mirror, or add a channel that has it with --channel"
        if self._stack.missing_channel:
            hint = f"add --channel {self._stack.missing_channel}, whose terms of service then apply"
        where = " or ".join(map(redact, self.channels))
        message = f"{where} has no {package.name} {package.version} for {self._platform}"
        raise SolveError(message, hint=hint, code="toolkit-not-on-channel")

    def _explain(self, error: Unsatisfiable, asked: tuple[str, ...], limits: list[Requirement]) -> SolveError:
        for name in map(name_of, asked):
            if not self._solver.records([name]):
                hint = "check the spelling, add its channel with --channel, or take it from PyPI with --pip"
                message, report = f"no channel has the conda package {name}", Report(frozenset([name]))
                return Unsatisfiable(message, report, hint=hint, code=error.code)
        release = f"{self._stack.build} (Python {self._stack.python})"
        said = list(dict.fromkeys(error.message.splitlines()))
        lines = [f"these conda packages cannot be installed together with {release}:", *said[:_MOST_LINES]]
        lines += ["..."] * (len(said) > _MOST_LINES)
        lines += [f"The PyPI packages need {each}." for each in limits if error.report.names(each.name)]
        culprits = " or ".join(spec for spec in asked if error.report.names(name_of(spec))) or "the pin"
        option = self._frameworks[0].option
        hint = f"loosen or drop {culprits}, take it from PyPI with --pip, or choose another release with "
        return Unsatisfiable("\n".join(lines), error.report, hint=hint + option, code=error.code)


def _of_variant(name: str, versions: str, build: StackBuild) -> str:
    """conda-forge has the CUDA in a build's string, as in cuda112py39h4de5995_1 or py38cuda112h04b465a_0."""
    return f"{name} {versions} *cuda{str(build.variant).removeprefix('cu')}*"


def _as_conda(requirement: Requirement) -> list[str]:
    """conda constraints that say the same, under each name that conda may use."""
    name = canonicalize_name(requirement.name)
    renamed = {conda for conda, pypi in conda_renames().items() if pypi == name}
    names = renamed or {name, name.replace("-", "_")}
    return [f"{each} {requirement.specifier}" for each in sorted(names) if requirement.specifier]


def _check_none_needs_its_script(names: Iterable[str]) -> None:
    """Some conda packages hold nothing but an install script, which envsmith does not run."""
    asked = set(names)
    for name, script, instead in packaging_facts().script_packages:
        if name in asked:
            raise InputError(
                f"the conda package {name} would be empty: {script}, and envsmith runs no install scripts",
                hint=f"drop {name}, or what depends on it; {instead}",
                code="needs-link-script",
            )
