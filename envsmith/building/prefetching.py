"""Downloading a lock's wheels into uv's cache before the environment has a Python."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from envsmith.building.pypi_install import install_arguments
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.solving.uv_setup import uv_for
from envsmith.system.files import scratch_in
from envsmith.system.settings import Settings

_POLL_SECONDS = 0.05


@contextmanager
def fetching_wheels(wanted: Sequence[PypiPackage], lock: Lock, settings: Settings) -> Iterator[None]:
    """Fills the cache while the block runs. A failure is left for the install to meet and report."""
    if not wanted:
        yield
        return
    from envsmith.solving.pylock import uv_platform

    with scratch_in(settings.cache_dir) as scratch:
        (target := scratch / "fetched").mkdir()
        arguments = [*install_arguments(wanted, Path(sys.executable), scratch), "--target", target.name]
        arguments += ["--python-version", lock.stack.python]
        arguments += ["--python-platform", uv_platform(lock.target.platform, lock.stack.glibc)]
        with uv_for(lock.stack, settings).start(arguments, scratch) as wait:
            yield
            # uv has no command that only downloads. It starts to install once every wheel is in its
            # cache, so it is stopped there, before it links thousands of files that nobody needs.
            (running := threading.Thread(target=wait, args=[None], daemon=True)).start()
            while running.is_alive() and not any(entry.is_dir() for entry in target.iterdir()):
                running.join(_POLL_SECONDS)
