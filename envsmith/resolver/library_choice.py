"""The CUDA toolkit and the cuDNN that suit a build and a target best."""

from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.matrix.rows import Build, Bundle, Group
from envsmith.model import Registry, Target
from envsmith.resolver import kernels, wishes
from envsmith.resolver.kernels import knows
from envsmith.system.versions import at_least, numbers, series, within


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


def cudnn_kernels(cudnn: Bundle) -> dict[str, Group]:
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
        groups = cudnn_kernels(cudnn)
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
