"""The CUDA libraries that an installed TensorFlow would get."""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from envsmith.binaries.contents import Binary, read_binary
from envsmith.matrix.rows import Build, Bundle, Group, Library
from envsmith.model import Finding, Severity
from envsmith.scanning.libraries import union_of
from envsmith.system import process
from envsmith.verifying.installation import Installation
from envsmith.verifying.loader import LIBRARY_PATH, Loader

_CUDNN_VERSION = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetVersion())"


@dataclass(frozen=True, kw_only=True)
class CudaFiles:
    found: dict[str, tuple[str, Path]]
    """Each library, with why the loader takes it and from where."""
    missing: tuple[str, ...]
    toolkit: Bundle | None
    """None unless every library of it was found."""
    cudnn: Bundle | None


def without_unused(build: Build, binaries: list[Binary], loader: Loader) -> Build:
    """Recent builds still name cuRAND's version, and no longer call it. Its absence is then no fault."""
    absent = [name for name in build.loads if "curand" in name and not loader.find(name)]
    for binary in binaries if absent else ():
        with (
            Path(binary.path).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image,
        ):
            if image.find(b"curandCreateGenerator") >= 0:
                return build
    return build._replace(loads=tuple(name for name in build.loads if name not in absent))


def find_cuda_files(build: Build, installation: Installation, loader: Loader) -> CudaFiles:
    found = {name: place for name in build.loads if (place := loader.find(name))}
    names = [name for name in build.loads if "cudnn" not in name]
    toolkit = cudnn = None
    if all(name in found for name in names):
        version = _toolkit_version(build, found)
        toolkit = _bundle(version, version, [found[name][1] for name in names])
    if main := next((path for name, (_, path) in found.items() if "cudnn" in name), None):
        major = re.findall(r"\d+", main.name)[-1]
        real = main.resolve().parent
        parts = [*real.glob(f"libcudnn_*.so.{major}"), *real.glob(f"cudnn_*64_{major}.dll")]
        cudnn = _bundle(
            _cudnn_version(main, installation) or build.cudnn or major, build.cuda or "", [main, *parts]
        )
    missing = tuple(name for name in build.loads if name not in found)
    return CudaFiles(found=found, missing=missing, toolkit=toolkit, cudnn=cudnn)


def _bundle(version: str, cuda: str, paths: list[Path]) -> Bundle:
    binaries = {path.name: read_binary(path) for path in paths}
    libraries = {
        name: Library(Group.from_row(union_of(each.kernels))) for name, each in binaries.items() if each
    }
    return Bundle(version=version, cuda=cuda, registry="conda", packages=(), libraries=libraries)


def _toolkit_version(build: Build, found: dict[str, tuple[str, Path]]) -> str:
    """The runtime's real file is named like libcudart.so.11.2.152."""
    runtime = next((path.resolve().name for name, (_, path) in found.items() if "cudart" in name), "")
    named = re.search(r"\.so\.(\d+\.\d+)\.\d", runtime)
    return named[1] if named else build.cuda or "0"


def _cudnn_version(path: Path, installation: Installation) -> str | None:
    asked = process.run(
        [installation.python, "-c", _CUDNN_VERSION, path], env=installation.variables, timeout=120
    )
    if not (asked.ok and asked.stdout.strip().isdecimal()):
        return None
    number = int(asked.stdout)
    # 7605 is 7.6.5, and 91002 is 9.10.2.
    return "{}.{}".format(*divmod(number // 100, 100 if number >= 90000 else 10))


def library_findings(
    files: CudaFiles, build: Build, installation: Installation, loader: Loader, severity: Severity, fix: str
) -> Iterator[Finding]:
    root = installation.prefix.resolve()
    if files.missing:
        fate = "cannot be imported" if build.links_driver else "runs on the CPU"
        near = [
            f"the environment has {path}"
            for name in files.missing
            for path in _lookalikes(name, installation)
        ]
        unreachable = {
            p.parent for name in files.missing for p in _lookalikes(name, installation) if p.name == name
        }
        if all(any(path.name == name for path in _lookalikes(name, installation)) for name in files.missing):
            fix = f"put {' and '.join(sorted(map(str, unreachable)))} on {LIBRARY_PATH}, or run: {fix}"
        yield Finding(
            code="missing-cuda-library",
            severity=severity,
            message=f"TensorFlow {build.version} needs CUDA {build.cuda} and cuDNN {build.cudnn}, and "
            f"cannot find {', '.join(files.missing)}, so it {fate}.",
            evidence=(*near, *loader.describe()),
            fix=fix,
        )
    shadowed = [
        f"{name} is {path}"
        for name, (why, path) in files.found.items()
        if why == LIBRARY_PATH
        and not path.resolve().is_relative_to(root)
        and any(each.name == name for each in _lookalikes(name, installation))
    ]
    if shadowed:
        yield Finding(
            code="ld-library-path-shadows",
            severity="warning",
            message=f"{LIBRARY_PATH} puts other CUDA libraries ahead of the environment's own.",
            evidence=tuple(shadowed),
            fix=f"take those folders off {LIBRARY_PATH} (unload the CUDA module)",
        )
    if files.found:
        parts = {"CUDA": files.toolkit, "cuDNN": files.cudnn}
        versions = " and ".join(f"{name} {each.version}" for name, each in parts.items() if each)
        yield Finding(
            code="libraries-found",
            severity="info",
            message=f"The loader finds {versions or 'only some of the libraries'}.",
            evidence=tuple(
                f"{name} is {path.resolve()} (by {why})" for name, (why, path) in files.found.items()
            ),
        )


def _lookalikes(name: str, installation: Installation) -> list[Path]:
    """The same library in the environment, in any version."""
    pattern = re.sub(r"(?<=\.so\.)[\d.]+$|(?<=64_)\d+(?=\.dll)", "*", name)
    folders = [installation.prefix / "lib", installation.prefix / "Library" / "bin"]
    folders += installation.folder.glob("nvidia/*/[lb]i[bn]") if installation.folder else ()
    found = [
        path for folder in folders for path in sorted(folder.glob(pattern), key=lambda path: len(path.name))
    ]
    return [path for path in found if path.name == name] or found[:1]
