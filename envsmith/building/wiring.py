"""Making a framework find the CUDA libraries, ptxas and libdevice, with no activation and no variables.

Files in an environment are hard links into the cache, so this only ever adds new ones.
"""

import fnmatch
import json
import os
import shutil
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from envsmith.binaries.forwarder import forwarder
from envsmith.binaries.search_path import read_search_path
from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix import curated
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.late_libraries import DRIVER, late_libraries
from envsmith.model import StackBuild
from envsmith.system.files import replacing, write_text
from envsmith.system.resources import filled

_STARTUP = "_envsmith_startup"
_LIBDEVICE = "libdevice.10.bc"


class Wiring(NamedTuple):
    loaders: str
    longest_path: int
    executable_stack: str = ""
    own_wheel_loaders: str = ""


def wiring_of(framework: str) -> Wiring:
    return curated.row(Wiring, curated.document(framework_named(framework).data("wiring")))


def wire(lock: Lock, layout: Layout) -> None:
    _make(planned_links(lock, layout), layout)
    script = filled(__file__, "startup.py", {})
    cuda_root = os.path.relpath(layout.cuda_root, layout.site_packages)
    searched = layout.path_folders if layout.windows else []
    dll_folders = [os.path.relpath(folder, layout.site_packages) for folder in searched]
    call = f"\n\nstart({cuda_root!a}, {dll_folders!a}, {lock.runtime_variables()!a})\n"
    write_text(layout.site_packages / f"{_STARTUP}.py", script + call)
    write_text(layout.site_packages / f"{_STARTUP}.pth", f"import {_STARTUP}\n")


def add_late_links(lock: Lock, layout: Layout) -> list[Path]:
    """An earlier envsmith made no links for the libraries that are opened late. Returns those added."""
    links = _late_links(_main_links(lock, layout), lock, layout)
    lacking = {link: original for link, original in links.items() if not link.exists()}
    _make(lacking, layout)
    return list(lacking)


def broken_wiring(lock: Lock, layout: Layout) -> list[Path]:
    """What `wire` made and is gone or leads nowhere, except late links, which `verify` checks itself."""
    made = [layout.site_packages / f"{_STARTUP}{suffix}" for suffix in (".py", ".pth")]
    for name in _library_names(lock):
        if not layout.windows:
            made.append(layout.cuda_root / "lib" / name)
        elif not any((folder / name).exists() for folder in layout.path_folders):
            made.append(layout.conda_libraries / name)
    return [path for path in dict.fromkeys([*made, *_main_links(lock, layout)]) if not path.exists()]


def planned_links(lock: Lock, layout: Layout) -> dict[Path, Path]:
    """Each link, and the file that it stands for."""
    links = _main_links(lock, layout)
    return links | _late_links(links, lock, layout)


def _library_names(lock: Lock) -> list[str]:
    return list(dict.fromkeys(name for build in lock.stack.builds for name in build.libraries))


def _make(links: dict[Path, Path], layout: Layout) -> None:
    driver = _driver_alias(layout)
    if driver in links.values() and not driver.exists():
        with replacing(driver) as temporary:
            temporary.write_bytes(forwarder(DRIVER))
    for link, original in links.items():
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            if layout.windows:
                shutil.copy(original, link)  # A symlink would need an administrator.
            else:
                with suppress(FileExistsError):  # Several jobs may repair one environment at once.
                    link.symlink_to(os.path.relpath(original, link.parent))


def _driver_alias(layout: Layout) -> Path:
    return layout.shared / "driver" / "libcuda.so"


