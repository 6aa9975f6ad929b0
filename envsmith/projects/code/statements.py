"""What one file of Python imports, and the names that it reaches through those imports."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from typing import NamedTuple

from envsmith.model import UseKind

_IMPORT = re.compile(
    r"(?m)(?:^|[;:])[ \t]*+(?:from[ \t]++(?P<origin>[\w.]++)(?:[ \t]|\\\n)++)?"
    r"import(?P<names>[ \t]*+\([^()]*+\)|[ \t*](?:[^\n;\\]|\\\n)*+)"
)
_NAME = re.compile(r"(\*|[\w.]++)(?:[\s\\]++as[\s\\]++(\w++))?")
_BRANCH = re.compile(r"(?m)^(?P<indent>[ \t]*+)(?P<word>try|if|elif)\b(?P<condition>[^\n]*+)")
_OF_THE_VERSION = re.compile(r"(?i)version|hasattr|TYPE_CHECKING|\b(is_?)?(py|tf|python)_?[123]|backend\(")
_CATCHES = re.compile(
    r"(?m)^[ \t]*+except(?:[ \t]*+:|.*\b(Import|ModuleNotFound|Attribute)Error|.*\bException\b)"
)
_DOTTED = r"(?:\.\w++)"


class Mention(NamedTuple):
    name: str
    line: int
    kind: UseKind
    is_guarded: bool
    """The code expects that it may be missing."""


class Statements:
    def __init__(self, text: str) -> None:
        """`text` has no comments, and its strings are empty."""
        self._text = text
        self._guards = list(_guarded_spans(text))
        self._aliases: dict[str, set[str]] = {}
        self._spans_of_imports: list[tuple[int, int]] = []
        self._position, self._line = 0, 1
        self.assigned: set[str] = set()
        """The names that it sets, as in tf.contrib = shim. `attributes` finds them."""
        self.imports = list(self._imports())

    def attributes(self, roots: Collection[str]) -> Iterator[Mention]:
        """Each dotted name that starts in one of these modules, with its aliases spelled out."""
        aliases = self._followed(roots)
        if not aliases:
            return
        seen = set()
        for found in re.finditer(rf"(?<![\w.])({'|'.join(aliases)})({_DOTTED}++)([ \t]*=(?!=))?", self._text):
            if found[0] in seen or _is_within(found.start(), self._spans_of_imports):
                continue
            name = aliases[found[1]] + found[2]
            if found[3]:
                self.assigned.add(name)
            elif not _is_within(found.start(), self._guards):
                seen.add(found[0])
                yield Mention(name, self._line_at(found.start()), "attribute", is_guarded=False)

    def _followed(self, roots: Collection[str]) -> dict[str, str]:
        """An alias that may stand for two things, or that is given another value, is not followed."""
        aliases = {
            alias: name
            for alias, (name, *others) in self._aliases.items()
            if not others and name.partition(".")[0] in roots
        }
        if not aliases:
            return {}
        changed = set()
        assignment = r"(?m)^[ \t]*+(\w++)[ \t]*+=(?!=)[ \t]*+(?:(\w++)((?:\.\w++)*+)[ \t]*+$)?"
        for target, alias, rest in re.findall(assignment, self._text):
            name = aliases[alias] + rest if alias in aliases else ""
            if target in aliases and aliases[target] != name:
                changed.add(target)
            elif name and target not in self._aliases:
                aliases[target] = name
        return {alias: name for alias, name in aliases.items() if alias not in changed}

    def _imports(self) -> Iterator[Mention]:
        for found in _IMPORT.finditer(self._text):
            self._spans_of_imports.append(found.span())
            origin, line = found["origin"], self._line_at(found.start())
            is_guarded = _is_within(found.start("names"), self._guards)
            if origin and not origin.startswith("."):
                yield Mention(origin, line, "module", is_guarded)
            for name, alias in _NAME.findall(found["names"]):
                whole = f"{origin}.{name}" if origin else name
                bound = alias or name.partition(".")[0]
                if name != "*":
                    self._aliases.setdefault(bound, set()).add(whole if origin or alias else bound)
                    if not whole.startswith("."):
                        yield Mention(whole, line, "imported" if origin else "module", is_guarded)

    def _line_at(self, position: int) -> int:
        if position < self._position:
            self._position, self._line = 0, 1
        self._line += self._text.count("\n", self._position, position)
        self._position = position
        return self._line


def _guarded_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each `try` that catches a missing name, and each `if` on a version, with all of its branches."""
    covered = 0
    for found in _BRANCH.finditer(text):
        is_try = found["word"] == "try"
        if found.start() < covered or not (is_try or _OF_THE_VERSION.search(found["condition"])):
            continue
        leaves = (
            rf"(?<!\\)\n(?![ \t]{{{len(found['indent']) + 1}}}|[ \t]*+(?:[\n)\]}}]|(?:except|else|elif)\b))"
        )
        after = re.compile(leaves).search(text, found.end())
        end = after.start() if after else len(text)
        if not is_try or _CATCHES.search(text, found.start(), end):
            covered = end
            yield found.start(), end


def _is_within(position: int, spans: list[tuple[int, int]]) -> bool:
    index = bisect_right(spans, position, key=lambda span: span[0])
    return index > 0 and position < spans[index - 1][1]
