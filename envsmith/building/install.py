"""From a lock to the files of an environment."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from envsmith.building.executable_stack import clear_executable_stacks
from envsmith.building.layout import Layout
from envsmith.building.pip_guard import write_pip_guard
from envsmith.building.prefetching import fetching_wheels
from envsmith.building.pypi_install import PypiInstaller, redact_origins
from envsmith.building.python_setup import make_python_for_r, quote_prefix
from envsmith.building.raised_pins import note_raised_pins
from envsmith.building.space import conda_download_bytes
from envsmith.building.wiring import wire
from envsmith.errors import InputError
from envsmith.locks.lock import Lock
from envsmith.locks.pack_file import Unpacked
from envsmith.locks.withheld_tokens import hinting_at_tokens
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Compiler, Finding
from envsmith.solving.conda_install import install_conda
from envsmith.system.credentials import with_credentials
from envsmith.system.files import scratch_in
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.tools.rattler.cache import is_cached

_LARGE_MEGABYTES = 50


def install(
    lock: Lock, layout: Layout, settings: Settings, progress: Progress, files: Unpacked | None, thorough: bool
) -> list[Finding]:
    """With `files`, nothing is downloaded. If `thorough`, what comes from the cache is hashed again.

    Returns the warnings on what was compiled.
    """
    compiler = lock.stack.compiler
    site = _site_toolkit(compiler, settings, needed=files is None) if compiler else None
    if lock.stack.has_cuda:
        # NVIDIA's conda packages say this from their post-link scripts, which are not run.
        nvidia = packaging_facts()
        progress.say(
            "By downloading and using CUDA and cuDNN you accept NVIDIA's licences:\n"
            f"  {nvidia.cuda_licence}\n  {nvidia.cudnn_licence}"
        )
    served = lock.pypi
    if lock.stack.builds_from("index") and not files:
        from envsmith.solving.own_wheels import as_served_here

        served = as_served_here(lock, settings)
    private = tuple(replace(each, url=with_credentials(each.url)) for each in served)
    # With a compiler, source packages wait until it and the frameworks are in place.
    waiting = tuple(each for each in private if compiler and not files and each.is_source)
    first = tuple(each for each in private if each not in waiting)
    pypi = PypiInstaller(replace(lock, pypi=first), layout, settings, thorough=thorough)
    with progress.step(f"Installing {len(first)} PyPI packages", len(first)) as advance:
        with nullcontext() if files else fetching_wheels(pypi.uncached_wheels, lock, settings):
            _install_conda(lock, layout, settings, progress, files, thorough)
        quote_prefix(layout)
        with hinting_at_tokens(lock):
            pypi.install_wheels(files.wheels.values()) if files else pypi.install_locked(advance)
    if lock.bridge_sources and not files:
        from envsmith.solving.fetching import Fetcher

        with scratch_in(settings.cache_dir) as scratch:
            pypi.install_wheels([Fetcher(lock, scratch, settings, progress).bridge_wheel()])
    clear_executable_stacks(layout)
    note_raised_pins(lock.stack, layout.site_packages)
    wire(lock, layout)
    findings = []
    if compiler:
        from envsmith.building.compiling.installing import install_sources
        from envsmith.building.compiling.toolkit import make_toolkit

        make_toolkit(lock, layout, site)
        findings = install_sources(lock, waiting, layout, settings, progress) if waiting else []
    redact_origins(layout.site_packages)
    write_pip_guard(lock, layout)
    make_python_for_r(layout)
    return findings


def _site_toolkit(compiler: Compiler, settings: Settings, *, needed: bool) -> Path | None:
    """A pack has its extensions compiled, so it builds without the toolkit that compiled them."""
    from envsmith.building.compiling.toolkit import find_site_toolkit

    with nullcontext() if needed else suppress(InputError):
        return find_site_toolkit(compiler, settings) if compiler.is_sites_own else None
    return None


def _install_conda(
    lock: Lock, layout: Layout, settings: Settings, progress: Progress, files: Unpacked | None, thorough: bool
) -> None:
    # Large bzip2 packages are unpacked while the others are installed, and those need Python in place.
    large = {name for name, size in lock.megabytes.items() if size >= _LARGE_MEGABYTES} - {"python"}
    bzip2 = [each for each in lock.conda if each.url.endswith(".tar.bz2") and each.sha256]
    slow = [each for each in bzip2 if each.name in large and not is_cached(each, settings)]

    def unpack_slow_ones() -> None:
        from envsmith.solving.fetching import Fetcher
        from envsmith.tools.rattler.unpacking import unpack

        for package in slow:
            with scratch_in(settings.cache_dir) as scratch:
                fetcher = Fetcher(lock, scratch, settings, progress)
                archive = files.conda[package.name] if files else fetcher.conda_file(package, advance)
                unpack(package, archive, settings)

    total = None if files else conda_download_bytes(lock, settings) or None
    with progress.step(f"Installing {len(lock.conda)} conda packages", total, in_bytes=True) as advance:
        install_these = partial(
            install_conda,
            prefix=layout.prefix,
            platform=layout.platform,
            channels=lock.channels,
            settings=settings,
            advance=advance,
            files=files.conda if files else None,
            thorough=thorough,
        )
        if slow:
            install_these([each for each in lock.conda if each not in slow], meanwhile=unpack_slow_ones)
        install_these(lock.conda)
