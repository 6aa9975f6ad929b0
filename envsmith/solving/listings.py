"""A project's page on the package index, reduced to what choosing a version needs.

`system/package_index.py` validates every field of every file, which takes seconds for a page with thousands
of wheels. An export has a hundred pages.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from envsmith.solving.recent import keep_answer, recent_answer
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds

if TYPE_CHECKING:
    from requests import Response

File = tuple[str, str, str]
"""A wheel's tags, the Pythons that the file requires, and the day of its upload. Each may be empty."""
Listing = dict[Version, list[File]]
_KEPT_AS = "files by version"


def listing(name: str, settings: Settings) -> Listing:
    """Empty if the index has no such package."""
    name = canonicalize_name(name)
    return settings.once(("listing", name), lambda: _by_version(_ask(name, settings)))


def read_ahead(pins: Iterable[Requirement], settings: Settings) -> None:
    """Gets the listings of many pins at once. A recent one is reused, unless it lacks the pinned version."""

    def recent_or_new(pin: Requirement, name: str) -> Listing:
        with suppress(ValueError):
            recent = _by_version(json.loads(recent_answer(settings, _KEPT_AS, name) or "{}"))
            if any(pin.specifier.filter(recent, prereleases=True)):
                return recent
        files = _ask(name, settings)
        keep_answer(settings, _KEPT_AS, name, answer=json.dumps(files))
        return _by_version(files)

    def read(pin: Requirement) -> None:
        name = canonicalize_name(pin.name)
        settings.once(("listing", name), lambda: recent_or_new(pin, name))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read, pins))


def import_reader_meanwhile() -> None:
    """pypi-simple is slow to import, which can be done while a conda channel's listing arrives."""
    Thread(target=import_module, args=["pypi_simple"]).start()


def _by_version(files: dict[str, list[File]]) -> Listing:
    found: Listing = {}
    for version, own in files.items():
        with suppress(InvalidVersion):
            found.setdefault(Version(version), []).extend(own)
    return found


def _ask(name: str, settings: Settings) -> dict[str, list[File]]:
    import requests
    from pypi_simple import ACCEPT_JSON_PREFERRED, PYPI_SIMPLE_ENDPOINT, parse_filename

    from envsmith.system.http import open_session, request_failure

    # One session keeps its connections, and each new one loads all the certificates again.
    session = settings.once("session for listings", lambda: open_session(settings))
    url = f"{(settings.pypi_index or PYPI_SIMPLE_ENDPOINT).rstrip('/')}/{name}/"
    try:
        response = session.get(url, timeout=network_seconds(), headers={"Accept": ACCEPT_JSON_PREFERRED})
        if response.status_code == 404:
            return {}
        response.raise_for_status()
        page = _files_on(response, name)
    except (requests.RequestException, ValueError) as error:
        raise request_failure(f"listing the versions of {name}", error) from None
    files = defaultdict(list)
    for file_name, pythons, day in page:
        parts = file_name.removesuffix(".whl").split("-")
        if not file_name.endswith(".whl"):
            with suppress(ValueError):
                files[parse_filename(file_name, name)[1]].append(("", pythons, day))
        elif len(parts) in (5, 6):
            files[parts[1]].append(("-".join(parts[-3:]), pythons, day))
    return files


def _files_on(response: "Response", name: str) -> list[tuple[str, str, str]]:
    """The name, the Pythons and the day of each. pypi-simple reads HTML, and explains a faulty page."""
    from pypi_simple import ProjectPage

    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return list(_files_in_json(response.content))
    return [
        (each.filename, each.requires_python or "", str(each.upload_time.date()) if each.upload_time else "")
        for each in ProjectPage.from_response(response, name).packages
    ]


def _files_in_json(content: bytes) -> Iterator[tuple[str, str, str]]:
    for each in json.loads(content)["files"]:
        uploaded = each.get("upload-time")
        day = str(date.fromisoformat(uploaded[:10])) if uploaded else ""
        yield each["filename"].strip(), (each.get("requires-python") or "").strip(), day
