"""Saying that a lock lacks a token, since a server that misses one often answers only "not found"."""

from collections.abc import Iterator
from contextlib import contextmanager

from envsmith.errors import NotFetched
from envsmith.locks.lock import Lock
from envsmith.model import Note
from envsmith.system.credentials import with_credentials
from envsmith.system.secrets import split_address

_CODE = "token-left-out"


def token_warning(lock: Lock) -> tuple[Note, ...]:
    """A login does not count: .netrc can hold it, and the lock must not depend on where it came from."""
    names = [
        package.name
        for package in lock.pypi
        if package.kind == "url"
        and split_address(with_credentials(package.url))[1:] != split_address(package.url)[1:]
    ]
    message = (
        f"The lock leaves out the token in the address of {', '.join(names)}. To build or pack from the lock "
        "alone, set ENVSMITH_CREDENTIALS to that address with its token."
    )
    return (Note(code=_CODE, message=message),) if names else ()


@contextmanager
def hinting_at_tokens(lock: Lock) -> Iterator[None]:
    try:
        yield
    except NotFetched as error:
        addresses = tuple(package.url.partition("#")[0] for package in lock.pypi if package.kind == "url")
        if any(url.startswith(addresses) for url in error.report.urls):
            error.hint = next((note.message for note in lock.warnings if note.code == _CODE), error.hint)
        raise