def _late_links(main: dict[Path, Path], lock: Lock, layout: Layout) -> dict[Path, Path]:
    """NVIDIA's libraries open others at first use, and look in the folder that they were loaded from."""
    files = {original.name: original for original in main.values()} | {DRIVER: _driver_alias(layout)}
    present = {*main, *main.values()}
    links: dict[Path, Path] = {}
    builds = lock.stack.builds
    for late in (
        each for build in builds for each in late_libraries(layout.platform, build.cuda, build.cudnn)
    ):
        if late.real_name in files:
            wanted = {name: files[name] for name in fnmatch.filter(files, late.beside)}
            wanted[late.name] = files[late.real_name]
            folders = sorted(path.parent for path in present if path.name == late.by)
            links |= {folder / name: file for folder in folders for name, file in wanted.items()}
    return {link: original for link, original in links.items() if link not in present}


def _main_links(lock: Lock, layout: Layout) -> dict[Path, Path]:
    if not lock.stack.has_cuda:
        return {}
    # A framework looks beside its own libraries, also when R embeds Python. Python's RPATH covers lib/,
    # for NVIDIA's libraries that load one another. The CUDA root has nothing else, so it can go on
    # LD_LIBRARY_PATH without breaking ssh.
    patterns = filter(None, map(_loaders, lock.stack.builds))
    beside = {_searched_by(file, layout) for each in patterns for file in layout.site_packages.glob(each)}
    folders = [*sorted(beside), layout.conda_libraries, layout.cuda_root / "lib"]
    # Windows has no RPATH. There the start-up script puts the DLLs' own folders on PATH.
    files = [] if layout.windows else cuda_libraries(lock, layout)
    links = {folder / file.name: file for file in files for folder in folders}
    for ptxas in layout.site_packages.glob(f"nvidia/*/bin/ptxas{layout.row.program_suffix}"):
        links |= dict.fromkeys((layout.cuda_root / "bin" / ptxas.name, layout.scripts / ptxas.name), ptxas)
    for nvlink in layout.site_packages.glob("nvidia/*/bin/nvlink"):
        links[layout.cuda_root / "bin" / nvlink.name] = nvlink
    libdevices = [*layout.site_packages.glob(f"nvidia/*/nvvm/libdevice/{_LIBDEVICE}")]
    libdevices += [*layout.conda_libraries.glob(_LIBDEVICE), *layout.prefix.glob(f"DLLs/{_LIBDEVICE}")]
    if libdevices:
        links[layout.cuda_root / "nvvm" / "libdevice" / _LIBDEVICE] = libdevices[0]
    return {link: original for link, original in links.items() if link != original}


def _loaders(build: StackBuild) -> str:
    wiring = wiring_of(build.framework)
    return wiring.loaders or (wiring.own_wheel_loaders if build.own_wheel else "")


def _searched_by(library: Path, layout: Layout) -> Path:
    """Its own folder, or if its search path leaves that out, the first there that is in site-packages."""
    listed = read_search_path(library)
    usable = [folder for folder in listed if folder.is_dir() and folder.is_relative_to(layout.site_packages)]
    return library.parent if library.parent in listed or not usable else usable[0]


def cuda_libraries(lock: Lock, layout: Layout) -> list[Path]:
    chosen = {package.name for package in lock.stack.packages if package.source == "conda"}
    files: list[Path] = []
    for package in lock.conda:
        record = layout.prefix / "conda-meta" / f"{package.stem}.json"
        if package.name in chosen and record.is_file():
            files += [layout.prefix / name for name in json.loads(record.read_bytes())["files"]]
    files = [file for file in files if file.parent == layout.conda_libraries]
    # A metapackage's libraries are in the packages that it depends on.
    files += [file for name in _library_names(lock) if (file := layout.conda_libraries / name).exists()]
    spare = _only_for_the_compiler(lock, layout)
    for folder in layout.wheel_libraries:
        files += [file for file in sorted(folder.iterdir()) if not (file.is_symlink() or file in spare)]
    return list({file.name: file for file in files if file.match(layout.row.library_pattern)}.values())


def _only_for_the_compiler(lock: Lock, layout: Layout) -> set[Path]:
    site = layout.site_packages
    found = (each for name in lock.for_compiler for each in distributions(name=name, path=[str(site)]))
    return {site / file for each in found for file in each.files or ()}
