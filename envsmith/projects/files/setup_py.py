"""The requirements in a setup.py, followed through its variables without running it."""

import ast
import re
import warnings
from collections.abc import Iterable

from envsmith.errors import InputError

_LONGEST = 10_000
_READS_A_LIST = re.compile(r"[\w./-]*req[\w./-]*\.(txt|in)", re.IGNORECASE)
_MARKER_OF = {"sys.platform": "sys_platform", "platform.system()": "platform_system", "os.name": "os_name"}


class Computed:
    """A value that only running the file would tell."""


Value = str | list["Value"] | dict[str, "Value"] | Computed


def parse_setup_py(text: str, origin: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot read {origin}: {error}", hint="give a requirements.txt") from None


def setup_keywords(text: str, origin: str) -> dict[str, Value]:
    """The arguments of its call of setup(). What is added under a test of the platform gets a marker."""
    walk = _Walk()
    try:
        walk.statements(parse_setup_py(text, origin).body, "")
    except RecursionError:
        raise InputError(f"{origin} is nested too deeply", hint="give a requirements.txt") from None
    return walk.keywords


class _Walk:
    def __init__(self) -> None:
        self._names: dict[str, Value] = {}
        self.keywords: dict[str, Value] = {}

    def statements(self, body: Iterable[ast.AST], marker: str) -> None:
        for node in body:
            match node:
                case ast.Assign([ast.Name(name), *_], value) | ast.AnnAssign(ast.Name(name), _, value) if (
                    value
                ):
                    new, old = _marked(self._value(value), marker), self._names.get(name)
                    self._names[name] = (
                        _joined(_marked(old, _opposite(marker)), new) if marker and old else new
                    )
                case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(str(key)))], value):
                    if isinstance(table := self._names.get(name), dict):
                        table[key] = self._value(value)
                case ast.AugAssign(ast.Name(name), ast.Add(), value) | ast.Expr(
                    ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "insert"), [*_, value])
                ):
                    more = _marked(self._value(value), marker)
                    self._names[name] = _joined(self._names.get(name, Computed()), more)
                case ast.If(test, first, second):
                    self._branches(_marker_for(test), first, second, marker)
                case ast.With(items, inner):
                    for item in items:
                        if isinstance(item.optional_vars, ast.Name):
                            self._names[item.optional_vars.id] = self._value(item.context_expr)
                    self.statements(inner, marker)
                case ast.FunctionDef() | ast.Try() | ast.For():
                    self.statements(node.body, marker)
                case ast.Expr(value) | ast.Return(value) if value:
                    self._value(value)

    def _branches(self, test: str, first: list[ast.stmt], second: list[ast.stmt], marker: str) -> None:
        """Where the test is not about the platform, what either branch gives is kept."""
        if test:
            self.statements(first, test)
            self.statements(second, _opposite(test))
            return
        before = dict(self._names)
        self.statements(first, marker)
        after_first, self._names = self._names, before
        self.statements(second, marker)
        for name, value in after_first.items():
            other = self._names.get(name, value)
            self._names[name] = value if other == value or isinstance(value, dict) else _joined(value, other)

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return self._names.get(name, Computed())
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return _joined(*map(self._value, items))
            case ast.Starred(inner) | ast.FormattedValue(inner):
                return self._value(inner)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {str(key.value): self._value(v) for key, v in pairs if isinstance(key, ast.Constant)}
            case ast.Subscript(owner, ast.Constant(str(key))) if isinstance(
                table := self._value(owner), dict
            ):
                return table.get(key, Computed())
            case ast.BinOp(left, ast.Add(), right):
                sides = self._value(left), self._value(right)
                return _joined(*sides) if any(isinstance(each, list) for each in sides) else _text(sides)
            case ast.JoinedStr(parts):
                return _text(map(self._value, parts))
            case ast.IfExp(test, first, second):
                marker = _marker_for(test)
                return _joined(
                    _marked(self._value(first), marker), _marked(self._value(second), _opposite(marker))
                )
            case ast.Call(function, _, keywords) if re.search(r"(setup|\bdict)$", ast.unparse(function)):
                given: dict[str, Value] = {}
                for keyword in keywords:
                    value = self._value(keyword.value)
                    given |= {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {}
                self.keywords |= given if ast.unparse(function).endswith("setup") else {}
                return given
        return self._file_read_by(node)

    def _file_read_by(self, node: ast.expr) -> Value:
        """Any expression around a requirements file, or around what was read from one, is its lines."""
        for inner in ast.walk(node):
            if isinstance(inner, ast.Constant) and _READS_A_LIST.fullmatch(str(inner.value)):
                return [f"-r {inner.value!s}"]
            held = self._names.get(inner.id) if isinstance(inner, ast.Name) else None
            if isinstance(held, list) and held and str(held[0]).startswith("-r "):
                return held
        return Computed()


def _marker_for(test: ast.expr) -> str:
    match test:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as sign], [ast.Constant(str(value))]):
            name, equal = _MARKER_OF.get(ast.unparse(left)), isinstance(sign, ast.Eq)
            return f"{name} {'==' if equal else '!='} {value!r}" if name else ""
        case ast.Call(ast.Attribute(left, "startswith"), [ast.Constant(str(value))]):
            whole = "win32" if value == "win" else value
            return f"sys_platform == {whole!r}" if ast.unparse(left) == "sys.platform" else ""
    return ""


def _opposite(marker: str) -> str:
    return marker.replace("==", "!=") if "==" in marker else marker.replace("!=", "==")


def _marked(value: Value, marker: str) -> Value:
    if marker and isinstance(value, list):
        return [_marked(each, marker) for each in value]
    if marker and isinstance(value, str) and not value.startswith("-"):
        line, _, earlier = value.partition(";")
        return f"{line}; ({earlier}) and {marker}"[:_LONGEST] if earlier else f"{value} ; {marker}"
    return value


def _joined(*values: Value) -> list[Value]:
    items = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each if isinstance(each, str) else Computed() for each in items[:_LONGEST]]


def _text(parts: Iterable[Value]) -> Value:
    texts = list(parts)
    return "".join(map(str, texts))[:_LONGEST] if all(isinstance(each, str) for each in texts) else Computed()
