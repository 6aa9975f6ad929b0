"""The last steps of a build that has a compiler: its toolkit, and then every package that is source code."""

import json
from dataclasses import replace
from pathlib import Path

from envsmith.building.compiling.backend import build_variables
from envsmith.building.compiling.wheels import WheelMaker, to_compile
from envsmith.building.intact import distribution_of
from envsmith.building.layout import Layout
from envsmith.building.pypi_install import PypiInstaller
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.locks.withheld_tokens import hinting_at_tokens
from envsmith.model import Finding
from envsmith.system.files import scratch_in, write_text
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings


def install_sources(
    lock: Lock, sources: tuple[PypiPackage, ...], layout: Layout, settings: Settings, progress: Progress
) -> list[Finding]:
    """Those that need no framework are built apart as ever, but with this environment's gcc."""
    compiled = to_compile(lock)
    plain = tuple(each for each in sources if all(each.name != other.name for other in compiled))
    installer = PypiInstaller(
        replace(lock, pypi=plain), layout, settings, thorough=False, variables=build_variables(lock, layout)
    )
    maker = WheelMaker(lock, settings, progress, lambda: layout)
    with hinting_at_tokens(lock):
        if plain:
            with progress.step(f"Installing {len(plain)} source packages", len(plain)) as advance:
                installer.install_locked(advance)
        for package in compiled:
            with scratch_in(settings.cache_dir) as scratch:
                installer.install_wheels([maker.wheel(package, scratch)])
            if package.kind == "editable" and package.path:
                _mark_editable(package.name, package.path, layout)
    return maker.findings


def _mark_editable(name: str, folder: Path, layout: Layout) -> None:
    """As an installer does, for `pip list` and `verify`."""
    for info in layout.site_packages.glob("*.dist-info"):
        if distribution_of(info) == name:
            origin = {"url": folder.as_uri(), "dir_info": {"editable": True}}
            write_text(info / "direct_url.json", json.dumps(origin))
            record = (info / "RECORD").read_text(encoding="utf-8")
            write_text(info / "RECORD", f"{record}{info.name}/direct_url.json,,\n")
