"""git, with the user's keys and helpers, and unaffected by a repository whose hook runs envsmith."""

import os
import shutil
from datetime import date
from pathlib import Path

from envsmith.errors import DownloadError, InputError
from envsmith.system import process
from envsmith.system.credentials import refused_login

# A hook runs with these set to the repository that is being committed to.
_ANOTHER_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_HISTORY_SECONDS = 10


def require_git() -> None:
    if not shutil.which("git"):
        raise InputError("git is not installed", hint="install it, or put it on PATH", code="no-git")


def git(
    *arguments: str | Path, variables: dict[str, str] | None = None, timeout: float | None = None
) -> process.Outcome:
    env = {name: value for name, value in os.environ.items() if name not in _ANOTHER_REPOSITORY}
    env |= (variables or {}) | {"LC_ALL": "C"}
    settings = ("protocol.ext.allow=never", "core.fsmonitor=false", "log.showSignature=false")
    options = [word for setting in settings for word in ("-c", setting)]
    return process.run(["git", *options, *arguments], env=env, timeout=timeout)


def clone_at(url: str, commit: str, folder: Path, doing: str, variables: dict[str, str]) -> None:
    require_git()
    for step in (
        ("clone", "--quiet", "--", url, folder),
        ("-C", folder, "checkout", "--quiet", "--detach", f"{commit}^{{commit}}"),
        ("-C", folder, "submodule", "update", "--quiet", "--init", "--recursive"),
    ):
        outcome = git(*step, variables=variables)
        if not outcome.ok and (refusal := refused_login(doing, outcome.tail)):
            raise refusal
        process.check(outcome, DownloadError, doing, "check the network and your access")


def last_change(path: Path) -> date | None:
    """When the file was last committed. None outside git, and where a shallow clone cannot tell."""
    place = ("--literal-pathspecs", "-C", path.parent)
    # A partial clone would fetch from its remote, by a command that its own configuration names.
    offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    log = git(
        *place, "log", "-1", "--format=%as %P", "--", path.name, variables=offline, timeout=_HISTORY_SECONDS
    )
    day, _, parents = log.stdout.strip().partition(" ")
    if not (log.ok and day):
        return None
    if not parents and git(*place, "rev-parse", "--is-shallow-repository").stdout.strip() == "true":
        return None
    try:
        return date.fromisoformat(day)
    except ValueError:
        return None
