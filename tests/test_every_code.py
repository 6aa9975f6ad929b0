"""Programs branch on the codes of findings, reasons, warnings and errors, so each needs a quick test."""

import ast
import re

import pytest

from envsmith import errors
from tests.conftest import ROOT

CODE = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
IN_TOML = re.compile(r"""^\[causes\.([\w-]+)\]|\b(?:code|diagnosed_as) *= *["']([\w-]+)["']""", re.MULTILINE)
SLOW_FILE = re.compile(r"^pytestmark = .*mark\.(heavy|real)", re.MULTILINE)
SLOW_TEST = re.compile(r"^@pytest\.mark\.(heavy|real|slow)", re.MULTILINE)


def texts(pattern):
    return {path: path.read_text(encoding="utf-8") for path in ROOT.glob(pattern)}


def is_code(target):
    return isinstance(target, ast.Name) and target.id.lower().strip("_") == "code"


def literals(value):
    """The texts that an expression may have as its value."""
    match value:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.IfExp():
            return literals(value.body) + literals(value.orelse)
        case ast.BoolOp():
            return [text for each in value.values for text in literals(each)]
        case ast.Call(func=ast.Attribute(attr="get"), args=[_, default]):
            return literals(default)
    return []


def values_of_code(source):
    """Each expression that a module gives to an argument, a variable or a table's column called `code`."""
    nodes = list(ast.walk(ast.parse(source)))
    for node in nodes:
        match node:
            case ast.keyword(arg="code"):
                yield node.value
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if is_code(target):
                yield node.value
            case ast.FunctionDef(name=name):
                names = [each.arg for each in node.args.args if each.arg != "self"]
                for call in nodes if "code" in names else ():
                    if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == name:
                        yield from call.args[names.index("code") :][:1]
            case ast.Tuple(ctx=ast.Store(), elts=targets) if any(map(is_code, targets)):
                column = [*map(is_code, targets)].index(True)
                rows = (each.elts for each in nodes if isinstance(each, ast.Tuple))
                cells = (row[column] for row in rows if len(row) == len(targets))
                # A tuple of that length may be no row of the table, so a single word is not taken for a code.
                yield from (cell for cell in cells if "-" in "".join(literals(cell)))


def codes_in_python(source):
    return {text for value in values_of_code(source) for text in literals(value) if CODE.fullmatch(text)}


def codes_in_toml(text):
    return {cause or code for cause, code in IN_TOML.findall(text)}


def quick_part(source):
    if SLOW_FILE.search(source):
        return ""
    statements = map(ast.unparse, ast.parse(source).body)
    return "\n".join(each for each in statements if not SLOW_TEST.search(each))


def test_a_quick_test_names_every_code():
    tests = texts("tests/**/test_*.py")
    named = {word for text in tests.values() for word in CODE.findall(quick_part(text))}
    untested = {}
    for pattern, codes_in in {
        "envsmith/**/*.py": codes_in_python,
        "matrices/**/*.toml": codes_in_toml,
    }.items():
        found = {code: path for path, text in texts(pattern).items() for code in codes_in(text)}
        assert len(found) > 20, f"the codes are no longer in {pattern}"
        untested |= {code: path.name for code, path in found.items() if code not in named}
    assert untested == {}


@pytest.mark.parametrize(
    ("codes_in", "text"),
    [
        (codes_in_python, "Note(code='a-b' if kind == 'other' else 'c-d', message='other')"),
        (codes_in_python, "_CODE = 'a-b'\nclass Failure:\n code: str = known.get('other', given or 'c-d')"),
        (codes_in_python, "def note(text, code): ...\nnote('other', 'a-b'), note('other', code='c-d')"),
        (codes_in_python, "ROWS = [('other', 'a-b'), ('other', 'c-d')]\nfor sign, code in ROWS: ..."),
        (codes_in_toml, '[causes.a-b]\nmessage = "other"\n[[issues]]\ncode = "c-d"'),
    ],
)
def test_a_code_is_found_however_it_is_written(codes_in, text):
    assert codes_in(text) == {"a-b", "c-d"}


@pytest.mark.parametrize(
    ("kind", "code", "exit_code"),
    [
        (errors.EnvsmithError, "failed", 4),
        (errors.CheckError, "check-failed", 1),
        (errors.InputError, "bad-input", 2),
        (errors.IncompatibleError, "incompatible", 3),
        (errors.SolveError, "solve-failed", 4),
        (errors.DownloadError, "download-failed", 4),
        (errors.BuildError, "build-failed", 4),
    ],
)
def test_each_class_of_error_has_its_own_code(kind, code, exit_code):
    error = kind("what happened")
    assert (error.code, error.exit_code, error.message) == (code, exit_code, "what happened")
