"""Choosing the nvcc, the g++ and the architectures that suit a stack."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from envsmith.matrix.compilers import NvccSource, compiler_facts, compiling_of, for_version
from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.model import Capability, Compiler, Note, Request, Resolution, Stack, StackBuild, Target
from envsmith.resolver.kernels import knows
from envsmith.resolver.rules.driver import driver_platform
from envsmith.system.requirements import check_channel
from envsmith.system.secrets import redact
from envsmith.system.versions import at_least, numbers, within

SITE = "this site"


class Site(NamedTuple):
    """A site's own toolkit."""

    root: str
    version: str


class _Offer(NamedTuple):
    version: str
    source: NvccSource
    channel: str | None = None
    """As the request names it."""


def with_compiler(answer: Resolution, matrix: Matrix, site: Site | None = None) -> Resolution:
    """The same answer with a compiler in its stack, or a refusal that has no ways out yet."""
    request, target, stack = answer.request, answer.target, answer.stack
    assert stack
    chosen = _choose(request, stack, target, matrix, site)
    if isinstance(chosen, Note):
        runs = " with ".join(build.describe() for build in stack.builds)
        summary = f"{runs} would run, but no compiler can be installed for it."
        return replace(
            answer,
            verdict="incompatible",
            summary=summary,
            stack=None,
            reasons=(chosen,),
            warnings=target.warnings,
            alternatives=(),
        )
    drivers = [stack.min_driver, _driver_for(chosen.nvcc, target, matrix) if chosen.nvcc else None]
    stack = replace(stack, compiler=chosen, min_driver=max(filter(None, drivers), key=numbers, default=None))
    return replace(answer, stack=stack, warnings=(*answer.warnings, *compiler_warnings(stack)))


def compiler_warnings(stack: Stack) -> Iterator[Note]:
    compiler, served = stack.compiler, served_build(stack)
    if not (compiler and compiler.nvcc and served):
        return
    if compiler.static_runtime:
        message = (
            f"No nvcc of CUDA {served.cuda} is available, so ops are compiled by nvcc {compiler.nvcc}, with "
            "its runtime linked statically. Such ops were built and loaded, but none has run on a GPU. For "
            "an nvcc of the stack's own CUDA, pass --nvcc or --channel nvidia."
        )
        yield Note(code="newer-nvcc", message=message)
    if compiler.declared:
        message = f"nvcc {compiler.nvcc} from {compiler.source} is untested: envsmith has never installed it."
        yield Note(code="nvcc-declared", message=message)
    for build in stack.builds:
        if build.cuda and not shares_runtime(build.cuda, served.cuda or ""):
            message = f"The compiler is for {served}. {build} has CUDA {build.cuda}, and cannot use it."
            yield Note(code="compiler-for-one-framework", message=message)


def hand_made_warnings(request: Request) -> Iterator[Note]:
    """Warns of nvcc packages given to --conda, which often belong to a different CUDA version."""
    names = {re.split(r"[\s=<>!~\[]", spec.rpartition("::")[2].strip().lower())[0] for spec in request.conda}
    for name in sorted(names.intersection(compiler_facts().nvcc_packages)):
        message = (
            f"The conda package {name} may be for a different CUDA version than this environment's. Use "
            "--compiler instead, which installs a matching nvcc."
        )
        yield Note(code="nvcc-by-hand", message=message)


def served_build(stack: Stack) -> StackBuild | None:
    """The build whose CUDA version nvcc must match. A framework that accepts no newer nvcc comes first."""
    builds = [build for build in stack.builds if build.cuda]
    return min(builds, key=lambda build: bool(compiling_of(build.framework).newer_nvcc), default=None)


def channel_for(cuda: str) -> str | None:
    """The extra conda channel that has an nvcc for this CUDA version."""
    sources = compiler_facts().sources
    return next((s.channel for s in sources if any(shares_runtime(v, cuda) for v in s.versions)), None)


def _choose(
    request: Request, stack: Stack, target: Target, matrix: Matrix, site: Site | None
) -> Compiler | Note:
    if is_windows(target.platform):
        message = "On Windows nvcc needs Visual Studio, which cannot be locked. --compiler works in WSL2."
        return Note(code="compiler-needs-linux", message=message)
    build, facts = served_build(stack), compiler_facts()
    if build is None or build.cuda is None:
        return Compiler(gcc=facts.gcc_without_nvcc, conda=_host(facts.gcc_without_nvcc, stack, target))
    offers = [_Offer(site.version, NvccSource(SITE, (), measured_on=(target.platform,)))] if site else []
    offer = _best(offers or list(_offers(request)), build, target, matrix)
    if offer is None:
        return _why_none(build, site, target, matrix)
    gcc, source = for_version(facts.gcc, offer.version), offer.source
    assert gcc
    values = {"cuda": offer.version, "platform": target.platform}
    lead = f"{offer.channel}::" if offer.channel else ""
    headers = () if site else _header_wheels(build, target, matrix)
    return Compiler(
        gcc=gcc,
        nvcc=offer.version,
        source=source.name,
        declared=target.platform not in source.measured_on,
        root=site.root if site else source.root,
        static_runtime=not shares_runtime(offer.version, build.cuda),
        architectures=_architectures(target, min(offer.version, build.cuda, key=numbers), matrix),
        conda=(*_host(gcc, stack, target), *(lead + spec.format(**values) for spec in source.conda)),
        wheels=(*(spec.format(**values) for spec in source.wheels), *headers),
    )


