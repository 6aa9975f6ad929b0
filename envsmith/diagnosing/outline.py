"""A piece of a log with its repeats taken out, to learn cheaply which words it cannot hold.

A large log says the same few things with other numbers. Once every digit is 0, a megabyte of it has only a
few kilobytes of different phrases, and hundreds of words can be sought in those.
"""

import string
from functools import cache

SPACES = bytes(code for code in range(128) if chr(code).isspace())
_DROPPED = SPACES + bytes(range(128, 256))
_FOLDED = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)
_SEPARATORS = [sign.encode() for sign in ":,=/-_()[]|."]
_SAMPLE, _PHRASES_IN_SAMPLE = 4096, 64


def folded(text: str) -> bytes:
    """In lower case, with 0 for each digit, and without white space and what is not ASCII."""
    return text.encode(errors="replace").translate(_FOLDED, _DROPPED)


class Outline:
    def __init__(self, text: str) -> None:
        whole = folded(text)
        # Lines may be wrapped anywhere, so phrases end at a sign instead. Short ones would be too many, and
        # long ones would all differ.
        sample = whole[len(whole) // 2 :][:_SAMPLE]
        counts = {sign: sample.count(sign) or 0.01 for sign in _SEPARATORS}
        self._sign = min(
            counts, key=lambda s: max(counts[s] / _PHRASES_IN_SAMPLE, _PHRASES_IN_SAMPLE / counts[s])
        )
        self._phrases = self._sign.join([b"", *set(whole.split(self._sign)), b""])
        self._fours = set(_in_fours(self._phrases))

    def may_hold(self, word: bytes) -> bool:
        """False only if the folded text lacks this folded word."""
        for part, cuts in _parts(word, self._sign):
            if not (any(map(self._fours.issuperset, cuts)) and part in self._phrases):
                return False
        return True


@cache
def _parts(word: bytes, sign: bytes) -> list[tuple[bytes, list[list[int]]]]:
    """What a word has in each phrase, and the four ways in which cutting the text into fours can cut that."""
    parts = word.replace(sign, sign + b"\n" + sign).split(b"\n")
    parts.sort(key=len, reverse=True)
    return [(part, [list(_in_fours(part[start:])) for start in range(4)]) for part in parts]


def _in_fours(text: bytes) -> memoryview:
    """As numbers. Looking one up takes no longer in a long text, as a search would."""
    return memoryview(text[: len(text) // 4 * 4]).cast("I")
