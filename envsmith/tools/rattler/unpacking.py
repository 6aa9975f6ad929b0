"""Unpacking a large .tar.bz2 package into py-rattler's cache, on every core.

py-rattler uses one, which for the cuDNN of 2019 to 2022 is most of a first build (docs/performance.md).
"""

import contextlib
import io
import os
from pathlib import Path

from envsmith.system.archives import tarfile
from envsmith.system.bzip2 import ParallelReader
from envsmith.system.files import scratch_in
from envsmith.system.settings import Settings
from envsmith.tools.rattler.cache import Cached, own_layer

_MOST_THREADS = 8


def unpack(package: Cached, archive: Path, settings: Settings) -> None:
    """`archive` has the package's hash. One that cannot be read in this way is left to py-rattler."""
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
        # py-rattler's record of what a folder holds: the revision of a new entry, then the archive's hash.
        record = (2).to_bytes(8) + bytes.fromhex(package.sha256 or "")
        (scratch / "layer" / f"{package.stem}.lock").write_bytes(record)
        (layer := own_layer(package, settings)).parent.mkdir(exist_ok=True)
        with contextlib.suppress(OSError):  # Another process was quicker.
            (scratch / "layer").rename(layer)
