"""git, with the user's keys and helpers, and unaffected by a repository whose hook runs envsmith."""

import os
import re
import shutil
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from envsmith.errors import DownloadError, InputError
from envsmith.system import process
from envsmith.system.credentials import refused_login
from envsmith.system.secrets import escape_logins, redact

# A hook runs with these set to the repository that is being committed to.
_ANOTHER_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_HISTORY_SECONDS = 10
_SUBMODULES = ("submodule", "update", "--quiet", "--init", "--recursive")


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


def checked_url(url: str) -> str:
    url = escape_logins(url.strip().removeprefix("git+"))
    if not url or not url.isprintable() or re.search(r"(^|://|@)-|^[\w+.-]+::", url):
        hint = "give what you would give to `git clone`: https://..., USER@HOST:PATH or a folder"
        raise InputError(f"{redact(url)!r} is not the address of a git repository", hint=hint)
    is_remote = re.match(r"[^/\\]{2,}:", url)
    return url if is_remote else os.path.abspath(os.path.expanduser(url))  # noqa: PTH100, PTH111 (folds "..")


def clone_at(url: str, commit: str, folder: Path, doing: str, variables: dict[str, str]) -> None:
    require_git()
    _run_each(
        [
            ("clone", "--quiet", "--", url, folder),
            ("-C", folder, "checkout", "--quiet", "--detach", f"{commit}^{{commit}}"),
            ("-C", folder, *_SUBMODULES),
        ],
        doing,
        variables,
    )


def clone_to_work_in(url: str, revision: str, folder: Path, variables: dict[str, str]) -> None:
    """At a branch, a tag or a commit, or else at the default branch. The clone keeps no login."""
    require_git()
    steps: list[tuple[str | Path, ...]] = [("clone", "--quiet", "--", url, folder)]
    steps += [("-C", folder, "checkout", "--quiet", revision, "--")] if revision else []
    steps += [("-C", folder, *_SUBMODULES), ("-C", folder, "remote", "set-url", "origin", "--", redact(url))]
    _run_each(steps, f"cloning {redact(url)}", variables)


def _run_each(steps: Sequence[Sequence[str | Path]], doing: str, variables: dict[str, str]) -> None:
    for step in steps:
        outcome = git(*step, variables=variables)
        if not outcome.ok and (refusal := refused_login(doing, outcome.tail)):
            raise refusal
        process.check(outcome, DownloadError, doing, "check the network and your access")


def last_change(folder: Path, files: Sequence[str]) -> date | None:
    """When any of them was last committed. None outside git, and where a shallow clone cannot tell."""
    place = ("--literal-pathspecs", "-C", folder)
    # A partial clone would fetch from its remote, by a command that its own configuration names.
    offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    log = git(
        *place, "log", "-1", "--format=%as %P", "--", *files, variables=offline, timeout=_HISTORY_SECONDS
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
