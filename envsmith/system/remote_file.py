"""A file on a server, read by range requests, so that a zip gives up one member without the others."""

import io
import re
from typing import TYPE_CHECKING

import requests

from envsmith.system.http import request_failure
from envsmith.system.time_limits import network_seconds

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 16, 1 << 24
_ATTEMPTS = 3


class RemoteFile(io.RawIOBase):
    def __init__(self, session: requests.Session, url: str, size: int) -> None:
        self._session, self._url, self._size = session, url, size
        self._position = self._start = 0
        self._block = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view, done = memoryview(buffer), 0
        while done < len(view) and self._position < self._size:
            if not 0 <= self._position - self._start < len(self._block):
                self._fetch(len(view) - done)
            part = memoryview(self._block)[self._position - self._start :][: len(view) - done]
            view[done : done + len(part)] = part
            done += len(part)
            self._position += len(part)
        return done

    def _fetch(self, wanted: int) -> None:
        """Blocks double while reading goes straight on, so a large member takes few requests."""
        goes_on = self._position == self._start + len(self._block)
        length = min(max(wanted, _FIRST_BLOCK, 2 * len(self._block) * goes_on), _LARGEST_BLOCK)
        last = min(self._position + length, self._size) - 1
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                with _ask(self._session, self._url, self._position, last) as response:
                    if response.status_code != requests.codes.partial_content:
                        raise requests.RequestException("the server ignored the range")
                    if len(response.content) != last + 1 - self._position:
                        raise requests.RequestException("the server sent only part of the range")
                    self._start, self._block = self._position, response.content
                    return
            except requests.RequestException as error:
                if not attempts_left:
                    raise request_failure(f"reading {self._url}", error) from None


def open_remote(session: requests.Session, url: str) -> RemoteFile | None:
    """None if the server sends only whole files."""
    try:
        with _ask(session, url, 0, 0) as response:
            size = re.fullmatch(r"bytes 0-0/(\d+)", response.headers.get("Content-Range", ""))
    except requests.RequestException as error:
        raise request_failure(f"reading {url}", error) from None
    return RemoteFile(session, url, int(size[1])) if size else None


def _ask(session: requests.Session, url: str, first: int, last: int) -> requests.Response:
    headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
    response = session.get(url, headers=headers, stream=True, timeout=network_seconds())
    response.raise_for_status()
    return response
