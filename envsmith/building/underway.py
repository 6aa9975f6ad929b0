"""The paths that installers may have written when a build is cut off.

A package's list of files reaches the prefix last, so until then only the caches have it.
"""

import contextlib
import csv
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from importlib.metadata import Distribution
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from envsmith.building.intact import distribution_of
from envsmith.building.inventory import recorded_files
from envsmith.building.layout import Layout
from envsmith.locks.lock import CondaPackage, Lock, PypiPackage
from envsmith.locks.metadata import read_metadata, write_metadata
from envsmith.model import Json

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, csv.Error)


@dataclass(frozen=True)
class Underway:
    """A lock that is being installed, and the cache that it is installed from."""

    lock: Lock
    cache: Path

    def to_json(self) -> Json:
        """For another process to undo the build. conda-lock.yml would be too slow to write first."""
        return {
            "cache": str(self.cache.absolute()),
            "metadata": write_metadata(self.lock),
            "conda": [asdict(each) | {"depends": []} for each in self.lock.conda],
            "pypi": [asdict(each) | {"path": None} for each in self.lock.pypi],
        }

    @classmethod
    def from_json(cls, data: Json) -> Self:
        lock = replace(
            read_metadata(data["metadata"])[0],
            conda=tuple(CondaPackage(**each) for each in data["conda"]),
            pypi=tuple(PypiPackage(**each) for each in data["pypi"]),
        )
        return cls(lock, Path(data["cache"]))

    def paths(self) -> Iterator[str]:
        """From the prefix. One that ends in a slash is a folder with all that is in it."""
        layout = Layout(Path(), self.lock.target.platform, self.lock.stack.python)
        for package in self.lock.conda:
            yield f"conda-meta/{package.stem}.json/"
            for layer in ("conda", f"conda-by-hash/{package.sha256}"):
                with contextlib.suppress(*_UNREADABLE):
                    yield from _of_conda(self.cache / layer / package.stem / "info", layout)
        names = {package.name for package in self.lock.pypi}
        for info in self.cache.glob("uv/archive-*/*/*.dist-info"):
            if distribution_of(info) in names:
                with contextlib.suppress(*_UNREADABLE):
                    yield from _of_wheel(info, layout)


def _of_conda(info: Path, layout: Layout) -> Iterator[str]:
    if (info / "paths.json").exists():
        paths = [each["_path"] for each in json.loads((info / "paths.json").read_bytes())["paths"]]
    else:
        paths = (info / "files").read_text(encoding="utf-8").splitlines()
    moved = {"site-packages": layout.site_packages, "python-scripts": layout.scripts}
    for path in paths:
        top, _, rest = path.partition("/")
        yield f"{moved[top]}/{rest}" if top in moved else path
    for entry in json.loads((info / "link.json").read_bytes())["noarch"]["entry_points"]:
        yield from _scripts(entry.partition("=")[0].strip(), layout)


def _of_wheel(info: Path, layout: Layout) -> Iterator[str]:
    site, name = layout.site_packages, info.name.partition("-")[0]
    moved = {"purelib": site, "platlib": site, "scripts": layout.scripts, "data": layout.prefix}
    for path, _ in recorded_files(info):
        yield f"{site}/{path}"
        data = re.fullmatch(r"[^/]+\.data/(\w+)/(.+)", path)
        if data and data[1] in moved:
            yield f"{moved[data[1]]}/{data[2]}"
        elif data:
            headers = f"include/{site.parent.name}", f"include/{site.parent.name}m", "Include"
            for folder in (*headers, f"include/site/{site.parent.name}"):
                yield f"{folder}/{canonicalize_name(name)}/"
    for entry in Distribution.at(info).entry_points:
        if entry.group in ("console_scripts", "gui_scripts"):
            yield from _scripts(entry.name, layout)


def _scripts(name: str, layout: Layout) -> list[str]:
    return [f"{layout.scripts}/{name}{end}" for end in ((".exe", "-script.py") if layout.windows else ("",))]
