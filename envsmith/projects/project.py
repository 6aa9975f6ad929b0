"""All that was read of a project: its files, joined into one listing, and its code."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix.frameworks import Framework, framework_named
from envsmith.matrix.platforms import is_windows
from envsmith.model import Note
from envsmith.projects.code.reading import Reading, read_code
from envsmith.projects.files.combining import Combination
from envsmith.projects.files.formats import WHAT_IS_READ, new_listing, read_listing
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.locate import Located, find_listings
from envsmith.projects.files.markers import Where
from envsmith.projects.frameworks import frameworks_of
from envsmith.projects.tree import MOST_ENTRIES, walk
from envsmith.system.secrets import redact
from envsmith.tools import git

_MOST_DATED = 100
_OF_DEVELOPERS = re.compile(r"dev.*|tests?|testing|docs?|lint|all|full|optional")


@dataclass(kw_only=True)
class Project:
    folder: Path
    title: str
    """What messages call it."""
    listing: Listing
    frameworks: list[Framework]
    files: list[Listing]
    reading: Reading
    is_whole: bool
    """Its folder was given, and not one file of it."""
    notes: list[Note]

    def last_change(self, framework: Framework) -> date | None:
        """That of the code which imports the framework, since bots change the lists years later."""
        files = self.reading.importers.get(framework.name, [])[:_MOST_DATED]
        files = files or [str(each.path.relative_to(self.folder)) for each in self.files[:1]]
        return git.last_change(self.folder, files) if files else None


def read_project(place: Path, given: Collection[str], where: Where) -> Project:
    """`given` are the frameworks that options ask for."""
    is_whole, notes = place.is_dir(), list[Note]()
    located, reading = _read_folder(place, given, where, notes) if is_whole else _read_file(place, given)
    combination = Combination(new_listing(place, given), located.listings, where)
    listing = combination.whole
    chosen = [framework_named(name) for name in frameworks_of(listing, reading.importers, given)]
    groups = [name for each in chosen if (name := _take_group(listing, each, combination.where))]
    if not (listing.entries or listing.python or reading.importers or (given and reading.code.imports)):
        what = "has no dependency file, and no code that imports a framework"
        what = what if is_whole else "lists no packages that can be read without running it"
        raise next(iter(located.failures), InputError(f"{place} {what}", hint=WHAT_IS_READ))
    if is_whole:
        read = [str(each.path) for each in located.listings] + ["the code"] * bool(reading.code.imports)
        others = ", ".join(map(str, located.passed_over[:5]))
        message = f"Read {', '.join(read)}." + f" Others that name a framework: {others}." * bool(others)
        notes.insert(
            0, Note(code="project-file", message=message, evidence=tuple(map(redact, combination.sources())))
        )
    notes += [
        Note(code="project-file", message=f'Its group "{name}" is taken, as it has the framework.')
        for name in groups
    ]
    notes += [Note(code="file-unread", message=f"Passed over: {each.message}") for each in located.failures]
    return Project(
        folder=place if is_whole else place.parent,
        title="The project" if is_whole else place.name,
        listing=listing,
        frameworks=chosen,
        files=located.listings,
        reading=reading,
        is_whole=is_whole,
        notes=[*notes, *combination.disagreements([each for each in chosen if each.name not in given])],
    )


def _read_folder(
    folder: Path, given: Collection[str], where: Where, notes: list[Note]
) -> tuple[Located, Reading]:
    tree = walk(folder)
    if tree.is_cut_short:
        message = f"{folder} has over {MOST_ENTRIES:,} files and folders, and the deepest were not looked at."
        notes.append(Note(code="file-unread", message=message))
    for_another = r"linux|ubu|mac|osx" if is_windows(where.platform) else r"win(?!g)|mac|osx"
    return find_listings(tree, given, for_another), read_code(tree)


def _read_file(file: Path, given: Collection[str]) -> tuple[Located, Reading]:
    if file.suffix == ".ipynb" or (file.suffix == ".py" and not file.name.lower().startswith("setup")):
        return Located(), read_code(walk(file.parent), only=file.name)
    return Located([read_listing(file, given)]), Reading()


def _take_group(listing: Listing, framework: Framework, where: Where) -> str | None:
    """Projects put the framework into extras or groups, to offer one for the CPU and one for the GPU."""
    if listing.of(framework):
        return None
    having = [name for name, group in listing.groups.items() if any(map(where.applies, group.of(framework)))]
    name = min(
        having,
        key=lambda each: (not re.search(r"gpu|cu(da|\d)", each), bool(_OF_DEVELOPERS.fullmatch(each))),
        default=None,
    )
    if name is None:
        return None
    group, listed = listing.groups[name], {each.package for each in listing.entries}
    entries = group.of(framework) if _OF_DEVELOPERS.fullmatch(name) else group.entries
    listing.entries += [each for each in entries if each.package not in listed and where.applies(each)]
    return name
