"""From a resolution to a lock: conda's packages first, then PyPI's on top of them."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from envsmith.errors import IncompatibleError, Report, SolveError, Unsatisfiable
from envsmith.locks.environment_file import left_out_warning
from envsmith.locks.inputs import describe_inputs
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.locks.withheld_tokens import token_warning
from envsmith.matrix.frameworks import bridge_of
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.matrix.platforms import is_windows
from envsmith.model import Leeway, Registry, Request, Resolution, Stack, Target
from envsmith.resolver.guests import without_guest_pins
from envsmith.resolver.project_pins import clashes
from envsmith.solving.bridge_base import bridge_sources
from envsmith.solving.conda_request import CondaRequest
from envsmith.solving.conda_solver import locked, python_distributions
from envsmith.solving.index_pages import installable
from envsmith.solving.interpreter import solver_python
from envsmith.solving.leeway import Relaxer
from envsmith.solving.listings import import_reader_meanwhile, read_ahead
from envsmith.solving.pypi_requirements import index_requirements, user_requirements
from envsmith.solving.pypi_solver import PypiSolution, PypiSolver
from envsmith.solving.recent import is_recent
from envsmith.solving.twins import Twins
from envsmith.solving.uv_setup import uv_for
from envsmith.system.once import Once
from envsmith.system.progress import SILENT, Progress
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.system.versions import at_least
from envsmith.tools.rattler.repodata import Record

_MOST_ROUNDS = 12
_CONDA_FAILURES = ("conda-conflict", "toolkit-not-on-channel")
_ONLY_FOR_PIP = ("setuptools", "wheel", "packaging", "certifi")
"""conda installs these beside pip. They are pure Python, so PyPI may replace one that conda lacks."""


def solve_lock(
    resolution: Resolution,
    name: str,
    matrix: Matrix,
    settings: Settings,
    *,
    previous: Lock | None = None,
    progress: Progress = SILENT,
    shared: Once[Lock] | None = None,
) -> Lock:
    """Pins of `previous` are kept wherever they still fit. Calls with one `shared` solve equal work once."""
    target, stack = resolution.target, resolution.stack
    if stack is None:
        raise IncompatibleError(resolution.summary, hint="see the resolution's reasons and alternatives")
    inputs, request = (
        describe_inputs(resolution.request, target),
        without_guest_pins(resolution.request, stack),
    )
    resolution = replace(resolution, request=request)
    oldest = packaging_facts().oldest_python
    if not at_least(stack.python, oldest):
        hint = f"choose a release, or a --python, of {oldest} or later"
        raise SolveError(f"envsmith cannot lock packages for Python {stack.python}", hint=hint)
    if previous and not _is_of_the_same_time(previous, request, stack):
        previous = None

    def solve_packages() -> Lock:
        with progress.step(f"Solving {name}"):
            try:
                return solve_with(settings)
            except SolveError as error:
                # What a server lacked some minutes ago may be there now. Only a project's solve takes
                # a conflict on PyPI from the cache, as any other has asked the index again by now.
                of_project = request.leeway and error.code == "pip-conflict"
                if not (settings.reuse_answers and (of_project or error.code in _CONDA_FAILURES)):
                    raise
                return solve_with(replace(settings, reuse_answers=False))

    def solve_with(settings: Settings) -> Lock:
        if not (settings.pypi_index or is_recent(settings, "listing", stack.build.distribution)):
            import_reader_meanwhile()
        conda = CondaRequest(request, stack, target, settings, previous)

        solve = partial(_solve, resolution, conda, previous, settings, progress)

        @cache
        def versions(registry: Registry, package: str) -> list[Version]:
            if registry == "conda":
                return conda.versions(package)
            failed = bool(request.leeway and canonicalize_name(package) in dict(request.leeway.unbuilt))
            return installable(package, stack.python, target.platform, settings, only_wheels=failed)

        if request.leeway:
            read_ahead(index_requirements(user_requirements(request)), settings)
            known = list(clashes(request, stack, matrix))
            return Relaxer(request, solve, versions, Twins(conda, settings), known).run()
        return solve(request)

    # Jobs share a solve if they agree in these, which alone decide the packages.
    work = (
        replace(
            request.with_releases(dict.fromkeys(request.releases, "")), name=None, options=None, variables=()
        ),
        replace(stack, min_driver=None, compiles_kernels=False, variables=(), proven=None, evidence=None),
        target.platform,
        previous and (previous.conda, previous.pypi, tuple(previous.lifted.items())),
    )
    return replace(
        (shared or Once()).get(work, solve_packages),
        name=name,
        verdict=resolution.verdict,
        target=Target(
            platform=target.platform,
            gpus=tuple(sorted(set(target.gpus), key=lambda gpu: (gpu.compute_capability, gpu.name))),
            driver=target.driver if target.gpus else None,
        ),
        stack=replace(stack, proven=None, evidence=None),
        inputs=inputs,
        variables=tuple(sorted((dict(stack.variables) | dict(request.variables)).items())),
    )


def _solve(
    resolution: Resolution,
    conda: CondaRequest,
    previous: Lock | None,
    settings: Settings,
    progress: Progress,
    request: Request,
) -> Lock:
    """`request` is the resolution's, perhaps with pins that have given way."""
    target, stack = resolution.target, resolution.stack
    assert stack
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        request = conda.with_add_ons(request, index_requirements(user_requirements(request)))
        records = conda.solve(request.conda)
        pypi = PypiSolver(
            request,
            stack,
            target.platform,
            previous=previous,
            interpreter=solver_python(stack.python, settings, progress),
            settings=settings,
            scratch=Path(scratch),
            original=resolution.request if request.leeway else None,
        )
        records, solution = _agree(partial(conda.solve, request.conda), records, pypi, request.leeway)
        compiled, beyond_pip = tuple[str, ...](), set(solution.beyond_pip)
        if stack.compiler:
            from envsmith.solving.sources import packages_to_compile

            so_far = _lock_of(resolution, solution.packages)
            compiled = packages_to_compile(so_far, settings, progress)
            # pip would build them apart from the framework, and fail.
            beyond_pip |= pypi.with_dependents(set(compiled), solution.packages, stack.python)
    with_more = conda.with_add_ons(request, (Requirement(p.name) for p in solution.packages if p.from_index))
    if request.leeway and not is_windows(target.platform):
        with_more = conda.with_system_libraries(with_more, solution.packages)
    if set(with_more.conda) != set(request.conda):
        return _solve(resolution, conda, previous, settings, progress, with_more)
    extra_index = uv_for(stack, settings).nvidia_index
    sizes = solution.sizes | {record.name.normalized: record.size or 0 for record in records}
    lock = replace(
        _lock_of(resolution, solution.packages),
        channels=tuple(redact(channel) for channel in conda.channels),
        conda=tuple(sorted(map(locked, records), key=lambda package: package.name)),
        bridge_sources=bridge_sources(bridge, settings) if (bridge := bridge_of(stack.build)) else (),
        cutoff=pypi.cutoff.day,
        lifted=dict(sorted(pypi.cutoff.lifted.items())),
        beyond_pip=tuple(sorted(beyond_pip)),
        compiled=compiled,
        for_compiler=solution.for_compiler,
        extra_index=extra_index and redact(extra_index),
        megabytes={package: size >> 20 for package, size in sorted(sizes.items()) if size >> 20},
    )
    if is_windows(target.platform):
        from envsmith.solving.compilers import check_no_compiler_is_needed

        check_no_compiler_is_needed(lock, settings, progress)
    return replace(lock, warnings=(*pypi.warnings, *left_out_warning(lock), *token_warning(lock)))


