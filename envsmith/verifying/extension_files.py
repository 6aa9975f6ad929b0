"""Finding an environment's CUDA extensions, and what their files hold."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.metadata import Distribution
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from envsmith.binaries.fatbin import find_kernels
from envsmith.binaries.linkage import mapped, read_linkage
from envsmith.binaries.symbols import cxx11_abi, of_namespaces, read_dynamic
from envsmith.matrix.compilers import compiler_facts, compiling_of
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.rows import Group
from envsmith.released import FRAMEWORKS
from envsmith.verifying.habits import habits_of

_LIBRARY = re.compile(r"\.(so(\.\d+)*|pyd|dll)$")
_RUNTIME = re.compile(r"libcudart[-.\w]*?\.so\.([\d.]+)$|cudart64_(\d\d)(\d?)\.dll$", re.IGNORECASE)
_MOST_FOLDERS = 2000
"""A project that is installed in place may have a data set in it."""


@dataclass(frozen=True, kw_only=True)
class ExtensionFile:
    path: Path
    kernels: tuple[Group, ...]
    """The largest group first."""
    runtimes: tuple[str, ...]
    """The version in the name of each libcudart that it links."""
    takes_runtime_from_others: bool
    """It has kernels, and neither links a runtime nor holds one."""
    framework: str | None
    """The one that it was compiled against."""
    cxx11_abi: bool | None


@dataclass(frozen=True)
class Extension:
    """The libraries of one package."""

    name: str
    files: tuple[ExtensionFile, ...]
    compiled_here: bool


def find_extensions(packages: dict[str, Distribution], compiled: Iterable[str]) -> list[Extension]:
    """Every library of the packages that were `compiled` here, and of the others those with kernels."""
    ours = {name: _libraries_of(packages[name]) for name in compiled if name in packages}
    taken = {path for paths in ours.values() for path in paths}
    others: dict[str, list[Path]] = {}
    for site in dict.fromkeys(Path(str(each.locate_file(""))) for each in packages.values()):
        for top in sorted(site.iterdir()) if site.is_dir() else ():
            if not any(fnmatch(top.name, pattern) for pattern in _not_extensions()):
                others.setdefault(top.name.partition(".")[0], []).extend(_libraries_in(top))
    for name, package in packages.items():
        if folder := _editable_folder(package):
            others.setdefault(name, []).extend(_libraries_in(folder))
    found = [Extension(name, _read(paths, every=True), True) for name, paths in ours.items()]
    for name, paths in others.items():
        found.append(Extension(name, _read(sorted(set(paths) - taken), every=False), False))
    return [each for each in found if each.files]


def _not_extensions() -> list[str]:
    own = (pattern for name in FRAMEWORKS for pattern in habits_of(framework_named(name)).folders)
    return [*own, *compiler_facts().not_extensions]


def _libraries_of(package: Distribution) -> list[Path]:
    if folder := _editable_folder(package):
        # Those of another Python were built for another environment.
        tag = re.search(r"^Tag: cp(\d+)", package.read_text("WHEEL") or "", re.MULTILINE)
        return [path for path in _libraries_in(folder) if tag and f".cpython-{tag[1]}" in path.name]
    paths = (Path(os.path.normpath(str(package.locate_file(each)))) for each in package.files or ())
    return [path for path in paths if _LIBRARY.search(path.name)]


def _editable_folder(package: Distribution) -> Path | None:
    with suppress(ValueError, LookupError, TypeError, OSError):
        origin = json.loads(package.read_text("direct_url.json") or "")
        return Path(url2pathname(urlsplit(origin["url"]).path)) if origin["dir_info"]["editable"] else None
    return None


def _libraries_in(top: Path) -> Iterator[Path]:
    yield from [top] if _LIBRARY.search(top.name) and top.is_file() else []
    for folder, inner, files in islice(os.walk(top), _MOST_FOLDERS):
        if "pyvenv.cfg" in files or "conda-meta" in inner:
            inner.clear()
        inner[:] = [name for name in inner if name not in ("build", "__pycache__") and name[0] != "."]
        names = (name for name in files if _LIBRARY.search(name))
        foreign = compiler_facts().not_extensions
        yield from (Path(folder, name) for name in names if not any(fnmatch(name, each) for each in foreign))


def _read(paths: Iterable[Path], *, every: bool) -> tuple[ExtensionFile, ...]:
    found: list[ExtensionFile] = []
    for path in paths:
        with suppress(OSError, ValueError):
            found += filter(None, [_read_file(path, every=every)])
    return tuple(found)


def _read_file(path: Path, *, every: bool) -> ExtensionFile | None:
    with mapped(path) as image:
        if dynamic := read_dynamic(image):
            needed, has_kernels = dynamic.needed, dynamic.has_kernels
        elif image[:2] == b"MZ" and image.find(b".nv_fatb", 0, 4096) > 0 and (linkage := read_linkage(image)):
            needed, has_kernels = linkage.needed, True
        else:
            return None
        if not (has_kernels or every):
            return None
        groups = find_kernels(image) if has_kernels else ()
        wanted = list(dynamic.symbols(defined=False)) if dynamic else []
    used = {name: of_namespaces(iter(wanted), compiling_of(name).namespaces) for name in FRAMEWORKS}

    def links(name: str) -> bool:
        return any(
            fnmatch(library, pattern) for library in needed for pattern in compiling_of(name).libraries
        )

    framework = next((name for name in FRAMEWORKS if links(name) or used[name]), None)
    runtimes = tuple(m[1] or f"{m[2]}.{m[3] or 0}" for m in map(_RUNTIME.match, needed) if m)
    return ExtensionFile(
        path=path,
        kernels=tuple(Group(" ".join(g.code), " ".join(g.ptx), g.isa or "", g.count) for g in groups),
        runtimes=runtimes,
        takes_runtime_from_others="__cudaRegisterFatBinary" in wanted and not runtimes,
        framework=framework,
        cxx11_abi=cxx11_abi(used[framework]) if framework else None,
    )
