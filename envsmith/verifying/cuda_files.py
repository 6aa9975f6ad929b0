"""The CUDA libraries that an installed framework would get."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from envsmith.binaries.contents import Binary, read_binary
from envsmith.binaries.fatbin import union_of
from envsmith.binaries.linkage import mapped
from envsmith.matrix.rows import Build, Bundle, Group, Library
from envsmith.model import Finding, Severity
from envsmith.resolver.plan import lent
from envsmith.system import process
from envsmith.system.versions import series, within
from envsmith.verifying.habits import Habits, habits_of
from envsmith.verifying.installation import Installation
from envsmith.verifying.loader import Loader

_RUNTIME_WHEEL = "nvidia-cuda-runtime"
_CUDNN_VERSION = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetVersion())"


@dataclass(frozen=True, kw_only=True)
class CudaFiles:
    found: dict[str, tuple[str, Path]]
    """Each library, with why the loader takes it and from where."""
    missing: tuple[str, ...]
    toolkit: Bundle | None
    """None unless every library of it was found."""
    cudnn: Bundle | None


def without_unused(build: Build, binaries: list[Binary], loader: Loader, habits: Habits) -> Build:
    """Drops the absent libraries whose version the build names, but which it never calls."""
    for library, function in habits.needed_if_named:
        absent = [name for name in build.loads if library in name and not loader.find(name)]
        if absent and not any(_names(binary, function) for binary in binaries):
            build = build._replace(loads=tuple(name for name in build.loads if name not in absent))
    return build


def _names(binary: Binary, function: str) -> bool:
    with mapped(Path(binary.path)) as image:
        return image.find(function.encode()) >= 0


def find_cuda_files(build: Build, installation: Installation, loader: Loader) -> CudaFiles:
    found = {name: place for name in build.loads if (place := loader.find(name))}
    names = [name for name in build.loads if "cudnn" not in name]
    toolkit = cudnn = None
    if all(name in found for name in names):
        version = _toolkit_version(build, found, installation)
        paths = [found[name][1] for name in names]
        as_pinned = _is_as_pinned(version, build.cuda, paths, installation)
        toolkit = lent(version, version, names) if as_pinned else _bundle(version, version, paths)
    if main := next((path for name, (_, path) in found.items() if "cudnn" in name), None):
        major = re.findall(r"\d+", main.name)[-1]
        real = main.resolve().parent
        parts = [*real.glob(f"libcudnn_*.so.{major}"), *real.glob(f"cudnn_*64_{major}.dll")]
        version = _cudnn_version(main, installation) or build.cudnn or major
        as_pinned, cuda = _is_as_pinned(version, build.cudnn, [main], installation), build.cuda or ""
        cudnn = lent(version, cuda, ()) if as_pinned else _bundle(version, cuda, [main, *parts])
    missing = tuple(name for name in build.loads if name not in found)
    return CudaFiles(found=found, missing=missing, toolkit=toolkit, cudnn=cudnn)


def _is_as_pinned(version: str, pinned: str | None, paths: list[Path], installation: Installation) -> bool:
    """The wheels that a framework's makers chose for it are taken on their word, as `resolve` takes them."""
    brings = installation.framework.wheels_bring_cuda
    return brings and version == pinned and all(_is_of_a_wheel(path, installation) for path in paths)


def _is_of_a_wheel(path: Path, installation: Installation) -> bool:
    return bool(installation.folder and path.resolve().is_relative_to(installation.folder.resolve()))


def _bundle(version: str, cuda: str, paths: list[Path]) -> Bundle:
    binaries = {path.name: binary for path in paths if (binary := read_binary(path))}
    libraries = {name: Library(Group.from_row(union_of(each.kernels))) for name, each in binaries.items()}
    # Installed files serve wherever they came from, and every build accepts this registry's.
    return Bundle(version=version, cuda=cuda, registry="pypi", packages=(), libraries=libraries)


