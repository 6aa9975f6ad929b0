"""Python source as plain text. Patterns read Python 2 and broken files too, and far faster than a parser."""

import re

_STRING_OR_COMMENT = re.compile(
    r"""\#[^\n]*+"""
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:'''|\Z)|\"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\"|\Z)"""
    r"""|'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?""",
    re.DOTALL,
)


def without_prose(source: str) -> str:
    """Without comments, and with every string empty. All else stays on its line."""
    return _STRING_OR_COMMENT.sub(_emptied, source)


def _emptied(found: re.Match[str]) -> str:
    text = found[0]
    return "" if text[0] == "#" else '""' + "\\\n" * text.count("\n")
