"""The rows of matrices/platforms.toml."""

from functools import cache
from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.model import Platform


class PlatformRow(NamedTuple):
    name: Platform
    system: str
    aliases: tuple[str, ...]
    machine: str
    wheel_tag: str
    uv_target: str
    library_name: str
    library_pattern: str
    library_variable: str
    path_separator: str
    program_suffix: str
    python: str
    scripts: str
    site_packages: str
    conda_libraries: str
    wheel_libraries: str
    pip_config: str
    activate: str
    subsystem: Platform | None = None
    """The platform that a machine of this one can also run."""
    unserved: dict[str, str] | None = None
    """The capabilities of its GPUs that no build is for, with why."""
    caveat: str = ""
    chips: dict[str, str] | None = None
    """The capability of the GPU inside each, by its name in the device tree."""

    @property
    def windows(self) -> bool:
        return self.system == "windows"


@cache
def platforms() -> dict[Platform, PlatformRow]:
    return {row.name: row for row in curated.rows(PlatformRow, curated.document("platforms")["platforms"])}


def is_arm(platform: Platform) -> bool:
    return platforms()[platform].machine == "aarch64"


def is_windows(platform: Platform) -> bool:
    return platforms()[platform].windows


def marker_values(platform: Platform, python: str) -> dict[str, str]:
    """What the markers of requirements are judged by."""
    windows = is_windows(platform)
    return {
        "python_version": ".".join(python.split(".")[:2]),
        "python_full_version": python,
        "implementation_version": python,
        "sys_platform": "win32" if windows else "linux",
        "platform_system": "Windows" if windows else "Linux",
        "platform_machine": platforms()[platform].machine,
        "os_name": "nt" if windows else "posix",
    }
