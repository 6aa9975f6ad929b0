"""Which versions of a package the index has for a Python and a platform."""

import re
from datetime import date
from functools import cache
from typing import Literal

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag, parse_tag
from packaging.version import Version

from envsmith.matrix.tags import read_tags
from envsmith.model import Platform
from envsmith.solving.listings import listing
from envsmith.solving.recent import is_recent, note_asked
from envsmith.system.settings import Settings
from envsmith.system.versions import at_least


def releases(name: str, python: str, settings: Settings) -> dict[Version, date | None]:
    """The day on which each version for this Python appeared."""
    return settings.once(("releases", name, python), lambda: _releases(name, python, settings))


def _releases(name: str, python: str, settings: Settings) -> dict[Version, date | None]:
    found: dict[Version, date | None] = {}
    for version, files in listing(name, settings).items():
        if days := [day for _, pythons, day in files if _allows(pythons, python)]:
            found[version] = date.fromisoformat(min(filter(None, days))) if any(days) else None
    return found


@cache
def _allows(pythons: str, python: str) -> bool:
    # Old releases have !=3.0* and >=3.6.*, which packaging refuses and uv reads as they were meant.
    pythons = re.sub(r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", re.sub(r"(?<=\d)\*", ".*", pythons))
    try:
        return f"{python}.99" in SpecifierSet(pythons)
    except InvalidSpecifier:
        return False


def installable(
    name: str, python: str, platform: Platform, settings: Settings, *, only_wheels: bool = False
) -> list[Version]:
    """Oldest first. Leaves out versions with wheels only for other Pythons, which would need a compiler."""
    files = listing(name, settings)

    def can_be_installed(version: Version) -> bool:
        kinds = {_kind(tags, python, platform) for tags, _, _ in files[version]}
        return "wheel" in kinds or (not only_wheels and "source" in kinds and "other Python" not in kinds)

    return sorted(filter(can_be_installed, releases(name, python, settings)))


@cache
def _kind(tags: str, python: str, platform: Platform) -> Literal["source", "wheel", "other Python"] | None:
    if not tags:
        return "source"
    built = _built_for(tags, platform)
    for tag, own in built:
        stable = tag.abi == "abi3" and at_least(python, own or "0")
        if stable or own == python or tag.interpreter.startswith("py3"):
            return "wheel"
    return "other Python" if any(own for _, own in built) else None


@cache
def _built_for(tags: str, platform: Platform) -> list[tuple[Tag, str | None]]:
    """Each of a wheel's tags for this platform, with its Python. One wheel may be for cp35.cp36.cp37."""
    try:
        read = {tag: read_tags([tag]) for tag in parse_tag(tags)}
    except ValueError:
        return []
    return [(tag, python) for tag, (platforms, python, _) in read.items() if platform in platforms]


def has_wheels(name: str, version: str, platform: Platform, settings: Settings) -> bool:
    """For this platform, whatever their Python and glibc."""
    if is_recent(settings, "no wheels", name, version, platform):
        return False
    for tags, _, _ in listing(name, settings).get(Version(version), ()):
        if any(python for _, python in _built_for(tags, platform)):
            return True
    note_asked(settings, "no wheels", name, version, platform)
    return False


def offers_wheels(pin: Requirement, platform: Platform, settings: Settings) -> bool:
    """Whether the package came as a wheel for this platform at the time of that pin."""
    pinned = (files for version, files in listing(pin.name, settings).items() if version in pin.specifier)
    return any(_built_for(tags, platform) for files in pinned for tags, _, _ in files)
