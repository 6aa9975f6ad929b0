"""Reaching conda channels through a site's mirrors, while records keep their public addresses."""

import asyncio
import base64
import os
import sys
import threading
from collections.abc import Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from rattler import Channel, Client
from rattler.networking import AddHeadersMiddleware, MirrorMiddleware, RetryMiddleware

from envsmith.system.credentials import with_credentials
from envsmith.system.secrets import redact

T = TypeVar("T")
_CHANGING_ENVIRON = threading.Lock()
if sys.platform == "win32":
    from asyncio import ProactorEventLoop as _SystemLoop
else:
    from asyncio import SelectorEventLoop as _SystemLoop


def channel_url(channel: str) -> str:
    return Channel(redact(channel)).base_url


def mirrors_for(channels: Sequence[str], known: Iterable[Sequence[str]], alias: str | None) -> dict[str, str]:
    """Each channel's public URL, and the URL to ask instead, credentials included."""
    mirrors = {}
    for channel in channels:
        if "://" not in channel and alias:
            mirrors[channel_url(channel)] = f"{alias.rstrip('/')}/{channel}"
    mirrors |= {channel_url(channel): url for channel, url in known}
    for channel in channels:
        if (private := with_credentials(channel)) != redact(channel):
            mirrors[channel_url(channel)] = private
    return {public: url.rstrip("/") + "/" for public, url in mirrors.items()}


def mirrored(url: str, mirrors: dict[str, str]) -> str:
    """Where to fetch a package that has this public URL."""
    found = (own + url.removeprefix(public) for public, own in mirrors.items() if url.startswith(public))
    return next(found, url)


def open_client(
    mirrors: dict[str, str], network_variables: dict[str, str], seconds: int | None = None
) -> Client:
    logins = {}
    for url in map(urlsplit, mirrors.values()):
        if url.username:
            logins[url.hostname, url.path] = (unquote(url.username), unquote(url.password or ""))

    def authorization(host: str, path: str) -> dict[str, str] | None:
        known = [login for (name, root), login in logins.items() if name == host and path.startswith(root)]
        login = known[0] if known else _netrc_login(host)
        return login and {"Authorization": "Basic " + base64.b64encode(":".join(login).encode()).decode()}

    addresses = {public: [_without_login(url)] for public, url in mirrors.items()}
    middlewares: list[Any] = [RetryMiddleware(3), MirrorMiddleware(addresses)]
    if logins or _has_netrc():
        middlewares.append(AddHeadersMiddleware(authorization))
    # py-rattler takes its proxy and certificates from the process's variables, once, right here.
    with _CHANGING_ENVIRON:
        before = {name: os.environ.get(name) for name in network_variables}
        os.environ.update(network_variables)
        try:
            return Client(middlewares, timeout=seconds)
        finally:
            for name, value in before.items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})


def wait(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run one of py-rattler's coroutines, also from a notebook, whose own event loop is running."""

    def run() -> T:
        with asyncio.Runner(loop_factory=_PatientLoop) as runner:
            return runner.run(coroutine)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return run()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


class _PatientLoop(_SystemLoop):
    """Closes only once py-rattler's thread has finished handing over its answer.

    If Python ended while that thread was still in here, the process would abort.
    """

    def __init__(self) -> None:
        self._handing_over = threading.RLock()
        super().__init__()

    def call_soon_threadsafe(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        with self._handing_over:
            return super().call_soon_threadsafe(*arguments, **options)

    def close(self) -> None:
        with self._handing_over:
            super().close()


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if parts.username else url


def _has_netrc() -> bool:
    names = (os.environ.get("NETRC", ""), "~/.netrc", "~/_netrc")
    return any(os.path.isfile(os.path.expanduser(name)) for name in names)  # noqa: PTH111, PTH113


def _netrc_login(host: str) -> tuple[str, str] | None:
    from requests.utils import get_netrc_auth

    return get_netrc_auth(f"https://{host}/")
