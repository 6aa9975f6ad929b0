"""Finding patterns in a log, wherever its lines were wrapped."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nlargest
from itertools import accumulate

from envsmith.diagnosing.hearsay import is_hearsay
from envsmith.diagnosing.needed_words import needed_words
from envsmith.diagnosing.outline import SPACES, Outline
from envsmith.system.faults import escaped
from envsmith.system.secrets import redact

_MOST_LINES = 3
_MOST_MATCHES = 50
_LONGEST_SHOWN = 240
_LONGEST_LEAD = 1000
_WORTH_AN_OUTLINE = 1 << 18
_WIDE_SPACES = [each for each in map(chr, range(0x80, 0x3001)) if each.isspace()]
Position = tuple[int, int]
"""The number of a piece, and a place in its squeezed text."""
NOWHERE: Position = (-1, 0)


class Piece:
    """A part of a log. `squeezed` is its text without white space."""

    def __init__(self, text: str, number: int = 0) -> None:
        self.text = text
        self.number = number
        self._outline = Outline(text) if len(text) > _WORTH_AN_OUTLINE else None
        self._lines: list[str] = []
        self._ends: list[int] = []

    @cached_property
    def squeezed(self) -> str:
        return self._squeezed_lines.replace("\n", "")

    @cached_property
    def _squeezed_lines(self) -> str:
        text = self.text.encode(errors="replace").translate(None, SPACES.replace(b"\n", b"")).decode()
        for space in () if text.isascii() else _WIDE_SPACES:
            text = text.replace(space, "")
        return text

    def may_match(self, pattern: str) -> bool:
        """False only if the pattern matches neither the text nor the squeezed text."""
        if self._outline:
            for words in needed_words(pattern):
                if not any(map(self._outline.may_hold, words)):
                    return False
        return True

    def count(self, word: str) -> int:
        return self.squeezed.count(word) if self.may_match(re.escape(word)) else 0

    def lines_at(self, start: int, end: int) -> tuple[str, bool]:
        """The lines that hold this span of the squeezed text, and whether they only speak of it."""
        if not self._lines:
            self._lines = self.text.split("\n")
            self._ends = list(accumulate(map(len, self._squeezed_lines.split("\n"))))
        first, last = bisect_right(self._ends, start), bisect_right(self._ends, end - 1)
        line = " ".join(" ".join(self._lines[first : last + 1]).split())
        begins = self._ends[first - 1] if first else 0
        # The position in the squeezed line is scaled up to one in the line with its spaces.
        before = (start - begins) * len(line) // (self._ends[last] - begins)
        return shown(line, max(before - _LONGEST_SHOWN // 2, 0)), is_hearsay(
            _lead(self._lines[first], start - begins)
        )


def _lead(line: str, length: int) -> str:
    """The start of a line, up to this many characters that are not white space."""
    if length > _LONGEST_LEAD:
        return ""  # Nobody types such a line.
    found = re.match(rf"(?:\s*+\S){{{length}}}\s?", line)
    return found[0] if found else line


def shown(line: str, start: int = 0) -> str:
    start = start if len(line) > _LONGEST_SHOWN else 0
    # Credentials are removed before the cut, or half of one could stay.
    part = redact(line[max(start - 500, 0) : start + 1000])[min(start, 500) :][:_LONGEST_SHOWN]
    return escaped("..." * bool(start) + part + "..." * (start + _LONGEST_SHOWN < len(line)))


class Watch:
    """Looks for any of some patterns, until it has seen enough of them."""

    def __init__(self, patterns: Iterable[str]) -> None:
        squeezed = [re.sub(r" \??", "", pattern) for pattern in patterns]
        self._patterns = [(_literal_start(pattern), re.compile(pattern)) for pattern in squeezed]
        self._matches = 0
        self.lines: list[str] = []
        self.hearsay: list[str] = []
        """Lines of prose or of code that only speak of it."""
        self.position = NOWHERE
        """Of the last match that it looked at."""

    def last_in(self, piece: Piece) -> Position:
        spans = (
            found.span()
            for pattern in self._worth_trying(piece)
            for found in pattern.finditer(piece.squeezed)
        )
        own = (end for start, end in nlargest(_MOST_MATCHES, spans) if not piece.lines_at(start, end)[1])
        return next(((piece.number, end) for end in own), NOWHERE)

    def read(self, piece: Piece) -> None:
        if self._matches >= _MOST_MATCHES:
            return
        for pattern in self._worth_trying(piece):
            for found in pattern.finditer(piece.squeezed):
                self._matches += 1
                line, is_said = piece.lines_at(*found.span())
                self.position = self.position if is_said else max(self.position, (piece.number, found.end()))
                if len(self.lines) >= _MOST_LINES or self._matches >= _MOST_MATCHES:
                    self._matches = _MOST_MATCHES
                    return
                kept = self.hearsay if is_said else self.lines
                kept += [line] if line not in kept and len(kept) < _MOST_LINES else []

    def _worth_trying(self, piece: Piece) -> Iterator[re.Pattern[str]]:
        for start, pattern in self._patterns:
            # Both tests are many times faster than a pattern, and nearly always say no.
            if piece.may_match(pattern.pattern) and start in piece.squeezed:
                yield pattern

    def matches(self, line: str) -> bool:
        return any(pattern.search("".join(line.split())) for _, pattern in self._patterns)


def _literal_start(pattern: str) -> str:
    if re.search(r"\|", re.sub(r"\\.|\((?:[^()]|\([^()]*\))*\)", "", pattern)):
        return ""
    found = re.match(r"(?:(?:\\[^\w]|[^\\.^$*+?{}\[\]()|])(?![*?{]))*", pattern)
    return re.sub(r"\\(.)", r"\1", found[0]) if found else ""
