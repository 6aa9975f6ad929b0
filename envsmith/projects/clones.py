"""A project that is given by the address of its git repository."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from envsmith.errors import InputError
from envsmith.system.file_locks import exclusive
from envsmith.system.files import remove_tree
from envsmith.system.secrets import redact
from envsmith.system.settings import data_dir, load_settings
from envsmith.tools.git import checked_url, clone_to_work_in

_ADDRESS = re.compile(r"(?P<url>(?:[a-z][a-z+]+://[^/]*/|[\w.-]+@[\w.-]+:)[^@]+)(?:@(?P<revision>.*))?")


def place_of(given: str, say: Callable[[str], None]) -> Path:
    """A clone is the user's to run and change, so it is made once and never updated or deleted."""
    found = _ADDRESS.fullmatch(given.strip())
    if not found:
        return Path(given)
    url, revision = checked_url(found["url"]), found["revision"] or ""
    if revision and not re.fullmatch(r"\w[\w./+-]*", revision):
        raise InputError(f"{revision!r} is not a ref", hint="after the @, give a branch, a tag or a commit")
    address = redact(url).rstrip("/").removesuffix(".git")
    name = re.sub(r"[^\w-]+", "-", re.split(r"[/:]", address)[-1])[:40]
    folder = (
        data_dir() / "projects" / f"{name}-{hashlib.sha256(f'{address}@{revision}'.encode()).hexdigest()[:8]}"
    )
    with exclusive(folder.with_name(f".{folder.name}.lock")):
        if folder.exists():
            say(f"Reading the earlier clone in {folder}, as it is. `git pull` there updates it.")
            return folder
        say(f"Cloning {redact(url)} into {folder}...")
        scratch = Path(tempfile.mkdtemp(prefix=".new-", dir=folder.parent))
        try:
            clone_to_work_in(url, revision, scratch / "clone", load_settings().network_variables())
            (scratch / "clone").rename(folder)
        finally:
            remove_tree(scratch)
    return folder
