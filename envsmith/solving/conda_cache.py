"""The cache of unpacked conda packages: py-rattler's own, and the large .tar.bz2 ones that envsmith unpacks.

py-rattler unpacks a package on one core, which for the cuDNN of 2019 to 2022 is most of a first build.
"""

import contextlib
import io
import json
import os
import tarfile
from collections.abc import Sequence
from pathlib import Path

from envsmith.locks.lock import CondaPackage, Lock
from envsmith.system.files import scratch_in
from envsmith.system.settings import Settings

_LARGE_MEGABYTES = 50
_MOST_THREADS = 8


def layers(packages: Sequence[CondaPackage], settings: Settings) -> list[Path]:
    """The folders in which py-rattler looks. It writes to the first."""
    own = (_layer_of(package, settings) for package in packages)
    return [settings.cache_dir / "conda", *filter(Path.is_dir, own)]


def is_cached(package: CondaPackage, settings: Settings) -> bool:
    return any((layer / package.stem).is_dir() for layer in layers([package], settings))


def looks_damaged(package: CondaPackage, settings: Settings) -> bool:
    """Whether a file is gone or has another size. py-rattler compares either no sizes or every hash."""
    return any(_has_wrong_sizes(layer / package.stem) for layer in layers([package], settings))


def slow_to_unpack(lock: Lock, settings: Settings) -> list[CondaPackage]:
    if not hasattr(tarfile, "data_filter"):  # Before Python 3.11.4, an entry could point outside.
        return []
    # The others are installed meanwhile, which takes their Python.
    large = (
        each
        for each in lock.conda
        if lock.megabytes.get(each.name, 0) >= _LARGE_MEGABYTES and each.name != "python"
    )
    return [
        each
        for each in large
        if each.url.endswith(".tar.bz2") and each.sha256 and not is_cached(each, settings)
    ]


def unpack(package: CondaPackage, archive: Path, settings: Settings) -> None:
    """`archive` has the package's hash. One that cannot be read in this way is left to py-rattler."""
    from envsmith.system.bzip2 import ParallelReader

    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with scratch_in(settings.cache_dir) as scratch, archive.open("rb") as file:
        try:
            with (
                io.BufferedReader(ParallelReader(file, threads), 1 << 20) as stream,
                tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as files,
            ):
                files.extractall(scratch / "layer" / package.stem, filter="data")
        except (ValueError, KeyError, tarfile.TarError):
            return
        # py-rattler's note of what a folder holds: a revision, then the archive's hash.
        (scratch / "layer" / f"{package.stem}.lock").write_bytes(
            (1).to_bytes(8) + bytes.fromhex(package.sha256 or "")
        )
        (layer := _layer_of(package, settings)).parent.mkdir(exist_ok=True)
        with contextlib.suppress(OSError):  # Another process was quicker.
            (scratch / "layer").rename(layer)


def _layer_of(package: CondaPackage, settings: Settings) -> Path:
    # Apart from py-rattler's own folder, so that a rename is all the locking that it needs.
    return settings.cache_dir / "conda-by-hash" / str(package.sha256)


def _has_wrong_sizes(cached: Path) -> bool:
    try:
        listed = json.loads((cached / "info" / "paths.json").read_bytes())["paths"]
        return any(
            os.lstat(f"{cached}/{each['_path']}").st_size != each.get("size_in_bytes")
            and each["path_type"] == "hardlink"
            for each in listed
        )
    except (OSError, ValueError, LookupError, TypeError):
        return cached.exists()
