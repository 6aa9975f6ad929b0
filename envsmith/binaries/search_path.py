"""The RUNPATH or RPATH of a 64-bit ELF library.

Every build reads this from a framework's libraries, where pyelftools took a tenth of the time.
"""

import struct
from contextlib import suppress
from pathlib import Path

from envsmith.binaries.linkage import mapped, search_folders

_HEADER = struct.Struct("<6s34xQ10xHH")
"""The file's magic, and its section headers' start, size and count."""
_SECTION = struct.Struct("<4xI16xQQI")
"""A section's type, start and size, and the number of the section that holds its strings."""
_DYNAMIC, _END, _RPATH, _RUNPATH = 6, 0, 15, 29


def read_search_path(library: Path) -> list[Path]:
    """Empty for a file that cannot be read."""
    with suppress(OSError, ValueError, IndexError, OverflowError, struct.error), mapped(library) as image:
        magic, first, step, count = _HEADER.unpack_from(image)
        if magic != b"\x7fELF\2\1":
            return []
        sections = [_SECTION.unpack_from(image, first + number * step) for number in range(count)]
        texts = {}
        for _, start, size, link in (each for each in sections if each[0] == _DYNAMIC):
            for tag, offset in struct.iter_unpack("<qQ", image[start : start + size]):
                if tag == _END:
                    break
                if tag in (_RPATH, _RUNPATH):
                    text = sections[link][1] + offset
                    texts[tag] = image[text : image.find(b"\0", text)].decode(errors="replace")
        return search_folders(texts.get(_RUNPATH) or texts.get(_RPATH), library)
    return []