def _toolkit_version(build: Build, found: dict[str, tuple[str, Path]], installation: Installation) -> str:
    """The runtime's real file is named like libcudart.so.11.2.152. In a wheel, only the record tells."""
    runtime, built = next((path for name, (_, path) in found.items() if "cudart" in name), None), build.cuda
    if runtime and (named := re.search(r"\.so\.(\d+\.\d+)\.\d", runtime.resolve().name)):
        return named[1]
    if runtime and built and _is_of_a_wheel(runtime, installation):
        wheels = (each for name, each in installation.packages.items() if name.startswith(_RUNTIME_WHEEL))
        versions = (series(each.version) for each in wheels)
        return next((each for each in versions if within(each, built.partition(".")[0])), built)
    return built or "0"


def _cudnn_version(path: Path, installation: Installation) -> str | None:
    command: list[str | Path] = [installation.python, "-c", _CUDNN_VERSION, path]
    asked = process.run(command, env=installation.variables, timeout=120)
    if not (asked.ok and asked.stdout.strip().isdecimal()):
        return None
    number = int(asked.stdout)
    # 7605 is 7.6.5, and 91002 is 9.10.2.
    return "{}.{}".format(*divmod(number // 100, 100 if number >= 90000 else 10))


def library_findings(
    files: CudaFiles, build: Build, installation: Installation, loader: Loader, severity: Severity, fix: str
) -> Iterator[Finding]:
    root, variable = installation.prefix.resolve(), loader.variable
    if files.missing:
        fate = (
            "cannot be imported"
            if build.links_driver
            else habits_of(installation.framework).without_libraries
        )
        parts = {"CUDA": build.cuda, "cuDNN": build.cudnn}
        needs = " and ".join(f"{name} {version}" for name, version in parts.items() if version) or "CUDA"
        near = [path for name in files.missing for path in _lookalikes(name, installation)]
        if set(files.missing) <= {path.name for path in near}:
            folders = sorted({str(path.parent) for path in near})
            fix = f"put {' and '.join(folders)} on {variable}, or run: {fix}"
        yield Finding(
            code="missing-cuda-library",
            severity=severity,
            message=f"{installation.framework.title} {build.version} needs {needs}, "
            f"and cannot find {', '.join(files.missing)}, so it {fate}.",
            evidence=(*(f"the environment has {path}" for path in near), *loader.describe()),
            fix=fix,
        )
    shadowed = [
        f"{name} is {path}"
        for name, (why, path) in files.found.items()
        if why == variable
        and not path.resolve().is_relative_to(root)
        and any(each.name == name for each in _lookalikes(name, installation))
    ]
    if shadowed:
        yield Finding(
            code="ld-library-path-shadows",
            severity="warning",
            message=f"{variable} puts other CUDA libraries ahead of the environment's own.",
            evidence=tuple(shadowed),
            fix=f"take those folders off {variable} (unload the CUDA module)",
        )
    if files.found:
        bundles = {"CUDA": files.toolkit if build.cuda else None, "cuDNN": files.cudnn}
        versions = " and ".join(f"{name} {each.version}" for name, each in bundles.items() if each)
        yield Finding(
            code="libraries-found",
            severity="info",
            message=f"The loader finds {versions or 'only some of the libraries'}.",
            evidence=tuple(f"{name} is {at.resolve()} (by {why})" for name, (why, at) in files.found.items()),
        )


def _lookalikes(name: str, installation: Installation) -> list[Path]:
    """The same library in the environment, in any version."""
    pattern = re.sub(r"(?<=\.so\.)[\d.]+$|(?<=64_)\d+(?=\.dll)", "*", name)
    folders = [installation.prefix / installation.platform.conda_libraries]
    folders += installation.folder.glob(installation.platform.wheel_libraries) if installation.folder else ()
    found = [path for folder in folders for path in sorted(folder.glob(pattern), key=lambda p: len(p.name))]
    return [path for path in found if path.name == name] or found[:1]
