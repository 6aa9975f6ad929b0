"""The names that each module of a package would have once imported, worked out from its source."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

FOREIGN = "?"
"""Stands for a module, or perhaps a module, whose source is not at hand."""
Binding = frozenset[str]
"""The modules that a name may stand for. Empty for a function, a class or any other value."""
_VALUE, _UNKNOWN = Binding(), Binding([FOREIGN])
_DEFINITION = re.compile(rb"\n(?:def|class) (\w+)")
_GIVES_A_MODULE = re.compile(r"lazy|load|import|module", re.IGNORECASE)


@dataclass
class Namespace:
    names: dict[str, Binding] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    imported: set[str] = field(default_factory=set)
    """From the package itself."""
    exported: list[str] | None = None
    """Its __all__, if all of that is written out."""
    is_open: bool = False
    """It takes further names from source that is not at hand."""
    has_code: bool = False


class Package:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._sources: dict[str, list[bytes]] = {}
        self.folders: set[str] = set()
        self.submodules: dict[str, set[str]] = {}
        self._read: dict[str, Namespace] = {}
        self._defined: dict[str, set[bytes]] = {}
        for path, source in files.items():
            *parts, name = path.split("/")
            stem = name.partition(".")[0]
            self.folders.add(".".join(parts))
            parts += [] if stem == "__init__" else [stem]
            if all(part.isidentifier() for part in parts):
                sources = self._sources.setdefault(".".join(parts), [])
                sources += [source] if name.endswith((".py", ".pyi")) else []
                for depth in range(len(parts)):
                    self.submodules.setdefault(".".join(parts[:depth]), set()).add(parts[depth])

    def __contains__(self, module: str) -> bool:
        return module in self._sources or module in self.submodules

    def namespace(self, module: str) -> Namespace:
        """Within a cycle of imports it is unfinished, as in Python."""
        if module not in self._read:
            is_compiled = self._sources.get(module) == []
            space = self._read[module] = Namespace(is_open=is_compiled or module not in self)
            for source in self._sources.get(module, ()):
                _Walk(self, module, space).read(source)
        return self._read[module]

    def member(self, module: str, name: str) -> Binding:
        inner = f"{module}.{name}"
        # Most names are functions and classes. Finding them as text saves parsing all of the internals.
        if module not in self._read and inner not in self and name.encode() in self._definitions(module):
            return _VALUE
        bound = self.namespace(module).names.get(name)
        if inner in self:
            return (bound or _VALUE) - _UNKNOWN | {inner}
        return bound if bound is not None else _UNKNOWN

    def _definitions(self, module: str) -> set[bytes]:
        if module not in self._defined:
            self._defined[module] = set(
                _DEFINITION.findall(b"\n".join([b"", *self._sources.get(module, ())]))
            )
        return self._defined[module]


class _Walk:
    """Takes every branch, so a name counts if it exists under any condition."""

    def __init__(self, package: Package, module: str, space: Namespace) -> None:
        self._package, self._module, self._space = package, module, space
        self._tables: list[ast.Dict | ast.Set] = []
        self._computes_all = False

    def read(self, source: bytes) -> None:
        space = self._space
        try:
            with warnings.catch_warnings(action="ignore"):
                self._statements(ast.parse(source).body)
        except (SyntaxError, ValueError):
            space.is_open = True
        if self._computes_all:
            space.exported = None
        for name in space.exported or ():
            space.names.setdefault(name, _UNKNOWN)
        for table in self._tables if "__getattr__" in space.names else ():
            for name in _served_by(table):
                space.names.setdefault(name, _UNKNOWN)

    def _statements(self, body: Iterable[ast.AST]) -> None:
        for node in body:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    self._define(node.name, _VALUE)
                    self._space.has_code = True
                case ast.Import():
                    for alias in node.names:
                        module = alias.name if alias.asname else alias.name.partition(".")[0]
                        self._bind(alias.asname or module, self._known(module))
                case ast.ImportFrom():
                    self._import_from(node)
                case ast.Assign(targets=targets, value=value):
                    self._assign(targets, value)
                case ast.AnnAssign(target=target, value=value):
                    self._assign([target], value)
                case (
                    ast.AugAssign(target=ast.Name(id="__all__"))
                    | ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="__all__"))))
                ):
                    self._computes_all = True
                case ast.Expr(value=ast.Call(ast.Name("setattr"), [_, ast.Constant(str(name)), value])):
                    self._define(name, self._evaluate(value))
                case ast.If() | ast.Try() | ast.With() | ast.For() | ast.ExceptHandler():
                    self._statements(ast.iter_child_nodes(node))

    def _known(self, module: str) -> Binding:
        return Binding([module]) if module in self._package else _UNKNOWN

    def _bind(self, name: str, binding: Binding) -> None:
        self._space.names[name] = self._space.names.get(name, _VALUE) | binding

    def _define(self, name: str, binding: Binding) -> None:
        self._bind(name, binding)
        self._space.defined.add(name)

    def _import_from(self, node: ast.ImportFrom) -> None:
        parts = self._module.split(".") + ["__init__"] * (self._module in self._package.folders)
        origin = ".".join([*(parts[: -node.level] if node.level else ()), *filter(None, [node.module])])
        for alias in node.names:
            if alias.name == "*":
                other = self._package.namespace(origin)
                self._space.is_open |= other.is_open and other.exported is None
                names = other.exported or [name for name in other.names if not name.startswith("_")]
                bound = {name: self._package.member(origin, name) for name in names}
                own = set(other.exported or other.defined | other.imported) & bound.keys()
            else:
                bound = {alias.asname or alias.name: self._package.member(origin, alias.name)}
                own = set(bound) if origin in self._package else set()
            for name, binding in bound.items():
                self._bind(name, binding)
            self._space.imported |= own

    def _assign(self, targets: list[ast.expr], value: ast.expr | None) -> None:
        if isinstance(value, ast.Dict | ast.Set):
            self._tables.append(value)
        for node in (each for target in targets for each in ast.walk(target)):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._define(node.id, self._evaluate(value))
                if node.id == "__all__" and value:
                    try:
                        self._space.exported = list(ast.literal_eval(value))
                    except ValueError:
                        self._computes_all = True

    def _evaluate(self, value: ast.expr | None) -> Binding:
        match value:
            case ast.Name(id=name):
                return self._space.names.get(name, _VALUE)
            case ast.Attribute(value=owner, attr=name):
                return _VALUE.union(*(self._package.member(each, name) for each in self._evaluate(owner)))
            case ast.Call(func=function) if _GIVES_A_MODULE.search(ast.unparse(function)):
                return _UNKNOWN
        return _VALUE


def _served_by(table: ast.Dict | ast.Set) -> list[str]:
    """The names in a table of a module's __getattr__. An entry of (message, None) only raises an error."""
    pairs = zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else None
    return [
        key.value
        for key, value in pairs or ((each, each) for each in getattr(table, "elts", ()))
        if isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isidentifier()
        if not (isinstance(value, ast.Tuple) and value.elts and ast.unparse(value.elts[-1]) == "None")
    ]
