"""The dynamic part of a 64-bit ELF file: its symbols, the libraries that it needs and where it seeks them.

An environment has thousands of files to look at, and pyelftools takes seconds for the symbols of a large one.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from envsmith.binaries.fatbin import Image

_FILE = struct.Struct("<40xQ10xHHH")
# name, type, offset, size, linked section
_SECTION = struct.Struct("<II16xQQI")
_SYMBOL, _TAG = struct.Struct("<IBxH16x"), struct.Struct("<qQ")
_DYNAMIC, _SYMBOLS = 6, 11
_NEEDED, _SEARCH_PATHS = 1, (15, 29)
_WEAK = 2
# std::string in a parameter list is "Ss" in the old ABI of libstdc++. The new one has a namespace or a tag.
_NEW_ABI, _OLD_ABI = re.compile("St7__cxx11|B5cxx11"), re.compile(r"(?:RK|E|R|P|_)Ss(?![a-z]{2})")


@dataclass(frozen=True, kw_only=True)
class Dynamic:
    needed: tuple[str, ...]
    search_paths: dict[int, str]
    """Each RPATH or RUNPATH, by its place in the file."""
    has_kernels: bool
    _image: Image
    _symbols: tuple[int, int]
    _strings: int

    def symbols(self, *, defined: bool) -> Iterator[str]:
        """Only while the image is open. What may stay undefined is left out."""
        start, size = self._symbols
        for name, info, section in _SYMBOL.iter_unpack(self._image[start : start + size]):
            if name and bool(section) == defined and (defined or info >> 4 != _WEAK):
                yield _text(self._image, self._strings + name)


def read_dynamic(image: Image) -> Dynamic | None:
    """None for any other kind of file, and for a damaged one."""
    if image[:6] != b"\x7fELF\2\1":
        return None
    try:
        table, step, count, names = _FILE.unpack_from(image)
        sections = [_SECTION.unpack_from(image, table + index * step) for index in range(count)]
        _, _, start, size, linked = next(each for each in sections if each[1] == _DYNAMIC)
        _, _, first, length, _ = next(each for each in sections if each[1] == _SYMBOLS)
        strings, tags = sections[linked][2], list(_TAG.iter_unpack(image[start : start + size]))
        if length % _SYMBOL.size or first + length > len(image):
            return None
        return Dynamic(
            needed=tuple(_text(image, strings + at) for tag, at in tags if tag == _NEEDED),
            search_paths={
                strings + at: _text(image, strings + at) for tag, at in tags if tag in _SEARCH_PATHS
            },
            has_kernels=any("nv_fatbin" in _text(image, sections[names][2] + each[0]) for each in sections),
            _image=image,
            _symbols=(first, length),
            _strings=strings,
        )
    except (struct.error, StopIteration, IndexError, OverflowError):
        return None


def of_namespaces(symbols: Iterator[str], namespaces: Sequence[str]) -> list[str]:
    inside = re.compile(rf"_Z(?:T[VIS])?NK?(?:{'|'.join(f'{len(name)}{name}' for name in namespaces)})\d")
    return [name for name in symbols if inside.match(name)] if namespaces else []


def cxx11_abi(symbols: Sequence[str]) -> bool | None:
    """Which ABI of libstdc++ these names were compiled with. None if none of them tells."""
    if any(map(_NEW_ABI.search, symbols)):
        return True
    return False if any(map(_OLD_ABI.search, symbols)) else None


def _text(image: Image, start: int) -> str:
    return image[start : max(image.find(b"\0", start), start)].decode(errors="replace")
