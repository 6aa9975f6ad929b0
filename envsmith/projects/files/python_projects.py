"""Pipfile, pyproject.toml, setup.cfg and setup.py."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from packaging.dependency_groups import resolve_dependency_groups

from envsmith.errors import InputError
from envsmith.model import Json
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.lock_files import read_lock
from envsmith.projects.files.pip_files import PipReader
from envsmith.projects.files.poetry import poetry_lines, poetry_range
from envsmith.projects.files.setup_py import Value, setup_keywords

Groups = dict[str, list[str]]
"""Each extra's or group's requirements, and under "" those that are always needed."""


def read_toml(text: str, listing: Listing) -> None:
    """A Pipfile, a pyproject.toml in the standard's form or in Poetry's, or any of their locks."""
    try:
        data = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        if "lock-version" in data or isinstance(data.get("package"), list):
            read_lock(data, listing)
        else:
            _read_project(data, listing)
    except InputError as error:
        message = error.message if str(listing.path) in error.message else f"{listing.path}: {error.message}"
        raise InputError(message, hint=error.hint) from None
    except KeyError as error:
        raise InputError(f"{listing.path} has an entry without {error}", hint="correct it") from None
    except (ValueError, RecursionError, AttributeError, TypeError, IndexError, ExceptionGroup) as error:
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        raise InputError(f"cannot read {listing.path}: {cause}", hint="correct that line") from None


def _read_project(data: Json, listing: Listing) -> None:
    project, tools = data.get("project", {}), data.get("tool", {})
    poetry, uv = tools.get("poetry", {}), tools.get("uv", {})
    tables = {**data.get("default", {}), **data.get("packages", {}), **poetry.get("dependencies", {})}
    requires, of_poetry = data.get("_meta", data).get("requires", {}), tables.pop("python", None)
    python = (
        project.get("requires-python")
        or of_poetry
        or requires.get("python_version")
        or requires.get("python_full_version")
    )
    listing.python = poetry_range(str(python)) or None if python else None
    listing.is_lock = "_meta" in data
    listing.name = project.get("name") or poetry.get("name") or ""
    is_named = bool(listing.name) and poetry.get("package-mode", True) and uv.get("package", True)
    listing.is_package = bool(is_named)

    groups: Groups = {"": [*project.get("dependencies", ())]}
    groups[""] += includes(dynamic_table(data).get("dependencies", {}).get("file", []))
    groups |= {name: list(lines) for name, lines in project.get("optional-dependencies", {}).items()}
    for group, lines in _poetry_groups(tables, poetry):
        groups.setdefault(group, []).extend(lines)
    for group in (standard := data.get("dependency-groups", {})):
        is_default = group != "dev" and group in uv.get("default-groups", ())
        groups.setdefault("" if is_default else group, []).extend(resolve_dependency_groups(standard, group))
    sources = (*data.get("source", ()), *poetry.get("source", ()), *uv.get("index", ()))
    listing.indexes += [str(each.get("url")) for each in sources if isinstance(each, dict)]
    _add(groups, listing)


def _poetry_groups(tables: Json, poetry: Json) -> Iterator[tuple[str, list[str]]]:
    for name, value in tables.items():
        extras = [extra for extra, names in poetry.get("extras", {}).items() if name in names]
        is_optional = isinstance(value, dict) and value.get("optional")
        for group in (extras or ["optional"]) if is_optional else [""]:
            yield group, poetry_lines(name, value)
    for group, table in poetry.get("group", {}).items():
        for name, value in table.get("dependencies", {}).items():
            yield group, poetry_lines(name, value)


def dynamic_table(pyproject: dict[str, Any]) -> Any:
    return pyproject.get("tool", {}).get("setuptools", {}).get("dynamic", {})


def includes(files: str | list[str]) -> list[str]:
    return [f"-r {name}" for name in ([files] if isinstance(files, str) else files)]


def parse_setup_cfg(text: str, origin: str, split: Callable[[str], list[str]]) -> tuple[Groups, str | None]:
    """Its requirements and its Python. `split` parts one value into requirements."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    try:
        parser.read_string(text, origin)
    except configparser.Error as error:
        raise InputError(f"cannot read {origin}: {error}", hint="correct that line") from None
    values = {"": parser.get("options", "install_requires", fallback="")}
    if parser.has_section("options.extras_require"):
        values |= parser["options.extras_require"]
    groups = {}
    for extra, value in values.items():
        files = re.fullmatch(r"\s*file:(.*)", value, re.DOTALL)
        groups[extra] = includes(files[1].split(",")) if files else split(value)
    return groups, parser.get("options", "python_requires", fallback=None)


def read_setup_cfg(text: str, listing: Listing) -> None:
    def split(value: str) -> list[str]:
        # On one line, semicolons part the requirements.
        return re.split(r"\n" if "\n" in value else r";(?!\s*(?:python_|sys_|platform_|os_))", value)

    groups, listing.python = parse_setup_cfg(text, str(listing.path), split)
    _add(groups, listing)


def read_setup_py(text: str, listing: Listing) -> None:
    keywords = setup_keywords(text, str(listing.path))
    name, python, extras = map(keywords.get, ("name", "python_requires", "extras_require"))
    listing.name, listing.python = (
        (name if isinstance(name, str) else ""),
        python if isinstance(python, str) else None,
    )
    # Some projects have a script of this name that only compiles an extension or downloads data.
    listing.is_package = "name" in keywords or bool(re.search(r"\bsetup\(\s*(\)|\*\*)", text))

    def lines(value: Value, place: str) -> list[str]:
        items = value if isinstance(value, list) else [value]
        if place and not all(isinstance(each, str) for each in items):
            listing.ignored.append(f"what {listing.path.name} computes for {place}")
        texts = (line for each in items if isinstance(each, str) for line in each.splitlines())
        # The name of a file that it reads may be put together from several parts.
        return [
            line for line in texts if not line.startswith("-r ") or (listing.path.parent / line[3:]).is_file()
        ]

    groups = {extra: lines(value, "") for extra, value in extras.items()} if isinstance(extras, dict) else {}
    _add(groups | {"": lines(keywords.get("install_requires", []), "install_requires")}, listing)


def _add(groups: Groups, listing: Listing) -> None:
    for group, lines in groups.items():
        reader = PipReader(listing.group(group))
        for line in filter(None, (re.split(r"(?:^|\s)#", str(line))[0].strip() for line in lines)):
            try:
                reader.read_line(line, listing.path.parent)
            except InputError as error:
                if not group:
                    raise InputError(f"{listing.path}: {error.message}", hint=error.hint) from None
        reader.finish()
