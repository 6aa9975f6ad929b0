"""Joining what several files of a project list, and saying what came from where."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from packaging.specifiers import SpecifierSet

from envsmith.matrix.frameworks import Framework
from envsmith.model import Note
from envsmith.projects.files.listing import Listed, Listing, is_pep440
from envsmith.projects.files.markers import Where
from envsmith.projects.frameworks import public

_DECIDING = ("cudatoolkit", "keras")
_MOST_LISTED = 20
_Said = tuple[Listing, list[Listed]]
"""A file, and its entries for one package."""


class Combination:
    """`listings` are in the order in which they hold against one another."""

    def __init__(self, whole: Listing, listings: list[Listing], where: Where) -> None:
        self.whole, self._listings, self._frameworks = whole, listings, whole.frameworks
        self._disagreements: list[str] = []
        self._given: dict[int, list[Listed]] = defaultdict(list)
        self._python_from: Listing | None = None
        for listing in listings:
            self._add_settings(listing)
        self.where = where.with_python(whole.python)
        said: dict[str, list[_Said]] = defaultdict(list)
        for listing in listings:
            for package, entries in self._by_package(listing).items():
                said[package].append((listing, entries))
        for candidates in said.values():
            listing, entries = self._settle(candidates)
            self._given[id(listing)] += entries
        # Each file's entries keep their order, so that the request of one file is as that file has it.
        for listing in listings:
            kept = set(self._given[id(listing)])
            whole.entries += [
                replace(e, of_export=listing.conda_export) for e in listing.entries if e in kept
            ]

    def _add_settings(self, listing: Listing) -> None:
        whole = self.whole
        whole.channels += listing.channels
        whole.indexes += listing.indexes
        whole.ignored += [each for each in dict.fromkeys(listing.ignored) if each not in whole.ignored]
        whole.variables = listing.variables | whole.variables
        whole.groups = listing.groups | whole.groups
        whole.conda_export |= listing.conda_export
        whole.is_lock |= listing.is_lock
        old, new = whole.python, listing.python
        if old and new and self._python_from and not _overlap(_as_series(old), _as_series(new)):
            self._disagree(self._python_from, f"python{old}", listing, f"python{new}")
        elif new and (not old or ("==" in new and "==" not in old)):
            whole.python, self._python_from = new, listing

    def _by_package(self, listing: Listing) -> dict[str, list[Listed]]:
        """An entry for another platform stands apart, and is dropped if it is a framework that has others."""
        others_list = any(entry for each in self._listings for entry in each.entries if not entry.optional)
        has_files = others_list and len([e for e in self._listings if e.entries]) > 1
        own_names = {each.name.lower().replace("_", "-") for each in self._listings if each.name}
        found: dict[str, list[Listed]] = defaultdict(list)
        of_frameworks = listing.of(*self._frameworks)
        applying = {each.package for each in of_frameworks if self.where.applies(each)}
        for entry in listing.entries:
            is_deciding = entry in of_frameworks or entry.package in _DECIDING
            if entry.optional and (
                entry.key in own_names or (has_files and not (is_deciding or entry.versions))
            ):
                continue  # Beside a list that a tool reads, a README only adds versions.
            if self.where.applies(entry) or (entry in of_frameworks and entry.package not in applying):
                found[entry.package].append(entry)
            elif entry not in of_frameworks:
                found[entry.spec].append(entry)
        return found

    def _settle(self, candidates: list[_Said]) -> _Said:
        """The first file holds, unless a later one says the same more exactly."""
        (listing, entries), *others = candidates
        for other, theirs in others:
            agreeing = [each for each in entries if any(_overlap(each.versions, t.versions) for t in theirs)]
            if not agreeing:
                self._disagree(listing, entries[0].spec, other, theirs[0].spec)
            elif max(map(_exactness, theirs)) > max(map(_exactness, agreeing)):
                is_optional = all(each.optional for each in (*entries, *theirs))
                listing, entries = other, theirs
                other.entries = [
                    replace(e, optional=is_optional) if e in theirs else e for e in other.entries
                ]
                entries = [replace(each, optional=is_optional) for each in theirs]
            elif listing.is_lock:
                entries = agreeing
        return listing, entries

    def _disagree(self, first: Listing, spec: str, second: Listing, other: str) -> None:
        self._disagreements.append(f"{first.path} has {spec}, and {second.path} has {other}")

    def sources(self) -> Iterator[str]:
        """What each file gave."""
        for listing in self._listings:
            entries = self._given[id(listing)]
            named = [each for each in listing.of(*self._frameworks) if each in entries]
            gave = [each.spec.partition(";")[0].strip() for each in named]
            gave += [f"python{listing.python}"] * (listing is self._python_from)
            count = len(entries) - len(named)
            gave += [f"{count} {'more ' * bool(named)}package{'s' * (count > 1)}"] * bool(count)
            otherwise = "only extras or groups" if listing.groups else "nothing more"
            yield f"{listing.path}: {', '.join(gave) or otherwise}"

    def disagreements(self, chosen: list[Framework]) -> Iterator[Note]:
        if self._disagreements:
            message = "The project's files disagree. Of each pair, the first is taken."
            yield Note(
                code="files-disagree", message=message, evidence=tuple(self._disagreements[:_MOST_LISTED])
            )
        for framework in chosen:
            named = [each for each in self.whole.of(framework) if each.package == framework.plain][
                :_MOST_LISTED
            ]
            pairs = (
                pair for pair in combinations(named, 2) if not _overlap(*(each.versions for each in pair))
            )
            if pair := next(pairs, None):
                message = (
                    f"The project lists both {pair[0].spec} and {pair[1].spec}, and an environment holds one "
                    f"{framework.title}. {framework.option} chooses which."
                )
                yield Note(code="files-disagree", message=message)


def _exactness(entry: Listed) -> int:
    if "/" in entry.spec and not entry.versions:
        return 4  # A repository or a folder, which no version from an index can stand in for.
    return bool(entry.versions) + entry.is_pinned + (entry.is_pinned and "*" not in entry.versions)


def _overlap(first: str, second: str) -> bool:
    first, second = public(first), public(second)
    return not (is_pep440(first) and is_pep440(second) and (SpecifierSet(first) & second).is_unsatisfiable())


def _as_series(python: str) -> str:
    """Only the series of a Python is ever chosen."""
    exact = python.startswith("==") and "," not in python
    return f"=={'.'.join(python[2:].removesuffix('.*').split('.')[:2])}.*" if exact else python
