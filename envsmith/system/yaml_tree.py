"""YAML as plain data: every scalar is the text that was typed, and every node knows its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from envsmith.system.faults import Faults

MAX_DEPTH = 20
MAX_VALUES = 10_000
MAX_CHARACTERS = 1 << 20
"""Like MAX_VALUES, it counts what an alias stands for each time that the alias is used."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|seq|map|merge)")
_QUOTE_RANGES = 'put a value that starts with >, !, * or @ in quotes, as in ">=2.4"'
_SYNTAX_HINTS = (
    (r"^(<{7}|={7}|>{7})", "finish the git merge: this line is a conflict marker"),
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"[:,\[-]\s+(>\S|[!*@])", _QUOTE_RANGES),
    (r"\[.*\w\[", 'put an item that has brackets in quotes, as in "name[extra]"'),
    (r"^\s*[\w-]+(:[^\s:]|\s*=)", "write a colon and a space after the key"),
)


@dataclass(frozen=True, kw_only=True)
class Scalar:
    line: int
    text: str
    is_null: bool = False
    """Nothing was typed, or an unquoted ~ or null."""


@dataclass(frozen=True, kw_only=True)
class Sequence:
    line: int
    items: tuple["Node", ...]


@dataclass(frozen=True, kw_only=True)
class Entry:
    line: int
    """The key's line."""
    value: "Node"


@dataclass(frozen=True, kw_only=True)
class Mapping:
    line: int
    entries: dict[str, Entry]


Node = Scalar | Sequence | Mapping


def load_tree(text: str, faults: Faults) -> Node:
    """The text's one document. Bad syntax and passed limits raise; lesser faults are only recorded."""
    text = unpasted(text)
    try:
        return _Builder(yaml.parse(text, _LOADER), faults).document()
    except yaml.MarkedYAMLError as error:
        _stop_at_syntax(error, text.rstrip().split("\n"), faults)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        faults.stop(line, "", f"YAML does not allow the character U+{error.character:04X}", "delete it")


def unpasted(text: str) -> str:
    """Without what copying from a web page or a chat adds: no-break spaces and a code fence."""
    text = re.sub(r"(?m)^[ \xa0]+|(?<=[:,-])\xa0+", lambda spaces: " " * len(spaces[0]), text)
    return re.sub(r"(?m)^```\w* *$", "", text)


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.is_null


def _stop_at_syntax(error: yaml.MarkedYAMLError, lines: list[str], faults: Faults) -> NoReturn:
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark]
    problem = f"not valid YAML: {error.problem}"
    # libyaml reads ahead, so it can reach its own limit on nesting before we reach ours.
    if "nesting depth" in problem:
        faults.stop(marks[0] + 1, "", _TOO_DEEP, "flatten it")
    # A parser notices most slips on the line after them.
    for index in (*marks, max(marks[0] - 1, 0)):
        for pattern, hint in _SYNTAX_HINTS:
            if re.search(pattern, lines[index][:200]):
                faults.stop(index + 1, "", problem, hint)
    start = f" from line {marks[-1] + 1} on" if marks[-1] != marks[0] else ""
    faults.stop(marks[0] + 1, "", problem, f"check the indentation, quotes and brackets{start}")


class _Builder:
    """Works on the parser's events, so that it stops at a limit without having read the rest."""

    def __init__(self, events: Iterator[Any], faults: Faults) -> None:
        self._events = events
        self._faults = faults
        self._values = 0
        self._characters = 0
        self._deepest = 0
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}

    def document(self) -> Node:
        found: Node = Scalar(line=1, text="", is_null=True)
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), "", 0)
                if is_null(found):
                    found = node
                elif not is_null(node):
                    problem = "a second YAML document starts here"
                    self._faults.stop(_line(event), "", problem, "keep one in a file")
        return found

    def _count(self, line: int, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self._faults.stop(line, "", _TOO_DEEP, "flatten it")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            self._faults.stop(
                line, "", f"past the limit of {limit}, with aliases expanded", "make it smaller"
            )

    def _node(self, event: Any, key: str, depth: int) -> Node:
        line = _line(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._faults.stop(
                    line, key, f"the alias *{event.anchor} has no anchor before it", _QUOTE_RANGES
                )
            node, values, characters, height = self._anchors[event.anchor or ""]
            self._count(line, values, characters, depth + height)
            return node
        if event.tag and not _PLAIN_TAGS.fullmatch(event.tag):
            self._faults.stop(line, key, f"the YAML tag {event.tag} is not allowed", _QUOTE_RANGES)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(line, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            text = event.value.rstrip("\n") if event.style in ("|", ">") else event.value
            node = Scalar(line=line, text=text, is_null=not event.style and text in _NULLS)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Sequence(line=line, items=tuple(self._node(item, key, depth + 1) for item in self._rest()))
        else:
            node = Mapping(line=line, entries=self._entries(key, depth + 1))
        if event.anchor:
            size = (self._values - values, self._characters - characters, self._deepest - depth)
            self._anchors[event.anchor] = (node, *size)
        self._deepest = max(self._deepest, deepest)
        return node

    def _rest(self) -> Iterator[Any]:
        """The event that starts each remaining node of the open collection."""
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _entries(self, parent: str, depth: int) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        own: set[str] = set()
        for event in self._rest():
            name, line = self._node(event, parent, depth), _line(event)
            if not isinstance(name, Scalar):
                self._faults.stop(
                    line, parent, "a key must be plain text", "put text that has braces in quotes"
                )
            key = f"{parent}.{name.text}" if parent else name.text
            value = self._node(next(self._events), key, depth)
            if name.text == "<<":
                self._merge(value, entries, line, key)
            elif name.text in own:
                first = entries[name.text].line
                self._faults.add(line, key, f"duplicate key, first given on line {first}", "keep one")
            else:
                own.add(name.text)
                entries[name.text] = Entry(line=line, value=value)
        return entries

    def _merge(self, value: Node, entries: dict[str, Entry], line: int, key: str) -> None:
        for merged in value.items if isinstance(value, Sequence) else (value,):
            if isinstance(merged, Mapping):
                for name, entry in merged.entries.items():
                    entries.setdefault(name, entry)
            else:
                self._faults.add(line, key, "only mappings can be merged", "write <<: *ANCHOR")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
