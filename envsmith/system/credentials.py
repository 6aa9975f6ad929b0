"""Giving an address back the credentials that a lock leaves out, and telling when a server refuses them.

Credentials stay in this process's memory, so that one call of the API can build what another has locked.
"""

import re

from envsmith.errors import Denied, Report
from envsmith.system.secrets import escape_logins, is_secret, join_address, redact, split_address, urls_in

_HINT = (
    "check that the login is right and has not expired; give it in .netrc, in the address of the index or "
    "mirror, or by setting ENVSMITH_CREDENTIALS to the server's address with its login or token"
)
# As uv, py-rattler, requests and git say it.
_REFUSAL = re.compile(
    r"\((401 Unauthorized|403 Forbidden)\)|returned a 403 Forbidden|\b40[13] Client Error"
    r"|returned error: 40[13]|Authentication failed for|could not read (Username|Password) for"
)

_requested: dict[str, str] = {}
_configured: dict[str, str] = {}
_found_in_locks: dict[str, str] = {}


def withhold(url: str, *, from_lock: bool = False) -> str:
    """The URL without its credentials, which `with_credentials` can then put back."""
    _note(_found_in_locks if from_lock else _requested, url)
    return redact(url)


def configure(urls: list[str]) -> None:
    """The credentials of each of the site's addresses serve for everything under it."""
    noted: dict[str, str] = {}
    for url in urls:
        _note(noted, url)
    global _configured
    _configured = noted


def with_credentials(url: str) -> str:
    """`url` as its server wants it. Credentials go only to the scheme, host and path that they came with."""
    place = _place(url)
    for known in (_requested, _configured, _found_in_locks) if redact(url) == url else ():
        roots = [root for root in list(known) if place.startswith(root)]
        if root := max(roots, key=len, default=None):
            login, host, own_path, own_query, _ = split_address(known[root])
            user, _, path, query, fragment = split_address(url)
            below = path[len(split_address(root)[2]) - 1 :]
            parameters = [*filter(None, query.split("&")), *filter(is_secret, own_query.split("&"))]
            path = _without_revision(known[root], own_path).rstrip("/") + below
            return join_address(url.partition("://")[0], login or user, host, path, parameters, fragment)
    return escape_logins(url)


def refused_login(doing: str, said: str) -> Denied | None:
    """The error to raise if what a tool said shows that a server answered 401 or 403."""
    if not (refusal := _REFUSAL.search(said)):
        return None
    report = Report(urls=urls_in(f"{doing} {said}"), status=403 if "403" in refusal[0] else 401)
    return Denied(redact(f"{doing} failed, as the server refused the login:\n{said}"), report, hint=_HINT)


def _note(known: dict[str, str], url: str) -> None:
    if redact(url) != url:
        known[_place(redact(url))] = url


def _place(url: str) -> str:
    _, host, path, _, _ = split_address(url)
    scheme = url.partition("://")[0].lower().removeprefix("git+")
    return f"{scheme}://{host.lower()}{_without_revision(url, path).rstrip('/')}/"


def _without_revision(url: str, path: str) -> str:
    return path.partition("@")[0] if url.lower().startswith("git+") else path
