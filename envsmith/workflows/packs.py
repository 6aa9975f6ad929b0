"""Packing a lock for a machine that has no network."""

import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from envsmith.building.compiling.toolkit import check_prefix_suits_gcc, find_site_toolkit
from envsmith.building.compiling.wheels import WheelMaker, to_compile
from envsmith.building.install import install
from envsmith.building.layout import Layout
from envsmith.building.places import is_writable
from envsmith.errors import InputError
from envsmith.hardware.detect.host import detect_host
from envsmith.locks.folder import write_lock
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.locks.pack_file import MANIFEST, Unpacked, write_pack
from envsmith.solving.fetching import Fetcher
from envsmith.system.cache_lock import using_cache
from envsmith.system.files import scratch_in
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings


def check_destination(path: Path) -> None:
    if path.exists() and not _is_pack(path):
        hint = "move it away, or choose another name with -o"
        raise InputError(f"{path} exists, and is not a pack", hint=hint)
    if not is_writable(path.absolute().parent):
        raise InputError(f"cannot write {path}", hint="choose another place with -o")


def pack_lock(lock: Lock, path: Path, settings: Settings, progress: Progress) -> None:
    check_destination(path)
    portable = detect_host(with_gpus=False).platform != lock.target.platform
    path.absolute().parent.mkdir(parents=True, exist_ok=True)
    with using_cache(settings.cache_dir, progress), scratch_in(settings.cache_dir) as scratch:
        compiled = to_compile(lock)
        if compiled and portable:
            message = f"{compiled[0].name} must be compiled, and only {lock.target.platform} can do that"
            raise InputError(message, hint="make the pack on such a machine", code="needs-compiler")
        fetcher = Fetcher(lock, scratch, settings, progress)
        files = fetcher.everything(portable=portable, but=[each.name for each in compiled])
        files = _with_compiled(files, compiled, lock, scratch, settings, progress)
        folder = scratch / "lock"
        # This machine's paths mean nothing on the other.
        pypi = tuple(replace(each, path=folder / each.path.name) if each.path else each for each in lock.pypi)
        local = (each.name for each in lock.pypi if each.path and not each.sha256)
        projects = {name: [files.wheels[name][1]] for name in local}
        write_lock(replace(lock, pypi=pypi, projects=projects), folder)
        with progress.step(f"Writing {path}"):
            write_pack(path, folder, files)


def _with_compiled(
    files: Unpacked,
    compiled: list[PypiPackage],
    lock: Lock,
    scratch: Path,
    settings: Settings,
    progress: Progress,
) -> Unpacked:
    """What the cache does not have is compiled in an environment that is then thrown away."""

    @cache
    def environment() -> Layout:
        layout = Layout(scratch / "environment", lock.target.platform, lock.stack.python)
        check_prefix_suits_gcc(layout.prefix)
        if (compiler := lock.stack.compiler) and compiler.is_sites_own:
            find_site_toolkit(compiler, settings)
        (wheels := scratch / "wheels").mkdir()
        for file, _ in files.wheels.values():  # A local wheel lies elsewhere, and uv takes one folder.
            (wheels / file.name).symlink_to(file)
        together = {name: (wheels / file.name, sha256) for name, (file, sha256) in files.wheels.items()}
        install(lock, layout, settings, progress, replace(files, wheels=together), thorough=False)
        return layout

    maker = WheelMaker(lock, settings, progress, environment)
    whole = (replace(each, kind="project") if each.kind == "editable" else each for each in compiled)
    wheels = {each.name: maker.wheel(each, scratch) for each in whole}
    for finding in maker.findings:
        progress.say(f"warning: {finding.message}")
    return replace(files, wheels=files.wheels | wheels)


def _is_pack(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False
