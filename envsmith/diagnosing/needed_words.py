"""The words that a text must have, once it is folded, for a pattern to match in it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from envsmith.diagnosing.outline import folded

Words = frozenset[bytes]
"""Alternatives, of which the text must have one."""
_Node = tuple[Any, Any]
"""An operation and its argument, from the parser of `re`. One that is not known here may match anything."""
_NOTHING: Words = frozenset([b""])
_CATEGORIES = {"CATEGORY_DIGIT": b"0", "CATEGORY_SPACE": b""}
_MOST_WORDS, _MOST_REPEATS, _SHORTEST = 32, 4, 3


@cache
def needed_words(pattern: str) -> list[Words]:
    """The text must meet each entry. The one that is least likely to be met comes first."""
    return _needed(re._parser.parse(pattern))  # type: ignore[attr-defined]


def _needed(nodes: Iterable[_Node]) -> list[Words]:
    # An alternative that holds another adds nothing.
    runs = {frozenset(a for a in run if not any(b in a for b in run - {a})) for run in _runs(nodes)}
    telling = [run for run in runs if min(map(len, run)) >= _SHORTEST]
    return sorted(telling, key=lambda run: (-min(map(len, run)) / len(run), sorted(run)))


def _runs(nodes: Iterable[_Node]) -> Iterator[Words]:
    """What each stretch of the pattern matches, between the parts that can match too much to list."""
    run = _NOTHING
    for operation, argument in _ungrouped(nodes):
        words = _matched(operation, argument)
        if longer := _joined([run, words]):
            run = longer
            continue
        if operation.name.endswith("_REPEAT") and argument[0] and not words:
            # The first round ends one stretch, and the last begins the next.
            words = _matched_by_all(argument[2])
            run = _joined([run, words]) or run
            yield from _runs(argument[2])
        elif operation.name == "BRANCH" and all(needs := [_needed(each) for each in argument[1]]):
            yield frozenset().union(*(each[0] for each in needs))
        yield run
        run = words or _NOTHING
    yield run


def _ungrouped(nodes: Iterable[_Node]) -> Iterator[_Node]:
    for operation, argument in nodes:
        yield from _ungrouped(argument[3]) if operation.name == "SUBPATTERN" else [(operation, argument)]


def _matched_by_all(nodes: Iterable[_Node]) -> Words | None:
    return _joined([_matched(*node) for node in _ungrouped(nodes)])


def _matched(operation: Any, argument: Any) -> Words | None:
    """All that this node can match, or None if that is too much."""
    match operation.name:
        case "LITERAL":
            return frozenset([folded(chr(argument))])
        case "RANGE" if ord("0") <= argument[0] <= argument[1] <= ord("9"):
            return frozenset([b"0"])
        case "CATEGORY" if argument.name in _CATEGORIES:
            return frozenset([_CATEGORIES[argument.name]])
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return _NOTHING
        case "IN":
            return _either([_matched(*node) for node in argument])
        case "BRANCH":
            return _either([_matched_by_all(nodes) for nodes in argument[1]])
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, nodes = argument
            if (once := _matched_by_all(nodes)) == _NOTHING:
                return once
            if most <= _MOST_REPEATS:
                return _either([_joined([once] * count) for count in range(least, most + 1)])
    return None


def _either(choices: list[Words | None]) -> Words | None:
    return frozenset().union(*filter(None, choices)) if all(choices) else None


def _joined(parts: list[Words | None]) -> Words | None:
    words = _NOTHING
    for part in parts:
        if not part or len(words := frozenset(a + b for a in words for b in part)) > _MOST_WORDS:
            return None
    return words
