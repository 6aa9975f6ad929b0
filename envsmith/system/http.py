"""Downloads, with retries and hashes checked."""

import hashlib
import os
import re
import time
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter, Retry
from requests.utils import should_bypass_proxies
from urllib3.exceptions import ProtocolError, ReadTimeoutError

from envsmith.errors import CHECK_THE_NETWORK, NotFetched, Report
from envsmith.system.credentials import refused_login
from envsmith.system.files import replacing
from envsmith.system.progress import Advance
from envsmith.system.secrets import redact, urls_in
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds

_ATTEMPTS = 3


def open_session(settings: Settings) -> requests.Session:
    session = requests.Session()
    retry = Retry(total=_ATTEMPTS, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    # requests lets variables outrank a session's own settings, so these go with each request.
    merge = session.merge_environment_settings

    def with_site_settings(url: str, proxies: Any, stream: Any, verify: Any, cert: Any) -> Any:
        if settings.proxy and not should_bypass_proxies(url, settings.no_proxy):
            proxies = dict.fromkeys(("http", "https"), settings.proxy)
        bundle = settings.ca_bundle or os.environ.get("SSL_CERT_FILE")
        return merge(url, proxies, stream, str(bundle) if bundle else verify, cert)

    session.merge_environment_settings = with_site_settings  # type: ignore[method-assign,assignment]
    return session


def download(
    session: requests.Session, url: str, path: Path, sha256: str | None, advance: Advance | None = None
) -> None:
    """Save `url` as `path`, which appears only when it is whole and has the hash."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            return _fetch(session, url, path, sha256, advance)
        except requests.RequestException as error:
            # The session retries requests; a body that breaks off or stalls is retried here.
            broke_off = any(isinstance(cause, ProtocolError | ReadTimeoutError) for cause in error.args)
            if attempt == _ATTEMPTS or not broke_off:
                raise request_failure(f"downloading {url}", error) from None
            time.sleep(attempt / 2)
    return None


def request_failure(doing: str, error: Exception) -> NotFetched:
    # urllib3 names the path and query apart from the host, where their tokens would not be recognised.
    said = re.sub(r" with url: /\S*", "", str(error))
    return refused_login(doing, said) or NotFetched(
        redact(f"{doing} failed: {said}"), Report(urls=urls_in(f"{doing} {said}")), hint=CHECK_THE_NETWORK
    )


def _fetch(
    session: requests.Session, url: str, path: Path, sha256: str | None, advance: Advance | None
) -> None:
    digest = hashlib.sha256()
    with session.get(url, stream=True, timeout=network_seconds()) as response, replacing(path) as temporary:
        response.raise_for_status()
        with temporary.open("wb") as file:
            for chunk in response.iter_content(1 << 20):
                file.write(chunk)
                digest.update(chunk)
                if advance:
                    advance(len(chunk))
        if sha256 and digest.hexdigest() != sha256:
            raise NotFetched(
                f"{redact(url)} has sha256 {digest.hexdigest()}, not {sha256}",
                Report(urls=urls_in(url)),
                hint="the server's copy differs from the one that was recorded; check your mirror",
                code="hash-mismatch",
            )
