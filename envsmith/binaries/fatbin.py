"""The CUDA kernels in a file: its fatbins, grouped by the GPUs they have code for."""

import mmap
import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from envsmith.model import Json
from envsmith.system.versions import numbers

Image = bytes | mmap.mmap

_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_HEADER = struct.Struct("<8xQ")
# kind, header size, payload size, compressed size, capability, flags
_ENTRY = struct.Struct("<H2xIQI8xI8xQ")
_PTX, _MACHINE_CODE = 1, 2
_LZ4, _ZSTD, _ONE_GPU, _ONE_FAMILY = 0x2000, 0x8000, 0x100000, 0x200000
_HEAD_BYTES = 1024
_TARGET = re.compile(rb"^\s*\.target\s+sm_(\d+[af]?)\b", re.MULTILINE)
_VERSION = re.compile(rb"^\s*\.version\s+(\d+)\.(\d+)", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Kernels:
    """Fatbins that have the same targets, each spelled as nvcc does after "sm_": 75, 90a, 100f."""

    code: tuple[str, ...] = ()
    ptx: tuple[str, ...] = ()
    isa: str | None = None
    """The highest `.version` of their PTX."""
    count: int = 1


@dataclass(frozen=True)
class _Entry:
    kind: int
    capability: int
    flags: int
    start: int
    size: int

    @property
    def target(self) -> str:
        suffix = "a" if self.flags & _ONE_GPU else "f" if self.flags & _ONE_FAMILY else ""
        return f"{self.capability}{suffix}"


def _in_order(targets: set[str]) -> tuple[str, ...]:
    return tuple(sorted(targets, key=lambda target: (int(target.rstrip("af")), target)))


def find_kernels(image: Image) -> tuple[Kernels, ...]:
    """Every group in an ELF or PE file, the largest first."""
    counts = Counter(_targets(image, entries) for entries in _fatbins(image))
    return tuple(
        Kernels(code=code, ptx=ptx, isa=isa, count=count)
        for (code, ptx, isa), count in counts.most_common()
        if code or ptx
    )


def union_of(groups: tuple[Kernels, ...]) -> Json:
    """NVIDIA's libraries keep separate kernels for each architecture, so only their union tells what runs."""
    return {
        "code": " ".join(_in_order({target for group in groups for target in group.code})),
        "ptx": " ".join(_in_order({target for group in groups for target in group.ptx})),
        "isa": max((group.isa for group in groups if group.isa), key=numbers, default=None),
    }


def _fatbins(image: Image) -> Iterator[list[_Entry]]:
    position = 0
    while (position := image.find(_MAGIC, position)) >= 0 and position + _HEADER.size <= len(image):
        (size,) = _HEADER.unpack_from(image, position)
        start = position + _HEADER.size
        entries = _entries(image, start, start + size) if start + size <= len(image) else []
        if entries:
            yield entries
        position = start + size if entries else position + 1


def _entries(image: Image, position: int, end: int) -> list[_Entry]:
    """Empty unless the entries fill the fatbin exactly: the magic also occurs by chance, and in code."""
    entries = []
    while position < end:
        if position + _ENTRY.size > end:
            return []
        kind, header, payload, compressed, capability, flags = _ENTRY.unpack_from(image, position)
        if header < _ENTRY.size or position + header + payload > end or compressed > payload:
            return []
        entries.append(_Entry(kind, capability, flags, position + header, compressed or payload))
        position += header + payload
    return entries


def _targets(image: Image, entries: list[_Entry]) -> tuple[tuple[str, ...], tuple[str, ...], str | None]:
    ptx, versions = set(), []
    for entry in entries:
        if entry.kind == _PTX:
            # Only the text tells sm_90a from sm_90.
            head = _head(image, entry)
            target, version = _TARGET.search(head), _VERSION.search(head)
            ptx.add(target[1].decode() if target else entry.target)
            if version:
                versions.append((int(version[1]), int(version[2])))
    code = {entry.target for entry in entries if entry.kind == _MACHINE_CODE}
    return _in_order(code), _in_order(ptx), "{}.{}".format(*max(versions)) if versions else None


def _head(image: Image, entry: _Entry) -> bytes:
    if entry.flags & _ZSTD:
        return _zstd_head(image[entry.start : entry.start + min(entry.size, 1 << 18)])
    data = image[entry.start : entry.start + min(entry.size, 2 * _HEAD_BYTES)]
    return _lz4_head(data) if entry.flags & _LZ4 else data


def _zstd_head(frame: bytes) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(frame).read(_HEAD_BYTES)
    except zstandard.ZstdError:
        return b""


def _lz4_head(block: bytes) -> bytes:
    """The start of an LZ4 block. The lz4 library unpacks only whole blocks: gigabytes for a wheel."""
    text = bytearray()
    position = 0

    def length(first: int) -> int:
        nonlocal position
        more = first == 15
        while more and position < len(block):
            first += block[position]
            more = block[position] == 255
            position += 1
        return first

    while position < len(block) and len(text) < _HEAD_BYTES and b".address_size" not in text:
        token = block[position]
        position += 1
        literals = length(token >> 4)
        text += block[position : position + literals]
        distance = int.from_bytes(block[position + literals : position + literals + 2], "little")
        position += literals + 2
        if not 0 < distance <= len(text):
            break
        for _ in range(min(length(token & 15) + 4, _HEAD_BYTES)):
            text.append(text[-distance])
    return bytes(text)
