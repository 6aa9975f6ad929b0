"""A log of any size, in clean pieces."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

_PIECE = 1 << 20
_OVERLAP = 2048
_COLOURS = re.compile(r"(?:\x1b|\\u001b|\\x1b|\\033|\^\[|\u241b)\[[0-9;?]{0,32}[A-Za-z]")
_PLAIN = {"\u2502": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
# What Slurm, MPI, Docker, CI runners, mail and notebooks put before each line, and a character of each.
_PREFIXES = {
    r"\d{1,5}+: ": ":",
    r"\[\d+,\d+\]<std\w+>:": "<",
    r"\[rank\d+\]: ?": "k",
    r"#\d+ [\d.]+ ": "#",
    r"[\w.-]{1,60}+ {1,30}+\| ": "|",
    r"> ?": ">",
    r"\d{4}-\d\d-\d\dT[\d:.]+Z ": "Z",
    r"\([\w ]{0,30}pid=\d+[^)\n]{0,40}\) ": "(",
    r"\[[\w-]{1,30}+\] ": "[",
}


def pieces(stream: BinaryIO) -> Iterator[str]:
    """Each overlaps the one before, so that no message is cut in two."""
    data = stream.read(_PIECE)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if wide else "utf-8-sig")("replace")
    carried = "\n"
    while data:
        # UTF-16 may lack its byte order mark, or follow UTF-8. Dropping zero bytes makes that ASCII.
        text = carried + decoder.decode(data if wide else data.replace(b"\0", b""))
        yield _clean(text)
        start = text.find("\n", -_OVERLAP)
        carried = text[start:] if 0 <= start < len(text) - _OVERLAP // 2 else text[-_OVERLAP:]
        data = stream.read(_PIECE)


def _clean(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Looking for one character is far quicker than looking for several, so that comes first.
    if any(
        sign[0] in text and sign in text for sign in ("\x1b", "\\u001b[", "\\x1b[", "\\033[", "^[", "\u241b")
    ):
        text = _COLOURS.sub("", text)
    if '"' in text and ('\\n"' in text or '",\n' in text):  # A notebook's or Docker's JSON.
        text = re.sub(r'(?:\\n)?",\s*\n\s*"|\\n', "\n", text).replace('\\"', '"').replace("\\\\", "\\")
    if not text.isascii():
        for sign, plain in _PLAIN.items():
            text = text.replace(sign, plain)
    if not (prefixes := "|".join(prefix for prefix, sign in _PREFIXES.items() if sign in text)):
        return text
    # The first stands apart because most lines have none, and starting a repeat is slow.
    prefix = rf"[ \t]{{0,8}}+(?:{prefixes})"
    return re.sub(rf"\n{prefix}(?:{prefix}(?:{prefix})*|)", "\n", text)
