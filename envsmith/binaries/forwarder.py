"""A shared library that holds nothing and links one other, which gives that library a second name.

It serves where a symlink cannot: in a wheel, and for the driver, whose folder differs between machines.
"""

import struct

_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 1, 4, 5, 6, 10, 11
_ET_DYN, _READ_AND_WRITE = 3, 6
_MACHINES = {"x86_64": (62, 0x1000), "aarch64": (183, 0x10000)}
"""ELF's number for each, and its largest page."""
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_TAG = struct.Struct("<QQ")
_SEGMENTS, _TAGS = 3, 7


def forwarder(library: str, machine: str = "x86_64") -> bytes:
    """For Linux. The loader searches for `library` as usual, and `dlsym` sees its symbols."""
    number, page = _MACHINES[machine]
    no_symbols, empty_hash = bytes(24), struct.pack("<4I", 1, 1, 0, 0)
    names = b"\0" + library.encode() + b"\0"
    tags_at = _HEADER.size + _SEGMENTS * _SEGMENT.size
    symbols_at = tags_at + _TAGS * _TAG.size
    hash_at = symbols_at + len(no_symbols)
    names_at = hash_at + len(empty_hash)
    tags = {
        _DT_NEEDED: 1,
        _DT_HASH: hash_at,
        _DT_STRTAB: names_at,
        _DT_SYMTAB: symbols_at,
        _DT_STRSZ: len(names),
        _DT_SYMENT: len(no_symbols),
        0: 0,
    }
    # Without the third segment the loader would want an executable stack, which glibc 2.41 refuses.
    segments = [
        (_PT_LOAD, 0, names_at + len(names), page),
        (_PT_DYNAMIC, tags_at, symbols_at - tags_at, 8),
        (_PT_GNU_STACK, 0, 0, 16),
    ]
    identity = (b"\x7fELF\2\1\1", _ET_DYN, number, 1)
    tables = (_HEADER.size, 0, 0, _HEADER.size, _SEGMENT.size, _SEGMENTS, 0, 0, 0)
    return b"".join(
        [
            _HEADER.pack(*identity, 0, *tables),
            *(
                _SEGMENT.pack(kind, _READ_AND_WRITE, start, start, start, size, size, alignment)
                for kind, start, size, alignment in segments
            ),
            *(_TAG.pack(*tag) for tag in tags.items()),
            no_symbols,
            empty_hash,
            names,
        ]
    )
