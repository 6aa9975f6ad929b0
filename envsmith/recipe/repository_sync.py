"""Adding, updating and removing team repositories. A failure leaves the last copy as it was."""

import json
import re
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from envsmith.errors import DownloadError, InputError
from envsmith.recipe.repositories import Repository, get_repository, load_repository, store
from envsmith.recipe.repository_copy import unpack
from envsmith.system import process, safety
from envsmith.system.credentials import refused_login
from envsmith.system.file_locks import exclusive
from envsmith.system.files import remove_tree, write_text
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.tools.git import checked_url, git, require_git

_DEFAULT_BRANCH = "refs/envsmith/default"
_EVERY_REF = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
# Overrides the repository's .gitattributes, which could otherwise start a filter or hide a file.
_AS_COMMITTED = "* -filter -export-ignore -export-subst -ident -text -working-tree-encoding\n"
_FETCH_HINT = "check the URL, the network and your access: `git ls-remote URL` must work"
_LOGIN_HINT = "give git the login through a credential helper or .netrc: `git ls-remote URL` must work"


def add_repository(name: str, url: str, ref: str | None, settings: Settings) -> Repository:
    """Adding the same URL again updates it, and may change its ref."""
    safety.check_name(name, "repository")
    url = checked_url(url)
    if ref is not None and not re.fullmatch(r"\w[\w./+@-]*", ref):
        raise InputError(f"{ref!r} is not a ref", hint="give a branch, a tag or a commit")
    folder = store(settings) / name
    with _holding(folder):
        known = load_repository(folder)
        if known.url and known.url != redact(url):
            hint = f"choose another name, or run `envsmith recipe remove {name}` first"
            raise InputError(f'"{name}" is already the name of {known.url}', hint=hint)
        try:
            _sync(folder, url, ref, settings)
            write_text(folder / "source.json", json.dumps({"url": redact(url), "ref": ref}))
        except BaseException:
            if not known.url:
                remove_tree(folder)
            raise
        return load_repository(folder)


def update_repository(repository: Repository, settings: Settings) -> Repository:
    if not repository.url:
        hint = f"add it again with `envsmith recipe add {repository.name} URL`"
        raise InputError(f'the address of the repository "{repository.name}" is lost', hint=hint)
    with _holding(repository.folder):
        _sync(repository.folder, checked_url(repository.url), repository.ref, settings)
        return load_repository(repository.folder)


def remove_repository(name: str, settings: Settings) -> Repository:
    repository = get_repository(name, settings)
    with _holding(repository.folder):
        remove_tree(repository.folder)
    return repository


def _holding(folder: Path) -> AbstractContextManager[None]:
    return exclusive(folder.with_name(f".{folder.name}.lock"))


def _sync(folder: Path, url: str, ref: str | None, settings: Settings) -> None:
    require_git()
    clone = folder / "git"
    if not git("--git-dir", clone, "fsck", "--connectivity-only").ok:
        remove_tree(clone)
        process.check(git("init", "--bare", "--template=", "--", clone), DownloadError, "git init")
    write_text(clone / "info" / "attributes", _AS_COMMITTED)
    commit = _fetch(clone, url, ref, settings)
    for leftover in folder.glob(".new-*"):
        remove_tree(leftover)
    scratch = Path(tempfile.mkdtemp(prefix=".new-", dir=folder))
    try:
        archive = scratch / "files.tar"
        packed = git("--git-dir", clone, "archive", "--format=tar", "--output", archive, commit)
        process.check(
            packed, InputError, f"reading commit {commit[:12]}", "check the repository with git fsck"
        )
        dropped = unpack(archive, scratch / "copy" / "files")
        write_text(scratch / "copy" / "state.json", json.dumps({"commit": commit, "dropped": dropped}))
        if (folder / "copy").exists():
            (folder / "copy").rename(scratch / "old")
        (scratch / "copy").rename(folder / "copy")
    finally:
        remove_tree(scratch)


def _fetch(clone: Path, url: str, ref: str | None, settings: Settings) -> str:
    """The commit that `ref` names now."""

    def fetch(*refspecs: str) -> process.Outcome:
        options = ("--quiet", "--prune", "--no-recurse-submodules")
        variables = settings.network_variables()
        return git("--git-dir", clone, "fetch", *options, "--", url, *refspecs, variables=variables)

    fetched = fetch(*_EVERY_REF)
    if not fetched.ok and (refusal := refused_login(f"fetching {url}", fetched.tail)):
        raise DownloadError(refusal.message, hint=_LOGIN_HINT)
    process.check(fetched, DownloadError, f"fetching {redact(url)}", _FETCH_HINT)
    listed = git("--git-dir", clone, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads")
    branches = listed.stdout.split()
    if not branches and not ref:
        raise InputError(f"{redact(url)} has no commits", hint="commit and push a recipe first")
    # A server's HEAD can name a branch that nobody pushed.
    if ref is None and len(branches) == 1:
        ref = f"refs/heads/{branches[0]}"
    elif ref is None and fetch(f"+HEAD:{_DEFAULT_BRANCH}").ok:
        ref = _DEFAULT_BRANCH
    found = git("--git-dir", clone, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}") if ref else None
    if found is None or not found.ok:
        problem = f'no branch, tag or commit "{ref}"' if ref else "no default branch"
        hint = f"name one with --ref; its branches are {', '.join(branches[:10])}"
        raise InputError(f"{redact(url)} has {problem}", hint=hint)
    return found.stdout.strip()
