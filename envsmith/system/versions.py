"""Comparing versions and testing them against spans, quickly enough for every start."""

import re
from functools import cache

Numbers = tuple[int, ...]
_LEADING = re.compile(r"[\d.]*(post\d+)?")


@cache
def numbers(version: str) -> Numbers:
    """A sort key: the leading numbers of 11.2.2, 450.80.02 or 1.15.5+nv22.12. A post-release sorts last."""
    leading = _LEADING.match(version)
    return tuple(map(int, re.findall(r"\d+", leading[0] if leading else "")))


def series(version: str) -> str:
    """2.10 of 2.10.1."""
    return ".".join(map(str, numbers(version)[:2]))


def within(version: str, span: str) -> bool:
    """Whether a version lies in "1.13..2.0", "2.11..", "..1.5", "2.6.0" or "..". Both ends are prefixes."""
    first, dots, last = span.partition("..")
    low, high = numbers(first), numbers(last if dots else first)
    found = numbers(version)
    return found[: len(low)] >= low and found[: len(high)] <= high


def at_least(version: str, floor: str) -> bool:
    """Numbers that the version leaves out count as high enough: driver 450 meets 450.80.02."""
    have = numbers(version)
    return have >= numbers(floor)[: len(have)]
