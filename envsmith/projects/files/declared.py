"""The dependencies that a package's folder declares, read without running any of it."""

import ast
import contextlib
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.projects.files import python_projects as formats
from envsmith.projects.files.poetry import poetry_line
from envsmith.projects.files.python_projects import Groups
from envsmith.projects.files.setup_py import parse_setup_py
from envsmith.system.files import read_text
from envsmith.system.secrets import redact

_UNREADABLE = (InputError, ValueError, TypeError, AttributeError, RecursionError)
_SEPARATOR = re.compile(r"\n|;(?!\s*(?:python_|sys_|platform_|os_|implementation_))")
_FILE_NAME = re.compile(r"[\w./-]+\.(txt|in)")


class Declared(NamedTuple):
    certain: list[str]
    likely: list[str]
    """Guesses, for a setup.py that computes its list."""

    def lines(self) -> list[str]:
        return sorted({*self.certain, *self.likely})


def read_declared(folder: Path, name: str, extras: Iterable[str]) -> Declared:
    """A file that cannot be read declares nothing. Building the project says what is wrong with it."""
    groups: Groups = {}
    guesses: list[str] = []
    with contextlib.suppress(*_UNREADABLE):
        groups |= formats.parse_setup_cfg(read_text(folder / "setup.cfg"), "", _SEPARATOR.split)[0]
    with contextlib.suppress(*_UNREADABLE):
        literal, guesses = _of_setup_py(read_text(folder / "setup.py"), folder)
        groups |= literal
    with contextlib.suppress(*_UNREADABLE):
        groups |= _of_pyproject(tomllib.loads(read_text(folder / "pyproject.toml")))
    groups = {canonicalize_name(extra): lines for extra, lines in groups.items()}
    wanted, certain = ["", *map(canonicalize_name, extras)], []
    for extra in wanted:
        for needed in _requirements(groups.pop(extra, ()), folder, set()):
            if needed.name == name:
                wanted += map(canonicalize_name, needed.extras)
            else:
                certain.append(redact(str(needed)))
    return Declared(certain, [redact(str(each)) for each in _requirements(guesses, folder, set())])


def _requirements(lines: Iterable[str], folder: Path, seen: set[Path]) -> list[Requirement]:
    found = []
    for line in lines:
        line = re.split(r"(?:^|\s)#|\s--hash|\\$", str(line))[0].strip()
        if line.startswith("-r"):
            file = (folder / line.removeprefix("-r").strip()).resolve()
            if file not in seen:
                seen.add(file)
                with contextlib.suppress(InputError):
                    found += _requirements(read_text(file).splitlines(), file.parent, seen)
            continue
        with contextlib.suppress(InvalidRequirement):
            needed = Requirement(line)
            needed.name = canonicalize_name(needed.name)
            found.append(needed)
    return found


def _of_pyproject(data: dict[str, Any]) -> Groups:
    project, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
    dynamic = formats.dynamic_table(data)
    groups: Groups = {}
    for name, value in poetry.get("dependencies", {}).items():
        # A list has an entry for each range of Pythons, so none of them is certain.
        table = {} if isinstance(value, list) else value if isinstance(value, dict) else {"version": value}
        extras = [extra for extra, names in poetry.get("extras", {}).items() if name in names]
        if name != "python" and table and not table.keys() & {"python", "platform"}:
            for extra in extras if table.get("optional") else [""]:
                groups.setdefault(extra, []).append(poetry_line(name, table))
    tables = {"": dynamic.get("dependencies", {}), **dynamic.get("optional-dependencies", {})}
    for extra, table in tables.items():
        if files := table.get("file"):
            groups[extra] = formats.includes(files)
    if "dependencies" in project:
        groups[""] = list(project["dependencies"])
    return groups | {extra: list(lines) for extra, lines in project.get("optional-dependencies", {}).items()}


def _of_setup_py(text: str, folder: Path) -> tuple[Groups, list[str]]:
    """What is written out in the call, and guesses at the rest."""
    nodes = list(ast.walk(parse_setup_py(text, "setup.py")))
    keywords = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    groups: Groups = {}
    computed = None in keywords
    for keyword in {"install_requires", "extras_require"} & keywords.keys():
        node = keywords[keyword]
        uses = [each for each in nodes if isinstance(each, ast.Name) and each.id == getattr(node, "id", None)]
        if len(uses) == 2:  # Assigned once and then passed, so nothing changes it.
            assignments = (each for each in nodes if isinstance(each, ast.Assign))
            node = next((each.value for each in assignments if each.targets[0] in uses), node)
        try:
            value = ast.literal_eval(node)
        except ValueError:
            computed = True
            continue
        for extra, lines in (value if isinstance(value, dict) else {"": value}).items():
            groups[extra] = lines.splitlines() if isinstance(lines, str) else list(lines)
    if not computed:
        return groups, []
    lists = (node.elts for node in nodes if isinstance(node, ast.List | ast.Tuple))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    appended = [item for call in calls if getattr(call.func, "attr", "") == "append" for item in call.args]
    files = [name for name in _strings_among(nodes) if _FILE_NAME.fullmatch(name) and "req" in name.lower()]
    files += [path.relative_to(folder).as_posix() for path in folder.glob("requirements/*.txt")]
    listed = _strings_among([*(item for items in lists for item in items), *appended])
    return groups, [*listed, *formats.includes(files)]


def _strings_among(nodes: Iterable[ast.AST | None]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
