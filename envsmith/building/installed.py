"""The Python distributions in an environment's own folder, read without starting its Python."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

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


def source_of(found: Distribution, site_packages: Path) -> str | None:
    """The folder, file or URL that it was installed from, as a requirement. None for an index."""
    name = canonicalize_name(found.name)
    folder = Path(str(found.locate_file("")))
    if not folder.is_relative_to(site_packages):  # setup.py develop
        project = next((each for each in (folder, *folder.parents) if (each / "setup.py").is_file()), folder)
        return f"-e {project}"
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        origin = json.loads(found.read_text("direct_url.json") or "")
        url, inner = origin["url"], origin.get("subdirectory")
        within = f"#subdirectory={inner}" if inner else ""
        if vcs := origin.get("vcs_info"):
            return f"{name} @ {vcs['vcs']}+{url}@{vcs['commit_id']}{within}"
        if url.startswith("file:"):
            path = Path(url2pathname(urlsplit(url).path), inner or "")
            return f"-e {path}" if origin.get("dir_info", {}).get("editable") else str(path)
        return f"{name} @ {url}{within}"
    return None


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
