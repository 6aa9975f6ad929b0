"""The source code of a locked package, and whether it must be built against the frameworks."""

import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from envsmith.errors import BuildError
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.matrix.frameworks import framework_named
from envsmith.solving.fetching import Fetcher
from envsmith.system.archives import tarfile
from envsmith.system.files import scratch_in
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings

CUDA_SUFFIXES = (".cu", ".cuh")
BUILD_FILES = ("setup.py", "pyproject.toml", "CMakeLists.txt")
_NATIVE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_OUTPUT_AT_THE_TOP = ("build", "dist")
_NOT_SOURCE = ("__pycache__", ".git", ".tox", ".eggs")
_MARKS_OF_OTHER_THINGS = ("conda-meta", "pyvenv.cfg", "conda-lock.yml", "uv/CACHEDIR.TAG")


def packages_to_compile(lock: Lock, settings: Settings, progress: Progress) -> tuple[str, ...]:
    frameworks = tuple(lock.stack.releases)

    def look_into(package: PypiPackage) -> bool:
        with scratch_in(settings.cache_dir) as scratch:
            folder = source_of(package, Fetcher(lock, scratch, settings, progress), scratch)
            return needs_compiling(folder, frameworks)

    # Pins that give way mean many solves, and each source is fetched once for all of them.
    return tuple(
        each.name
        for each in lock.pypi
        if each.is_source and settings.once(("compiles", each, frameworks), partial(look_into, each))
    )


def source_of(package: PypiPackage, fetcher: Fetcher, scratch: Path) -> Path:
    """Its project folder: the user's own, or one in `scratch`."""
    fetched = fetcher.fetch(package)
    if fetched.is_dir():
        return fetched
    folder = scratch / f"unpacked-{package.name}"
    try:
        if zipfile.is_zipfile(fetched):
            shutil.unpack_archive(fetched, folder, "zip")
        else:
            with tarfile.open(fetched) as archive:
                archive.extractall(folder, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise BuildError(f"cannot unpack {fetched.name}: {error}", hint="check that it is an sdist") from None
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def needs_compiling(folder: Path, frameworks: Iterable[str]) -> bool:
    """Its setup.py imports a framework, or it has CUDA code, or C++ and a build that names a framework."""
    modules = "|".join(framework_named(name).module for name in frameworks)
    texts = [path.read_text(errors="replace") for name in BUILD_FILES if (path := folder / name).is_file()]
    if any(re.search(rf"^\s*(import|from)\s+({modules})\b", text, re.MULTILINE) for text in texts):
        return True
    suffixes = {file.suffix for file in source_files(folder)}
    names_one = any(re.search(rf"\b({modules})\b", text, re.IGNORECASE) for text in texts)
    return bool(
        suffixes.intersection(CUDA_SUFFIXES) or (names_one and suffixes.intersection(_NATIVE_SUFFIXES))
    )


def source_files(root: Path) -> Iterator[Path]:
    """From the root. A link counts as a file. Earlier builds, environments, locks and caches are left out."""
    for folder, inner, files in os.walk(root):
        here = Path(folder)
        kept = [
            name
            for name in sorted(inner)
            if not (name in _NOT_SOURCE or name.endswith(".egg-info"))
            and not (here == root and name in _OUTPUT_AT_THE_TOP)
            and not any(os.path.lexists(here / name / mark) for mark in _MARKS_OF_OTHER_THINGS)
        ]
        links = [name for name in kept if (here / name).is_symlink()]
        inner[:] = [name for name in kept if name not in links]
        fresh = (name for name in sorted(files) if not re.search(r"\.cpython-[\w-]+\.so$|^\.git$", name))
        yield from (here.relative_to(root) / name for name in (*fresh, *links))
