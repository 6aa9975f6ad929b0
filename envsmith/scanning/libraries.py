"""Which CUDA and cuDNN packages to measure, and the row that records one."""

import re
from collections.abc import Callable, Iterable, Iterator

from packaging.utils import canonicalize_name
from packaging.version import Version

from envsmith.binaries.contents import Contents, Search
from envsmith.binaries.fatbin import union_of
from envsmith.model import Json, Platform
from envsmith.scanning.index import File, Index

SEARCH = Search(skip=r"(^|/)(lib)?(npp|nvjpeg|nvgraph)", texts=r"\.dist-info/(METADATA|RECORD)$")
# Extras of NVIDIA's cuda-toolkit package, which names the wheels of each toolkit.
_PARTS = {"cublas", "cudart", "cufft", "cupti", "curand", "cusolver", "cusparse"}
_TOOLS = {"nvcc", "nvjitlink", "nvrtc", "nvvm", "crt"}

_WANTED = re.compile(
    r"(lib)?(cudart|cublas|cufft(?!w)|curand|cusolver(?!Mg)|cusparse|cudnn|nvJitLink|nvrtc(?!-))"
)
_NEEDED = re.compile(r"^(lib)?(cu(?!da\.)|nvJitLink|nvrtc|zlibwapi)")


def _series(version: str) -> tuple[int, ...]:
    return Version(version).release[:2]


def wheel_toolkits(
    index: Index, read: Callable[[File], Contents], majors: set[int]
) -> dict[str, dict[str, str]]:
    """For each minor of these CUDA majors, the wheels of its last update.

    cuda-toolkit 12.5.1 still pins 12.5.0's wheels, so take the last wheels before those that 12.6.0 pins.
    """
    firsts: dict[tuple[int, ...], File] = {}
    for file in index.wheels("cuda-toolkit"):
        if _series(file.version)[0] in majors:
            firsts.setdefault(_series(file.version), file)
    pins = {series: _pins(read(file)) for series, file in firsts.items()}
    toolkits = {}
    for series, wheels in pins.items():
        chosen = {}
        for name, first in wheels.items():
            following = [later[name] for other, later in pins.items() if other > series and name in later]
            versions = [Version(file.version) for file in index.wheels(name)]
            before = [version for version in versions if not following or version < following[0]]
            chosen[name] = str(max([first, *before]))
        toolkits["{}.{}".format(*series)] = chosen
    return toolkits


def _pins(wheel: Contents) -> dict[str, Version]:
    return {
        str(canonicalize_name(requirement.name)): Version(pin.version.removesuffix(".*"))
        for requirement in wheel.requirements()
        if set(re.findall(r'extra == "(\w+)"', str(requirement.marker))) & (_PARTS | _TOOLS)
        for pin in requirement.specifier
    }


def conda_packages(
    index: Index, platform: Platform, pairs: set[tuple[int, int]]
) -> Iterator[tuple[File, str]]:
    """The last build of each toolkit and cuDNN minor, with its CUDA. `pairs` are CUDA and cuDNN majors."""
    last: dict[tuple[object, ...], tuple[File, str]] = {}
    for file in index.conda(["cudatoolkit", "cudnn"], platform):
        if file.name == "cudatoolkit":
            last[file.name, _series(file.version)] = file, "{}.{}".format(*_series(file.version))
        elif found := re.search(r"\bcudatoolkit [>=]*(\d+)(\.\d+(?![\d.]*,))?", " ".join(file.depends)):
            cuda = found[1] + (found[2] or "")
            if (int(found[1]), _series(file.version)[0]) in pairs:
                last[file.name, _series(file.version), cuda] = file, cuda
    yield from last.values()


def cudnn_wheels(index: Index, platform: Platform, pairs: set[tuple[int, int]]) -> Iterator[tuple[File, str]]:
    """The last patch of each cuDNN minor for one of the (CUDA, cuDNN) majors, with its CUDA."""
    for cuda, cudnn in sorted(pairs):
        files = [file for file in index.wheels(f"nvidia-cudnn-cu{cuda}") if file.platform == platform]
        last = {_series(file.version): file for file in files if _series(file.version)[0] == cudnn}
        yield from ((file, str(cuda)) for file in last.values())


def only_those_named(
    toolkits: dict[str, dict[str, str]], cudnns: list[tuple[File, str]], made_for: set[tuple[str, str]]
) -> tuple[dict[str, dict[str, str]], list[tuple[File, str]]]:
    """The minors that builds were compiled with. Where the index lacks one, the next stands in for it."""
    cudas = {next((t for t in toolkits if _series(t) >= _series(cuda)), None) for cuda, _ in made_for}
    chosen = {
        next((e for e in cudnns if e[1] == cuda[:2] and _series(e[0].version) >= _series(cudnn)), None)
        for cuda, cudnn in made_for
    }
    return {t: wheels for t, wheels in toolkits.items() if t in cudas}, [e for e in cudnns if e in chosen]


def exact_wheels(index: Index, platform: Platform, pins: Iterable[tuple[str, str]]) -> Iterator[File]:
    """Each pin's wheel, or the next one up where the index lacks that version."""
    for name, version in pins:
        files = [file for file in index.wheels(name) if file.platform == platform]
        if files := [file for file in files if Version(file.version) >= Version(version)]:
            yield [file for file in files if file.version == files[0].version][-1]


def library_row(file: File, cuda: str | None, contents: Contents) -> Json:
    return {
        "name": file.name,
        "version": file.version,
        "platform": file.platform,
        "source": file.registry,
        "build": file.build,
        "cuda": cuda,
        "uploaded": file.uploaded and file.uploaded.isoformat(),
        "glibc": contents.newest_glibc(file.glibc),
        "libraries": {
            binary.name: union_of(binary.kernels)
            | {"needs": " ".join(sorted(filter(_NEEDED.search, binary.needed)))}
            for binary in sorted(contents.binaries, key=lambda binary: binary.name)
            if _WANTED.match(binary.name)
        },
        "file": file.filename,
        "sha256": file.sha256,
    }
