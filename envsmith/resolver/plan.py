"""A build with the Python and libraries that suit a target best, for the rules to judge."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.matrix.rows import Build, Bundle, Group, Library
from envsmith.model import Request, Target
from envsmith.resolver import kernels, wishes
from envsmith.resolver.bridges import base_builds
from envsmith.resolver.library_choice import (
    choose_libraries,
    cudnn_floor,
    cudnn_kernels,
    glibc_needed,
)
from envsmith.resolver.variants import best_first
from envsmith.system.versions import at_least, numbers


@dataclass(frozen=True, kw_only=True)
class Plan:
    framework: Framework
    version: str
    builds: tuple[Build, ...]
    """Every build of this release and flavor for the platform. With a bridge, those of its bases."""
    build: Build | None = None
    python: str | None = None
    toolkit: Bundle | None = None
    cudnn: Bundle | None = None
    cudnn_floor: str | None = None
    asked_python: str | None = None
    asked_cuda: str | None = None
    asked_variant: str | None = None

    @property
    def flavor(self) -> str | None:
        return self.build.flavor if self.build else self.builds[0].flavor if self.builds else None

    @property
    def brings_cuda(self) -> bool:
        return bool(self.build and _brings_cuda(self.build, self.framework))

    @property
    def title(self) -> str:
        return f"{self.framework.title} {self.version}"

    def library_kernels(self) -> dict[str, Group]:
        names = self.build.toolkit_names if self.build else []
        found = kernels.loaded_kernels(self.toolkit, names) if self.toolkit else {}
        return found | (cudnn_kernels(self.cudnn) if self.cudnn else {})


def make_plan(version: str, request: Request, target: Target, matrix: Matrix) -> Plan:
    """The likeliest of `make_plans`."""
    return next(make_plans(version, request, target, matrix))


def make_plans(version: str, request: Request, target: Target, matrix: Matrix) -> Iterator[Plan]:
    """One for each variant that may serve, best first. Where none may, one that has no build."""
    flavor, variant = wishes.flavor_of(request, matrix), wishes.variant_of(request.release, matrix.framework)
    gives_way = wishes.variant_gives_way(request)

    def is_asked(build: Build) -> bool:
        stands_in = flavor is None and matrix.flavor(build.flavor).stands_in
        return build.own if request.wheel else not build.own and (build.flavor == flavor or stands_in)

    builds = tuple(b for b in matrix.builds.get(version, ()) if b.platform == target.platform and is_asked(b))
    if flavor and (bridge := matrix.flavor(flavor).bridge):
        builds = base_builds(flavor, bridge, target.platform, matrix)
    bare = Plan(
        framework=matrix.framework,
        version=version,
        builds=builds,
        asked_python=request.python,
        asked_cuda=request.cuda,
        asked_variant=None if gives_way else variant,
    )
    if not matrix.framework.has_variants:
        yield _filled(bare, builds, request, target, matrix)
        return
    variants = best_first(offered_variants(bare, target), target, matrix)
    if gives_way and target.gpus:
        own = best_first(offered_variants(replace(bare, asked_variant=variant), target), target, matrix)
        variants = [*own, *(build for build in variants if build not in own)]
    yield from (_filled(bare, (build,), request, target, matrix) for build in variants)
    yield from [] if variants else [bare]


def offered_variants(plan: Plan, target: Target) -> list[Build]:
    """A variant that nobody has seen on its index is taken only by name."""
    if plan.asked_variant:
        named = [build for build in plan.builds if build.variant == plan.asked_variant]
    else:
        named = [build for build in plan.builds if build.confirmed]
    if not target.gpus:
        return named
    # Any other build runs on several toolkits, among which `choose_libraries` looks.
    wanted = wishes.accepts(plan.asked_cuda, "--cuda")
    return [b for b in named if b.kernels and (wanted(b.cuda or "") or not _brings_cuda(b, plan.framework))]


def _filled(bare: Plan, builds: tuple[Build, ...], request: Request, target: Target, matrix: Matrix) -> Plan:
    build, python = _choose_build(builds, request, target, matrix)
    plan = replace(bare, build=build, python=python)
    if not (build and build.kernels and target.gpus):
        return plan
    floor = cudnn_floor(build, matrix)
    if plan.brings_cuda:
        toolkit, cudnn = own_libraries(build)
    else:
        registry = matrix.flavor(build.flavor).libraries_from
        toolkit, cudnn = choose_libraries(build, floor, request.cuda, registry, target, matrix)
    return replace(plan, toolkit=toolkit, cudnn=cudnn, cudnn_floor=floor)


def _brings_cuda(build: Build, framework: Framework) -> bool:
    # A wheel that the user compiled links the toolkit that it was compiled with, and brings none.
    only_links = build.own and build.loads and not build.takes_wheels
    return framework.wheels_bring_cuda and build.origin != "conda" and not only_links


def own_libraries(build: Build) -> tuple[Bundle | None, Bundle | None]:
    """The toolkit and the cuDNN that a wheel holds or pins."""
    cuda = build.cuda or "0"
    return lent(cuda, cuda, build.toolkit_names), lent(build.cudnn, cuda, ()) if build.cudnn else None


def lent(version: str, cuda: str, names: Iterable[str]) -> Bundle:
    """Libraries that come with a framework's wheel, so that envsmith installs no package for them."""
    return Bundle(version, cuda, "pypi", (), dict.fromkeys(names, Library(Group())), brought=True)


def usable_builds(builds: tuple[Build, ...], target: Target, matrix: Matrix) -> list[Build]:
    """A release may be published under several names. These builds have the one that suits the target."""
    order = [each.name for each in matrix.framework.scanned] if target.gpus else [matrix.framework.plain]
    usable = [build for build in builds if not target.gpus or build.kernels or build.flavor]
    names = [build.distribution for build in usable]
    name = next((each for each in (*order, *names) if each in names), None)
    return [build for build in usable if build.distribution == name]


def _choose_build(
    builds: tuple[Build, ...], request: Request, target: Target, matrix: Matrix
) -> tuple[Build | None, str | None]:
    wanted = wishes.accepts(request.python, "--python")
    of_project = request.leeway.python if request.leeway else None
    suits_project = wishes.accepts(of_project, "--python")
    stated = numbers((of_project or "").lstrip("<>=~! "))
    oldest = packaging_facts().oldest_python
    capped = for_release(matrix.pythons, builds[0].version) if builds else []

    def merit(choice: tuple[Build, str]) -> tuple[object, ...]:
        build, python = choice
        loads = not target.glibc or at_least(target.glibc, glibc_needed(build))
        near = -abs(numbers(python)[1] - stated[1]) if stated[:1] == (3,) and len(stated) > 1 else 0
        near = -numbers(python)[1] if stated[:1] == (2,) else near
        suits = suits_project(python)
        bridge = matrix.flavor(build.flavor).bridge
        preferred = (-bridge.pythons.index(python),) if bridge else numbers(python)
        settled = all(at_least(row.newest, python) for row in capped)
        return at_least(python, oldest), loads, suits, 0 if suits else near, settled, preferred

    usable = usable_builds(builds, target, matrix)
    choices = [(build, python) for build in usable for python in build.pythons if wanted(python)]
    return max(choices, key=merit) if choices else (None, None)
