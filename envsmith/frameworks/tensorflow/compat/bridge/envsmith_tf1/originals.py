"""Single definitions from 1.15's own files, which backend.py put in the folder `originals`."""

import ast
import functools
import os
from types import ModuleType
from typing import Any, Dict, List

ORIGINALS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "originals")


def define(module: ModuleType, name: str) -> Any:
    """Runs 1.15's definition of `name` in the base's module, after those it needs that are missing too."""
    _define(module, name, set())
    return vars(module)[name]


def _define(module: ModuleType, name: str, underway: "set[str]") -> None:
    path = os.path.join(ORIGINALS, *module.__name__.split(".")) + ".py"
    if name in vars(module) or name in underway:
        return
    underway.add(name)
    for statement in _statements(path).get(name, ()):
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                _define(module, node.id, underway)
        tree = ast.parse("")
        tree.body = [statement]
        exec(compile(tree, path, "exec"), vars(module))


@functools.lru_cache(maxsize=None)
def _statements(path: str) -> Dict[str, List[ast.stmt]]:
    """The file's top-level statements, by the names that they bind."""
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    found: Dict[str, List[ast.stmt]] = {}
    for statement in tree.body:
        for name in _bound(statement):
            found.setdefault(name, []).append(statement)
    return found


def _bound(statement: ast.stmt) -> List[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    if isinstance(statement, ast.Assign):
        return [target.id for target in statement.targets if isinstance(target, ast.Name)]
    if isinstance(statement, ast.Try):
        return [name for inner in statement.body for name in _bound(inner)]
    return []
