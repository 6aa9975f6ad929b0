"""What a wheel's tags claim."""

import re
from collections.abc import Iterable

from packaging.tags import Tag
from packaging.version import Version

from envsmith.matrix.platforms import platforms
from envsmith.model import Platform

_LEGACY_GLIBC = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}


def read_tags(tags: Iterable[Tag]) -> tuple[list[Platform], str | None, str | None]:
    """The platforms, and the oldest Python and glibc. Other systems and processors give no platform."""
    found_on: set[Platform] = set()
    pythons, glibcs = [], []
    for tag in tags:
        if found := re.fullmatch(r"cp(\d)(\d+)", tag.interpreter):
            if tag.abi.endswith("t"):
                continue
            pythons.append(f"{found[1]}.{found[2]}")
        found_on |= {
            name for name, row in platforms().items() if re.fullmatch(f"{row.wheel_tag}|any", tag.platform)
        }
        if found := re.fullmatch(r"manylinux_(\d+)_(\d+)_\w+", tag.platform):
            glibcs.append(f"{found[1]}.{found[2]}")
        elif legacy := _LEGACY_GLIBC.get(tag.platform.partition("_")[0]):
            glibcs.append(legacy)
    return sorted(found_on), min(pythons, key=Version, default=None), min(glibcs, key=Version, default=None)
