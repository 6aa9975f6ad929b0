"""Reading bzip2 on every core. The libraries that do this have no wheels for old clusters' glibc.

A stream's blocks are independent, but start at any bit. Each is cut out, and made a stream of its own.
"""

import bz2
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, BinaryIO

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CRC_BITS = 48, 32
_CHUNK = 4 << 20
_TRAILER = 16
"""Bytes that an end mark, its checksum and the next stream's header can take."""


class ParallelReader(io.RawIOBase):
    """Raises ValueError on what is not bzip2, and on the one file in 50,000 that has a mark by chance."""

    def __init__(self, file: BinaryIO, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._streams, self._ahead = _single_block_streams(file), threads + 2
        self._waiting: deque[Future[bytes]] = deque()
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)):
            while len(self._waiting) < self._ahead and (stream := next(self._streams, None)):
                self._waiting.append(self._pool.submit(bz2.decompress, stream))
            if not self._waiting:
                break
            try:
                self._ready = io.BytesIO(self._waiting.popleft().result())
            except OSError as error:
                raise ValueError(error) from None
        return count

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        super().close()


def _single_block_streams(file: BinaryIO) -> Iterator[bytes]:
    data = b""
    while chunk := file.read(_CHUNK):
        data += chunk
        starts = _marks(data, _BLOCK)
        if not starts or len(data) > 2 * _CHUNK:
            raise ValueError("no bzip2 block")
        for start, following in pairwise(starts):
            yield _as_stream(data, start, following)
        data = data[starts[-1] // 8 :]
    for start in _marks(data, _BLOCK):
        yield _as_stream(data, start, len(data) * 8)


def _marks(data: bytes, mark: int) -> list[int]:
    """Their positions, in bits."""
    found = []
    for shift in range(8):
        whole_bytes = (mark << 8 - shift).to_bytes(7)[1:6]
        at = 0
        while (at := data.find(whole_bytes, at + 1)) > 0:
            start = (at - 1) * 8 + shift
            if start + _MARK_BITS <= len(data) * 8 and _bits(data, start, start + _MARK_BITS) == mark:
                found.append(start)
    return sorted(found)


def _bits(data: bytes, start: int, end: int) -> int:
    return int.from_bytes(data[start // 8 : (end + 7) // 8]) >> -end % 8 & (1 << end - start) - 1


def _as_stream(data: bytes, start: int, end: int) -> bytes:
    tail = max(end // 8 - _TRAILER, start // 8)
    end = next((tail * 8 + at for at in _marks(data[tail : (end + 7) // 8], _END)), end)
    # The checksum of a stream of one block is that block's.
    checksum = _bits(data, start + _MARK_BITS, start + _MARK_BITS + _CRC_BITS)
    length = end - start + _MARK_BITS + _CRC_BITS
    bits = _bits(data, start, end) << _MARK_BITS + _CRC_BITS | _END << _CRC_BITS | checksum
    return b"BZh9" + (bits << -length % 8).to_bytes((length + 7) // 8)