def _offers(request: Request) -> Iterator[_Offer]:
    folders = ((each, check_channel(each, request.folder)) for each in request.channels)
    channels = [folder.as_uri() if folder else redact(each).rstrip("/") for each, folder in folders]
    for source in compiler_facts().sources:
        pattern = rf"(^|/){source.channel}(/label/[^/]+)?$"
        for channel in [each for each in channels if re.search(pattern, each)] if source.channel else [None]:
            # A label such as cuda-11.8.0 holds one version.
            label = re.search(r"/label/cuda-(\d+\.\d+)", channel or "")
            versions = [each for each in source.versions if not label or each == label[1]]
            yield from (_Offer(each, source, channel) for each in versions)


def _best(offers: list[_Offer], build: StackBuild, target: Target, matrix: Matrix) -> _Offer | None:
    """The stack's own version, or else the nearest before it, as a runtime runs an older nvcc's code."""
    cuda, gpus = build.cuda or "", {gpu.compute_capability for gpu in target.gpus}
    known = {gpu for gpu in gpus if knows(cuda, gpu, matrix)}

    def rank(offer: _Offer) -> tuple[int, bool, int]:
        distance = numbers(offer.version)[1] - numbers(cuda)[1]
        return sum(not knows(offer.version, gpu, matrix) for gpu in known), distance > 0, abs(distance)

    if same := [offer for offer in offers if shares_runtime(offer.version, cuda)]:
        return min(same, key=rank)
    newer = _newer_nvcc(build)
    if newer is None or _obstacle(newer, target, matrix):
        return None
    usable = [offer for offer in offers if shares_runtime(offer.version, newer)]
    return min(usable, key=lambda offer: offer.version != newer, default=None)


def _newer_nvcc(build: StackBuild) -> str | None:
    rule = compiling_of(build.framework).newer_nvcc
    return rule["nvcc"] if rule and within(build.cuda or "", rule["cuda"]) else None


def _obstacle(nvcc: str, target: Target, matrix: Matrix) -> str | None:
    """Why the code of a newer nvcc would not run on the target."""
    driver = _driver_for(nvcc, target, matrix)
    if target.driver and not at_least(target.driver, driver):
        return f"needs driver {driver}"
    old = [gpu.name for gpu in target.gpus if gpu.compute_capability < matrix.cuda(nvcc).oldest_gpu]
    return f"no longer supports {old[0]}" if old else None


def _driver_for(nvcc: str, target: Target, matrix: Matrix) -> str:
    return matrix.cuda(nvcc).least_driver[driver_platform(target)]


def shares_runtime(one: str, other: str) -> bool:
    """Before CUDA 11, each minor version has a runtime of its own name."""
    length = 1 if at_least(one, "11") else 2
    return numbers(one)[:length] == numbers(other)[:length]


def _why_none(build: StackBuild, site: Site | None, target: Target, matrix: Matrix) -> Note:
    newer = _newer_nvcc(build)
    obstacle = newer and _obstacle(newer, target, matrix)
    more = f" nvcc {newer} could be used instead, but it {obstacle}." if obstacle else ""
    if site:
        message = (
            f"The nvcc in {site.root} is from CUDA {site.version}, but {build} needs the nvcc of CUDA "
            f"{build.cuda}."
        )
        return Note(code="wrong-nvcc", message=message + more)
    message = f"{build} needs an nvcc of CUDA {build.cuda}, which neither conda-forge nor PyPI has.{more}"
    own = " If that toolkit is installed here, as a module or a system package, pass its path to --nvcc."
    return Note(code="no-nvcc", message=message + own)


def _host(gcc: str, stack: Stack, target: Target) -> tuple[str, ...]:
    facts = compiler_facts()
    specs = [spec.format(platform=target.platform, gcc=gcc, glibc=stack.glibc) for spec in facts.packages]
    return (*specs, *filter(None, [for_version(facts.for_python, stack.python)]))


def _header_wheels(build: StackBuild, target: Target, matrix: Matrix) -> list[str]:
    facts, cuda = compiler_facts(), build.cuda or ""
    major = numbers(cuda)[0]
    wanted = {
        facts.wheel.format(library=name, major=major)
        for name in compiling_of(build.framework).library_headers
    }
    version = for_version(facts.toolkit, cuda) or cuda
    toolkits = (each for each in matrix.toolkits[target.platform] if each.version == version)
    packages = (package for toolkit in toolkits for package in toolkit.packages if package.name in wanted)
    return sorted({f"{package.name}=={package.version}" for package in packages})


def _architectures(target: Target, cuda: str, matrix: Matrix) -> tuple[str, ...]:
    """A GPU that this CUDA does not know gets code for an earlier one of its family, or else PTX."""
    known = [each.capability for each in matrix.architectures if knows(cuda, each.capability, matrix)]
    with_ptx: dict[Capability, bool] = {}
    for gpu in sorted(each.compute_capability for each in target.gpus):
        nearest = max((each for each in known if each <= gpu), default=gpu)
        with_ptx[nearest] = nearest.major != gpu.major
    return tuple(f"{each}{'+PTX' * ptx}" for each, ptx in with_ptx.items())
