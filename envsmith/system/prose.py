"""Small pieces of sentences."""

from collections.abc import Sequence


def listed(words: Sequence[str]) -> str:
    """As "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
