"""The locks of other tools: poetry.lock, uv.lock and pylock.toml. Pipfile.lock has the form of a Pipfile."""

from collections.abc import Iterator
from typing import Any

from packaging.pylock import Package, Pylock, PylockValidationError

from envsmith.errors import InputError
from envsmith.model import Json
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.poetry import poetry_range


def read_lock(data: Json, listing: Listing) -> None:
    if "lock-version" in data:
        python, lines = data.get("requires-python"), _of_pylock(data, listing)
    elif "version" in data:
        python, lines = data.get("requires-python"), _of_uv(data["package"])
    else:
        python, lines = poetry_range(data.get("metadata", {}).get("python-versions", "")), _of_poetry(data)
    listing.python, listing.is_lock = python or None, True
    for group, line, marker in lines:
        listing.group(group).add_pip(f"{line} ; {marker}" if marker else line, listing.path.parent)


def _of_poetry(data: Json) -> Iterator[tuple[str, str, str]]:
    for package in data["package"]:
        groups = package.get("groups") or [package.get("category", "main")]
        group = groups[0] if "main" not in groups else "optional" if package.get("optional") else ""
        name, source, marker = package["name"], package.get("source", {}), package.get("markers", "")
        line = f"{name}=={package['version']}"
        if source.get("type") == "git":
            commit = source.get("resolved_reference") or source["reference"]
            line = f"{name} @ git+{source['url']}@{commit}{_within(source.get('subdirectory'))}"
        elif source.get("type") == "url":
            line = f"{name} @ {source['url']}"
        elif source.get("type") in ("directory", "file"):
            line = f"./{source['url']}"
        marker = marker.get(group or "main", "") if isinstance(marker, dict) else marker
        yield group, line, "" if "extra" in marker else marker


def _of_uv(packages: list[Json]) -> Iterator[tuple[str, str, str]]:
    """It holds every platform and every group, so the packages are followed from the project's own."""
    named: dict[str, list[Json]] = {}
    for package in packages:
        named.setdefault(package["name"], []).append(package)
    roots = [
        each for each in packages if "." in (each["source"].get("editable"), each["source"].get("virtual"))
    ]
    groups: dict[str, list[Json]] = {"": [need for root in roots for need in root.get("dependencies", ())]}
    if not roots:
        groups[""] = [{"name": each["name"], "version": each.get("version")} for each in packages]
    for root in roots:
        groups |= root.get("optional-dependencies", {}) | root.get("dev-dependencies", {})
    for group, needs in groups.items():
        for package, markers in _reached(needs, named):
            if package not in roots and (line := _uv_line(package)):
                yield group, line, "" if "" in markers else " or ".join(f"({each})" for each in markers)


def _reached(needs: list[Json], named: dict[str, list[Json]]) -> list[tuple[Json, list[str]]]:
    """Each package, with the conditions under which it is needed. "" is always."""
    reached: dict[int, tuple[Json, list[str]]] = {}
    seen, waiting = set(), [(need, "") for need in needs]
    while waiting:
        need, inherited = waiting.pop()
        marker = need.get("marker", inherited)
        marker = "" if "extra" in marker else marker
        for package in named.get(need["name"], ()):
            key = (id(package), marker, *need.get("extra", ()))
            if key in seen or any(
                need.get(k, package.get(k)) != package.get(k) for k in ("version", "source")
            ):
                continue
            seen.add(key)
            markers = reached.setdefault(id(package), (package, []))[1]
            markers += [] if marker in markers else [marker]
            extras = (
                package.get("optional-dependencies", {}).get(each, ()) for each in need.get("extra", ())
            )
            waiting += [
                (each, marker) for more in (package.get("dependencies", ()), *extras) for each in more
            ]
    return sorted(reached.values(), key=lambda each: each[0]["name"])


def _uv_line(package: Json) -> str | None:
    name, source = package["name"], package["source"]
    if "git" in source:
        address, _, commit = source["git"].partition("#")
        repository, _, query = address.partition("?")
        inner = (each.partition("=")[2] for each in query.split("&") if each.startswith("subdirectory="))
        return f"{name} @ git+{repository}@{commit}{_within(next(inner, None))}"
    if "url" in source:
        return f"{name} @ {source['url']}"
    if place := source.get("editable") or source.get("directory") or source.get("path"):
        return f"{'-e ' * ('editable' in source)}./{place}"
    return None if "virtual" in source else f"{name}=={package['version']}"


def _of_pylock(data: Json, listing: Listing) -> Iterator[tuple[str, str, str]]:
    for entry in data.get("packages", ()):
        if "version" in entry and entry.keys() & {"sdist", "wheels"}:
            # Only the version is used, and packaging refuses the files that some tools write.
            name = f"{entry['name']}-{entry['version']}.tar.gz"
            entry |= {"wheels": [], "sdist": {"name": name, "path": name, "hashes": {"sha256": ""}}}
    try:
        packages = Pylock.from_dict(data).packages
    except PylockValidationError as error:
        raise InputError(f"cannot read {listing.path}: {error}", hint="lock the project again") from None
    for package in packages:
        marker = str(package.marker or "")
        is_of_a_group = "extras" in marker or "dependency_groups" in marker
        is_default = any(f'"{name}"' in marker for name in data.get("default-groups", ()))
        group = "optional" if is_of_a_group and not is_default else ""
        yield group, _pylock_line(package), "" if is_of_a_group else marker


def _pylock_line(package: Package) -> str:
    if vcs := package.vcs:
        return f"{package.name} @ git+{vcs.url}@{vcs.commit_id}{_within(vcs.subdirectory)}"
    if folder := package.directory:
        return f"{'-e ' * bool(folder.editable)}./{folder.path}"
    if archive := package.archive:
        return f"{package.name} @ {archive.url}" if archive.url else f"./{archive.path}"
    return f"{package.name}=={package.version}" if package.version else package.name


def _within(subdirectory: Any) -> str:
    return f"#subdirectory={subdirectory}" if subdirectory else ""
