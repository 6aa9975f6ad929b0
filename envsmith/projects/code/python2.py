"""Telling code that only Python 2 can run."""

import ast
import re
import warnings

from envsmith.matrix.imports import import_facts
from envsmith.projects.code.statements import Statements

_OLD_SYNTAX = re.compile(
    r"(?m)(?:^|[:;])[ \t]*+(?:(?:print|exec)[ \t]*+[\"\[{]|(?:print|exec)[ \t]++\w"
    r"|except[ \t]++(?:[\w.]++|\([^()\n]*+\))[ \t]*+,[ \t]*+\w++[ \t]*+:|raise[ \t]++[\w.]++[ \t]*+,)"
)
_OLD_BUILTINS = ("xrange", "raw_input", "execfile")


def is_python2(source: str, text: str, statements: Statements) -> bool:
    """`text` is the source without its comments and strings."""
    needed = (each.name.partition(".")[0] for each in statements.imports if not each.is_guarded)
    if not import_facts().python2_modules.isdisjoint(needed):
        return True
    for name in (each for each in _OLD_BUILTINS if each in text):
        # Code for both Pythons defines it or imports it, and so has it somewhere without a call.
        is_called = re.search(rf"(?<![\w.]){name}\(", text)
        if is_called and not re.search(rf"\b{name}\b(?!\()|def {name}|import \*", text):
            return True
    return bool(_OLD_SYNTAX.search(text)) and not _parses(source)


def _parses(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
