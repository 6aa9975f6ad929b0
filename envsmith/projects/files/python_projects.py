"""Pipfile, pyproject.toml, setup.cfg and setup.py."""

import ast
import configparser
import json
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from envsmith.errors import InputError
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.pip_files import PipReader

Groups = dict[str, list[str]]
"""Each extra's requirements, and under "" those that are always needed."""


def read_toml(text: str, listing: Listing) -> None:
    """A Pipfile, its lock, or a pyproject.toml in the standard's form or in Poetry's."""
    try:
        data = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        project, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
        tables = {**data.get("default", {}), **data.get("packages", {}), **poetry.get("dependencies", {})}
        requires = data.get("_meta", data).get("requires", {})
        python = (
            project.get("requires-python")
            or tables.pop("python", None)
            or requires.get("python_version")
            or requires.get("python_full_version")
        )
        listing.python = _poetry_range(str(python)) or None if python else None
        lines = [*project.get("dependencies", ())]
        extras = [line for group in project.get("optional-dependencies", {}).values() for line in group]
        for name, value in tables.items():
            optional = isinstance(value, dict) and value.get("optional")
            (extras if optional else lines).append(poetry_line(name, value))
        lines += includes(dynamic_table(data).get("dependencies", {}).get("file", []))
        uv_indexes = data.get("tool", {}).get("uv", {}).get("index", ())
        sources = (*data.get("source", ()), *poetry.get("source", ()), *uv_indexes)
        listing.indexes += [str(each.get("url")) for each in sources if isinstance(each, dict)]
        _add(map(str, lines), map(str, extras), listing)
    except (ValueError, RecursionError, AttributeError, TypeError) as error:
        raise InputError(f"cannot read {listing.path}: {error}", hint="mend that line") from None


def dynamic_table(pyproject: dict[str, Any]) -> Any:
    return pyproject.get("tool", {}).get("setuptools", {}).get("dynamic", {})


def includes(files: str | list[str]) -> list[str]:
    return [f"-r {name}" for name in ([files] if isinstance(files, str) else files)]


def poetry_line(name: str, value: Any) -> str:
    if isinstance(value, list):
        return poetry_line(name, value[-1])  # One entry for each range of Pythons; the last is taken.
    table = value if isinstance(value, dict) else {"version": value}
    head = name + (f"[{','.join(table['extras'])}]" if table.get("extras") else "")
    marker = table.get("markers") or (
        f"sys_platform {table['sys_platform']}" if "sys_platform" in table else ""
    )
    if "git" in table:
        revision = next((f"@{table[key]}" for key in ("ref", "rev", "tag", "branch") if key in table), "")
        line = f"{head} @ git+{table['git'].removeprefix('git+')}{revision}"
    elif "path" in table:
        line = ("-e " if table.get("editable") or table.get("develop") else "") + f"./{table['path']}"
    elif place := table.get("url") or table.get("file"):
        line = f"{head} @ {place}"
    else:
        line = head + _poetry_range(str(table.get("version", "*")))
    return line + (f" ; {marker}" if marker else "")


def _poetry_range(text: str) -> str:
    """^1.14 is >=1.14,<2; ~1.14 is >=1.14,<1.15; of alternatives, the last is taken."""
    clauses = []
    for sign, version in re.findall(r"(\^|~(?!=)|[<>=!~]=?=?)?\s*(\d[\w.*+!-]*)", text.rpartition("|")[2]):
        parts = [int(part) for part in re.findall(r"\d+", re.split(r"[a-z]", version)[0])]
        if sign in ("^", "~"):
            first_nonzero = next((i for i, part in enumerate(parts) if part), len(parts) - 1)
            kept = first_nonzero if sign == "^" else min(len(parts) - 1, 1)
            clauses += [f">={version}", "<" + ".".join(map(str, [*parts[:kept], parts[kept] + 1]))]
        else:
            clauses.append(f"{sign if sign not in ('', '=') else '=='}{version}")
    return ",".join(clauses)


def parse_setup_cfg(text: str, origin: str, split: Callable[[str], list[str]]) -> tuple[Groups, str | None]:
    """Its requirements and its Python. `split` parts one value into requirements."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    try:
        parser.read_string(text, origin)
    except configparser.Error as error:
        raise InputError(f"cannot read {origin}: {error}", hint="mend that line") from None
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
    _add(groups.pop(""), [line for lines in groups.values() for line in lines], listing)


def parse_setup_py(text: str, origin: str) -> tuple[list[ast.AST], dict[str | None, ast.expr]]:
    """All of its nodes, and the keyword arguments among them. That of **more is under None."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot read {origin}: {error}", hint="give a requirements.txt") from None
    return nodes, {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}


def strings_among(nodes: Iterable[ast.AST | None]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def read_setup_py(text: str, listing: Listing) -> None:
    """Only lists that are written out, or named, can be read without running it."""
    nodes, keywords = parse_setup_py(text, str(listing.path))
    assigned = (node for node in nodes if isinstance(node, ast.Assign))
    named = {name.id: each.value for each in assigned for name in each.targets if isinstance(name, ast.Name)}

    def strings(keyword: str) -> list[str]:
        node = keywords.get(keyword)
        node = named.get(node.id) if isinstance(node, ast.Name) else node
        values = node.values if isinstance(node, ast.Dict) else [node]
        lists = (value.elts if isinstance(value, ast.List | ast.Tuple) else [value] for value in values)
        return strings_among(item for items in lists for item in items)

    listing.python = next(iter(strings("python_requires")), None)
    _add(strings("install_requires"), strings("extras_require"), listing)


def _add(lines: Iterable[str], extras: Iterable[str], listing: Listing) -> None:
    """Of the extras, only a framework is taken. Projects put it there to offer a CPU and a GPU build."""

    def naming_frameworks(lines: list[str]) -> list[str]:
        names = {line: re.split(r"[^\w.-]", line, maxsplit=1)[0] for line in lines}
        return [line for each in listing.frameworks for line in lines if each.goes_by(names[line])]

    reader = PipReader(listing)
    lines = [line.strip() for line in lines if line.strip()]
    if not naming_frameworks(lines):
        lines += naming_frameworks([line.strip() for line in extras])[:1]
    for line in lines:
        try:
            reader.read_line(line, listing.path.parent)
        except InputError as error:
            raise InputError(f"{listing.path}: {error.message}", hint=error.hint) from None
    reader.finish()
