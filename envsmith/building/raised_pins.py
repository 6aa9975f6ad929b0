"""Where frameworks share newer CUDA libraries than one of them pins, its metadata is made to say so.

pip would otherwise refuse to install anything that depends on that framework.
"""

import re
from pathlib import Path

from packaging.utils import canonicalize_name

from envsmith.building.intact import record_again
from envsmith.model import Stack
from envsmith.solving.pypi_requirements import shared_libraries
from envsmith.system.files import write_text

_PIN = re.compile(r"(?m)^(Requires-Dist: (nvidia[\w-]+)) ?\(?==[\w.*]+\)?")


def note_raised_pins(stack: Stack, site_packages: Path) -> None:
    shared = {each.name: each.specifier for each in shared_libraries(stack)}

    def raised(pin: re.Match[str]) -> str:
        name = canonicalize_name(pin[2])
        return f"{pin[1]}{shared[name]}" if name in shared else pin[0]

    pinning = ("cuda_toolkit", *(build.distribution for build in stack.builds if build.variant))
    for name in pinning if shared else ():
        for file in site_packages.glob(f"{name}-*.dist-info/METADATA"):
            before = file.read_text(encoding="utf-8")
            if (after := _PIN.sub(raised, before)) != before:
                write_text(file, after)
                record_again(file, site_packages)
