"""Pipfile, pyproject.toml, setup.cfg and setup.py."""

import ast
import configparser
import json
import re
import tomllib
import warnings
from collections.abc import Iterable
from typing import Any

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.pip_files import PipReader
from envsmith.released import FRAMEWORK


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
        optional = {
            name: value for name, value in tables.items() if isinstance(value, dict) and value.get("optional")
        }
        lines = [
            *project.get("dependencies", ()),
            *(line for n, v in tables.items() if n not in optional for line in poetry_lines(n, v)),
        ]
        extras = [*(line for group in project.get("optional-dependencies", {}).values() for line in group)]
        extras += [line for name, value in optional.items() for line in poetry_lines(name, value)]
        files = (
            data.get("tool", {})
            .get("setuptools", {})
            .get("dynamic", {})
            .get("dependencies", {})
            .get("file", [])
        )
        lines += [f"-r {name}" for name in ([files] if isinstance(files, str) else files)]
        _add(map(str, lines), map(str, extras), listing)
    except (ValueError, RecursionError, AttributeError, TypeError) as error:
        raise InputError(f"cannot read {listing.path}: {error}", hint="mend that line") from None


def poetry_lines(name: str, value: Any) -> list[str]:
    if isinstance(value, list):
        return poetry_lines(name, value[-1])  # One for each range of Pythons; the release chooses the Python.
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
    return [line + (f" ; {marker}" if marker else "")]


def _poetry_range(text: str) -> str:
    """^1.14 is >=1.14,<2; ~1.14 is >=1.14,<1.15; of alternatives, the last is taken."""
    clauses = []
    for sign, version in re.findall(r"(\^|~(?!=)|[<>=!~]=?=?)?\s*(\d[\w.*+!-]*)", text.rpartition("|")[2]):
        parts = [int(part) for part in re.findall(r"\d+", re.split(r"[a-z]", version)[0])]
        if sign in ("^", "~"):
            kept = (
                next((i for i, part in enumerate(parts) if part), len(parts) - 1)
                if sign == "^"
                else min(len(parts) - 1, 1)
            )
            clauses += [f">={version}", "<" + ".".join(map(str, [*parts[:kept], parts[kept] + 1]))]
        else:
            clauses.append(f"{sign if sign not in ('', '=') else '=='}{version}")
    return ",".join(clauses)


def read_setup_cfg(text: str, listing: Listing) -> None:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    try:
        parser.read_string(text, str(listing.path))
    except configparser.Error as error:
        raise InputError(f"cannot read {listing.path}: {error}", hint="mend that line") from None

    def lines(value: str) -> list[str]:
        if value.strip().startswith("file:"):
            return [f"-r {name.strip()}" for name in value.strip().removeprefix("file:").split(",")]
        # On one line, semicolons part the requirements.
        return (
            value.split("\n") if "\n" in value else re.split(r";(?!\s*(?:python_|sys_|platform_|os_))", value)
        )

    listing.python = parser.get("options", "python_requires", fallback=None)
    extras = parser["options.extras_require"].values() if parser.has_section("options.extras_require") else ()
    _add(
        lines(parser.get("options", "install_requires", fallback="")),
        [e for each in extras for e in lines(each)],
        listing,
    )


def read_setup_py(text: str, listing: Listing) -> None:
    """Only lists that are written out, or named, can be read without running it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot read {listing.path}: {error}", hint="give a requirements.txt") from None
    named = {
        t.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for t in node.targets
        if isinstance(t, ast.Name)
    }
    keywords = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}

    def texts(keyword: str) -> list[str]:
        node = keywords.get(keyword)
        node = named.get(node.id) if isinstance(node, ast.Name) else node
        values = node.values if isinstance(node, ast.Dict) else [node]
        items = [
            item
            for value in values
            for item in (value.elts if isinstance(value, ast.List | ast.Tuple) else [value])
        ]
        return [
            item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)
        ]

    listing.python = next(iter(texts("python_requires")), None)
    _add(texts("install_requires"), texts("extras_require"), listing)


def _add(lines: Iterable[str], extras: Iterable[str], listing: Listing) -> None:
    """Projects often leave TensorFlow to an extra, so that users choose its CPU or GPU build."""
    reader = PipReader(listing)
    lines = [line.strip() for line in lines if line.strip()]
    if not any(_names_tensorflow(line) for line in lines):
        lines += [line.strip() for line in extras if _names_tensorflow(line)][:1]
    for line in lines:
        try:
            reader.read_line(line, listing.path.parent)
        except InputError as error:
            raise InputError(f"{listing.path}: {error.message}", hint=error.hint) from None
    reader.finish()


def _names_tensorflow(line: str) -> bool:
    return framework_named(FRAMEWORK).goes_by(re.split(r"[^\w.-]", line.strip(), maxsplit=1)[0])
