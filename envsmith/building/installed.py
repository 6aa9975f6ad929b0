"""The Python distributions in an environment's own folder, read without starting its Python."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

from envsmith.building.layout import Layout
from envsmith.building.pip_guard import is_alias


def not_from_conda(layout: Layout) -> Iterator[Distribution]:
    """conda's records decide where INSTALLER is absent, or says pip, as it does in old conda packages."""

    @cache
    def of_conda() -> set[Path]:
        records = (layout.prefix / "conda-meta").glob("*.json")
        files = (name for record in records for name in _files(record) if "-info" in name or ".egg" in name)
        return {path for name in files for path in (layout.prefix / name, *(layout.prefix / name).parents)}

    for path in sorted(layout.site_packages.glob("*-info")):
        found = Distribution.at(path)
        installer = (found.read_text("INSTALLER") or "").strip()
        is_condas = path in of_conda() if installer in ("", "pip") else installer == "conda"
        if found.metadata["Name"] and not is_condas and not is_alias(found):
            yield found
    for path in _easy_installed(layout.site_packages):
        if path not in of_conda():
            yield from (found for found in distributions(path=[str(path)]) if found.metadata["Name"])


def _easy_installed(site_packages: Path) -> list[Path]:
    """The eggs, zipped or not, and the projects of `setup.py develop`."""
    listing = site_packages / "easy-install.pth"
    lines = listing.read_text(errors="replace").splitlines() if listing.is_file() else []
    paths = (line.strip() for line in lines if not line.startswith(("#", "import ")))
    return [site_packages / path for path in paths if path]


def _files(record: Path) -> list[str]:
    try:
        return list(json.loads(record.read_bytes())["files"])
    except (ValueError, KeyError, TypeError):
        return []