def _lock_of(resolution: Resolution, pypi: tuple[PypiPackage, ...]) -> Lock:
    """Enough of one to fetch its PyPI packages."""
    verdict, target, stack = resolution.verdict, resolution.target, resolution.stack
    assert stack
    return Lock(
        name="", verdict=verdict, target=target, stack=stack, inputs={}, channels=(), conda=(), pypi=pypi
    )


def _is_of_the_same_time(previous: Lock, request: Request, stack: Stack) -> bool:
    day = request.exclude_newer and request.exclude_newer.isoformat()
    before, now = previous.stack.releases, stack.releases
    # A framework that came or went leaves the others' pins as they are.
    shared = before.keys() & now.keys()
    same = bool(shared) and all(before[name] == now[name] for name in shared)
    return (
        same
        and previous.stack.build.runs_on == stack.build.runs_on
        and previous.inputs.get("exclude_newer") == day
    )


def _agree(
    solve_conda: Callable[[tuple[Requirement, ...]], list[Record]],
    records: list[Record],
    pypi: PypiSolver,
    leeway: Leeway | None,
) -> tuple[list[Record], PypiSolution]:
    """Where PyPI's packages need another version of what conda installs, conda is asked for that."""
    needs: list[Requirement] = []
    # What a project lists for pip may replace conda's copy, as it did in the project's own environment.
    listed = {str(canonicalize_name(each.name)) for each in pypi.wanted if leeway}
    overlaid = set(listed) if leeway and leeway.exported else set()
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        python = next(str(record.version) for record in records if record.name.normalized == "python")
        distributions = python_distributions(records)
        from_conda = {
            name: str(record.version) for name, record in distributions.items() if name not in overlaid
        }
        try:
            return records, pypi.solve(python, from_conda)
        except Unsatisfiable as error:
            unmet = [need for need in _unmet(error.report, from_conda) if need not in needs]
            if not unmet or not rounds_left:
                raise
            try:
                records = solve_conda((*needs, *unmet))
                needs += unmet
            except Unsatisfiable as refusal:
                spare = {need.name for need in unmet if need.name in (*_ONLY_FOR_PIP, *listed)}
                if not spare:
                    report = error.report._replace(packages=error.report.packages | refusal.report.packages)
                    message = f"{error.message}\n{refusal.message}"
                    raise Unsatisfiable(message, report, hint=refusal.hint, code=error.code) from None
                overlaid |= spare
    raise AssertionError("the last round returns or raises")


def _unmet(report: Report, from_conda: dict[str, str]) -> list[Requirement]:
    """The first requirement in uv's report that each of conda's versions fails."""
    unmet: dict[str, Requirement] = {}
    for name, specifier in report.ranges:
        if name in from_conda and not SpecifierSet(specifier).contains(from_conda[name], prereleases=True):
            unmet.setdefault(name, Requirement(name + specifier))
    return list(unmet.values())
