"""Which versions of a package the index has for a Python and a platform."""

import re
from contextlib import suppress
from datetime import date

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from envsmith.matrix.tags import read_tags
from envsmith.model import Platform
from envsmith.solving.recent import is_recent, note_asked
from envsmith.system.package_index import index_files
from envsmith.system.settings import Settings
from envsmith.system.versions import at_least


def releases(name: str, python: str, settings: Settings) -> dict[Version, date | None]:
    """The day on which each version for this Python appeared."""
    return settings.once(("releases", name, python), lambda: _releases(name, python, settings))


def _releases(name: str, python: str, settings: Settings) -> dict[Version, date | None]:
    days: dict[Version, date | None] = {}
    for file in sorted(index_files(name, settings), key=lambda each: str(each.upload_time), reverse=True):
        # Old releases have !=3.0* and >=3.6.*, which packaging refuses and uv reads as they were meant.
        pythons = re.sub(
            r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", re.sub(r"(?<=\d)\*", ".*", file.requires_python or "")
        )
        with suppress(InvalidSpecifier, InvalidVersion):
            if f"{python}.99" in SpecifierSet(pythons):
                days[Version(file.version or "")] = file.upload_time.date() if file.upload_time else None
    return days


def installable(
    name: str, python: str, platform: Platform, settings: Settings, *, only_wheels: bool = False
) -> list[Version]:
    """Oldest first. Leaves out versions with wheels only for other Pythons, which would need a compiler."""
    sources, wheels, compiled = set(), set(), set()
    for file in index_files(name, settings):
        with suppress(InvalidVersion, InvalidWheelFilename):
            if file.package_type != "wheel":
                sources.add(Version(file.version or ""))
                continue
            _, version, _, tags = parse_wheel_filename(file.filename)
            platforms, built_for, _ = read_tags(tags)
            stable = any(tag.abi == "abi3" for tag in tags) and at_least(python, built_for or "0")
            if platform not in platforms:
                continue
            if stable or built_for == python or any(tag.interpreter.startswith("py3") for tag in tags):
                wheels.add(version)
            elif built_for:
                compiled.add(version)
    known, sources = releases(name, python, settings), set() if only_wheels else sources - compiled
    return sorted(version for version in wheels | sources if version in known)


def has_wheels(name: str, version: str, platform: Platform, settings: Settings) -> bool:
    """For this platform, whatever their Python and glibc."""
    if is_recent(settings, "no wheels", name, version, platform):
        return False
    for file in index_files(name, settings):
        with suppress(InvalidWheelFilename):
            _, found, _, tags = parse_wheel_filename(file.filename)
            platforms, python, _ = read_tags(tags)
            if found == Version(version) and platform in platforms and python:
                return True
    note_asked(settings, "no wheels", name, version, platform)
    return False


def offers_wheels(pin: Requirement, platform: Platform, settings: Settings) -> bool:
    """Whether the package came as a wheel for this platform at the time of that pin."""
    for file in index_files(canonicalize_name(pin.name), settings):
        with suppress(InvalidWheelFilename):
            _, version, _, tags = parse_wheel_filename(file.filename)
            if version in pin.specifier and platform in read_tags(tags)[0]:
                return True
    return False
