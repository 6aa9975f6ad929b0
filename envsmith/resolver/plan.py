"""A build with the Python and libraries that suit a target best, for the rules to judge."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.matrix.rows import Build, Bundle, Group, Library
from envsmith.model import Registry, Request, Target
from envsmith.resolver import kernels, wishes
from envsmith.resolver.bridges import base_builds
from envsmith.resolver.kernels import knows
from envsmith.resolver.variants import best_first
from envsmith.system.versions import at_least, numbers, series, within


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
        return found | (_cudnn_kernels(self.cudnn) if self.cudnn else {})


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


def glibc_needed(*parts: Build | Bundle | None) -> str:
    most = max((part.glibc for part in parts if part and part.glibc), key=numbers, default="2")
    rounded = (to for span, to in packaging_facts().glibc.items() if within(most, span))
    return next(rounded, series(most))


def cudnn_floor(build: Build, matrix: Matrix) -> str | None:
    """The oldest cuDNN that the build accepts. Where its binary tells only the major, its metadata or its
    makers' table gives the minor.
    """
    if not build.cudnn:
        return None
    named = (*build.and_cuda, *build.floors)
    floors = [build.cudnn, *(series(version) for name, version in named if "cudnn" in name)]
    if "." not in build.cudnn:
        floors += [row.cudnn for row in matrix.tested if row[:2] == (build.platform, series(build.version))]
    return max((floor for floor in floors if within(floor, build.cudnn.partition(".")[0])), key=numbers)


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


def _cudnn_kernels(cudnn: Bundle) -> dict[str, Group]:
    # cuDNN opens its own parts at run time, so all of them count.
    return kernels.loaded_kernels(cudnn, cudnn.libraries)


def choose_libraries(
    build: Build,
    floor: str | None,
    asked: str | None,
    registry: Registry | None,
    target: Target,
    matrix: Matrix,
) -> tuple[Bundle | None, Bundle | None]:
    """The toolkit and cuDNN with the fewest faults here. A tie goes to the oldest, which was tested."""
    gpus = {gpu.compute_capability for gpu in target.gpus}
    wanted = wishes.accepts(asked, "--cuda")
    toolkits = matrix.toolkits[build.platform]
    offered = [each for each in toolkits if wanted(each.version) and registry in (None, each.registry)]
    fitting = [each for each in offered if supplies(each, build)]
    # A build may accept an older toolkit than it was compiled with, but gets one only when asked.
    fitting = [each for each in fitting if at_least(each.version, build.cuda or "0")] or fitting
    if not fitting:
        return (offered[-1] if asked and offered else None), None

    def faults(bundle: Bundle, groups: dict[str, Group]) -> tuple[int, bool, int]:
        fits = [kernels.fit(group, gpu) for group in groups.values() for gpu in gpus]
        too_new = bool(target.glibc) and not at_least(target.glibc or "", glibc_needed(bundle))
        return fits.count(None), too_new, fits.count("ptx")

    def cudnn_rank(cudnn: Bundle) -> tuple[int, ...]:
        groups = _cudnn_kernels(cudnn)
        newest = kernels.code_range(groups.values())[1]
        return *faults(cudnn, groups), len({gpu for gpu in gpus if gpu > newest}), not cudnn.confirmed

    cudnns = [(each, cudnn_rank(each)) for each in matrix.cudnns[build.platform] if meets(each, build, floor)]
    if build.own and "." not in (build.cudnn or ""):
        cudnns.reverse()  # Its minor could not be read, so only the newest is sure to be new enough.
    pairs: list[tuple[tuple[object, ...], Bundle, Bundle | None]] = []
    for toolkit in fitting:
        unknown = {gpu for gpu in gpus if not knows(toolkit.version, gpu, matrix)}
        own = (*faults(toolkit, kernels.loaded_kernels(toolkit, build.toolkit_names)), len(unknown))
        # conda's cuDNN requires conda's toolkit, and NVIDIA's wheel its cuBLAS wheel.
        mates = [
            (c, rank)
            for c, rank in cudnns
            if c.registry == toolkit.registry and within(toolkit.version, c.cuda)
        ]
        cudnn, rank = min(mates, key=lambda mate: mate[1], default=(None, ()))
        total = tuple(map(sum, zip(own, rank, strict=False)))
        # For a GPU that no toolkit knows, the newest comes closest.
        age = tuple(-part if unknown else part for part in numbers(toolkit.version))
        pairs.append(((cudnn is None, total, age, cudnn and numbers(cudnn.version)), toolkit, cudnn))
    return min(pairs, key=lambda pair: pair[0])[1:]


def supplies(toolkit: Bundle, build: Build) -> bool:
    has_names = all(name in toolkit.libraries for name in build.toolkit_names)
    versions = {package.name: package.version for package in toolkit.packages}
    new_enough = all(at_least(versions[name], floor) for name, floor in build.floors if name in versions)
    as_wheels = toolkit.registry == "pypi" or not build.floors
    return has_names and new_enough and as_wheels and at_least(toolkit.version, least_cuda(build))


def least_cuda(build: Build) -> str:
    """The toolkit that it was compiled with, unless its makers accept an older runtime."""
    accepted = (series(floor) for name, floor in build.floors if "cuda-runtime" in name)
    return next(accepted, build.cuda or "0")


def meets(cudnn: Bundle, build: Build, floor: str | None) -> bool:
    if floor is None:
        return False
    return within(cudnn.version, floor if build.cudnn_exact else f"{floor}..{numbers(floor)[0]}")
