"""Choosing the files of a project's folder that say what it needs."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.projects.files.formats import DOCKERFILE, LOCK, README, read_listing
from envsmith.projects.files.listing import Listing
from envsmith.projects.tree import Tree

# Each kind of file, with its names. Where two disagree, the kind that comes first here holds.
_KINDS = {
    "lock": LOCK,
    "requirements": r"requirements\.txt",
    "more requirements": r"(?!requirements\.txt$).*requirements?.*\.(txt|in)",
    "environment": r".*(env|conda).*\.ya?ml",
    "pipfile": r"pipfile",
    "pyproject": r"pyproject\.toml",
    "setup.cfg": r"setup\.cfg",
    "setup.py": r"setup\.py",
    "dockerfile": DOCKERFILE,
    "readme": README,
    "other": r".*\.(ya?ml|txt)|.*(install|setup|env).*\.sh",
}
_STANDARD = re.compile(rf"environment\.ya?ml|requirements\.txt|pipfile|pyproject\.toml|{LOCK}")
_SKIPPED_FOLDERS = re.compile(r"locks|docs?|third[-_]?party")
_OWN_FOLDERS = re.compile(r"docker|requirements|envs?|environments?|conda.*")
_OF_DEVELOPERS = re.compile(
    r"(^|[^a-z])(dev|devel|tests?|testing|docs?|lint|ci|optional|mac|macos|osx)([^a-z]|$)"
)
_DEEPEST = 2
_MOST_TRIED = 200


@dataclass
class _Found:
    listing: Listing
    kind: str
    path: PurePosixPath

    @property
    def frameworks(self) -> set[str]:
        return {each.name for each in self.listing.frameworks if self.listing.of(each)}

    @property
    def is_pinned(self) -> bool:
        return any(each.versions for each in self.listing.of(*self.listing.frameworks))

    @property
    def is_own(self) -> bool:
        """It lies where projects keep their own files, and not those of an example or a part."""
        return all(map(_OWN_FOLDERS.fullmatch, self.path.parts[:-1]))


@dataclass
class Located:
    listings: list[Listing] = field(default_factory=list)
    """The one that holds against the others comes first."""
    passed_over: list[Path] = field(default_factory=list)
    """Others that name a framework."""
    failures: list[InputError] = field(default_factory=list)


def find_listings(tree: Tree, preferred: Collection[str], platform_words: str) -> Located:
    """One file of each kind. Files of one kind are alternatives, such as those for the CPU and the GPU."""
    found, failures = _read_all(tree, preferred)

    def merit(each: _Found) -> tuple[object, ...]:
        name, named = each.path.name.lower(), each.listing.of(*each.listing.frameworks)
        for_gpu = "gpu" in name or "cuda" in name or any(entry.key.endswith("-gpu") for entry in named)
        is_asked_for = bool(each.listing.of(*map(framework_named, preferred)))
        is_for_another = bool(re.search(platform_words, name))
        return (
            *(not is_asked_for, not named, each.kind == "readme", not each.is_pinned, is_for_another),
            *(len(each.path.parts), not for_gpu, _order(each), not _STANDARD.fullmatch(name)),
        )

    own = [each for each in found if each.is_own and each.kind != "readme"]
    stated = set().union(*(each.frameworks for each in own))
    # An example's file may add the version of the project's framework, and not another framework.
    fitting = [each for each in found if each.is_own or not stated or each.frameworks & {*stated, *preferred}]
    fitting = [
        each
        for each in fitting
        if each.is_own or not any(e.is_pinned for e in own) or each.frameworks & set(preferred) - stated
    ]
    ranked = sorted(fitting, key=merit)
    taken: dict[str, _Found] = {}
    for each in ranked:
        is_beside = each.path.parent in (ranked[0].path.parent, PurePosixPath()) or each.is_own
        is_aside = each.kind == "other" or _OF_DEVELOPERS.search(each.path.name.lower())
        # Beside requirements.txt, another such file is for one part, unless it has the framework.
        adds_nothing = each.kind == "more requirements" and any(e.kind == "requirements" for e in own)
        if (each is ranked[0] and (each.frameworks or not own)) or (
            is_beside and not (is_aside or adds_nothing)
        ):
            taken.setdefault(each.kind, each)
    chosen = sorted(taken.values(), key=_order)
    others = [
        each.listing.path
        for each in found
        if each.frameworks and each not in chosen and each.kind != "readme"
    ]
    return Located([each.listing for each in chosen], others, failures)


def _order(each: _Found) -> tuple[bool, bool, bool, int]:
    """A full export is as good as a lock. A README comes last."""
    is_readme = each.kind == "readme"
    return is_readme, not each.listing.is_lock, not each.listing.conda_export, list(_KINDS).index(each.kind)


def _read_all(tree: Tree, preferred: Collection[str]) -> tuple[list[_Found], list[InputError]]:
    near = (
        p
        for p in tree.files
        if len(p.parts) <= _DEEPEST + 1 and not any(map(_SKIPPED_FOLDERS.fullmatch, p.parts[:-1]))
    )
    kinds = (
        (path, next((k for k, names in _KINDS.items() if re.fullmatch(names, path.name.lower())), ""))
        for path in near
    )
    candidates = [(path, kind) for path, kind in kinds if kind and not (kind == "readme" and path.parts[1:])]
    found, failures = [], []
    for path, kind in sorted(candidates, key=lambda each: each[1] == "other")[:_MOST_TRIED]:
        try:
            each = _Found(read_listing(tree.root / path, preferred), kind, path)
        except InputError as error:
            # A project's own file that is broken must not be passed over in silence.
            if not path.parts[1:] and _STANDARD.fullmatch(path.name.lower()):
                raise
            is_telling = (
                kind != "other"
                and not path.parts[1:]
                and (kind != "environment" or path.name.lower().startswith("environment"))
            )
            failures += [error] * is_telling
            continue
        listing = each.listing
        tells = listing.entries or listing.python or listing.groups or listing.is_package
        if each.frameworks or (kind != "other" and tells) or (kind == "readme" and listing.ignored):
            found.append(each)
    return found, failures
