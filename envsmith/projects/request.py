"""From a project's file to a Request whose pins may give way."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix import curated
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import conda_renames
from envsmith.model import Leeway, Note, Request
from envsmith.projects.files.listing import Listed, Listing, is_pep440
from envsmith.projects.files.locate import find_listing, read_listing
from envsmith.projects.release import choose_release
from envsmith.released import FRAMEWORK
from envsmith.resolver import wishes
from envsmith.system.secrets import redact
from envsmith.system.settings import CONDA_FORGE

_FREEZE_AT_LEAST = 20


def request_from_project(
    place: Path,
    matrix: Matrix,
    *,
    strict: bool = False,
    release_given: bool = False,
    channels: Sequence[str] = (),
) -> Request:
    """`channels` are those that --channel names."""
    notes = []
    if place.is_dir():
        listing, others = find_listing(place)
        more = f" Others that name TensorFlow: {', '.join(map(str, others[:5]))}." if others else ""
        notes.append(Note(code="project-file", message=f"Read {listing.path}.{more}"))
    else:
        listing = read_listing(place)
    if listing.python and not is_pep440(listing.python):
        listing.ignored.append(f"python {listing.python}")
        listing.python = None
    wishes.accepts(listing.python, "--python")

    named = [each for each in listing.entries if framework_named(FRAMEWORK).goes_by(each.name)]
    flavor = next((name for each in named if (name := matrix.flavor_of(each.key))), None)
    tensorflow = "latest"
    if not (release_given or flavor):
        tensorflow, said = choose_release(named, listing, matrix)
        if strict and (changed := [note for note in said if note.code == "pin-changed"]):
            raise InputError(changed[0].message, hint="leave out --strict to accept that", code="pin-changed")
        notes += said
    kept, dropped = _sorted_out([each for each in listing.entries if each not in named], listing)
    notes += [
        Note(code="package-dropped", message=f"Left out, as {reason}: {', '.join(dict.fromkeys(names))}.")
        for reason, names in dropped.items()
    ]
    if moved := [each.name for each in kept if each.source == "conda" and _from_pypi(each, listing)]:
        message = f"{len(moved)} Python packages of this conda export come from PyPI, in the same versions."
        notes.append(Note(code="package-moved", message=message))
    kept = _once_each([_from_pypi(each, listing) or each for each in kept])
    unused = [
        name for name in dict.fromkeys(listing.channels) if name not in (CONDA_FORGE, "nodefaults", *channels)
    ]
    if unused:
        message = f"The file's channels are not used: {', '.join(unused)}. --channel adds one."
        notes.append(Note(code="channel-dropped", message=redact(message)))
    if listing.ignored:
        notes.append(Note(code="option-ignored", message=redact(f"Ignored: {'; '.join(listing.ignored)}.")))

    frozen = len(kept) >= _FREEZE_AT_LEAST and all("==" in each.versions or "/" in each.spec for each in kept)
    return Request(
        tensorflow=tensorflow,
        flavor=None if release_given else flavor,
        pip=tuple(each.spec for each in kept if each.source == "pypi"),
        conda=tuple(each.spec for each in kept if each.source == "conda"),
        variables=tuple(listing.variables.items()),
        folder=listing.path.absolute().parent,
        options=(("--from", str(place)), *[("--strict", "")] * strict),
        leeway=Leeway(
            pins=frozenset(each.spec for each in kept),
            python=listing.python,
            exported=listing.conda_export or frozen,
            strict=strict,
            notes=tuple(notes),
        ),
    )


def _sorted_out(entries: list[Listed], listing: Listing) -> tuple[list[Listed], dict[str, list[str]]]:
    facts = curated.document("project-packages")
    kept, dropped = [], defaultdict(list)
    for entry in entries:
        scopes = {
            None,
            *["conda"] * (entry.source == "conda"),
            *["export"] * (entry.source == "conda" and listing.conda_export),
        }
        rule = next(
            (r for r in facts["dropped"] if r.get("only") in scopes and _is_among(entry, r["names"])), None
        )
        if rule:
            dropped[rule["reason"]].append(entry.name)
        elif _is_among(entry, facts["platforms"]["windows"]) and ";" not in entry.spec:
            # A marker, since one request may be locked for both platforms.
            if entry.source == "pypi":
                kept.append(replace(entry, spec=f'{entry.spec} ; sys_platform == "win32"'))
            dropped[
                "they are only for Windows"
                if entry.source == "conda"
                else "they are for Windows, unless the target is"
            ].append(entry.name)
        else:
            kept.append(entry)
    return kept, dropped


def _is_among(entry: Listed, patterns: list[str]) -> bool:
    return any(fnmatchcase(entry.key, pattern) for pattern in patterns)


def _from_pypi(entry: Listed, listing: Listing) -> Listed | None:
    """An export's builds are mostly Anaconda's.

    The wheels of those versions need no native package beside them.
    """
    name = conda_renames().get(entry.name)
    if not (name and entry.source == "conda" and listing.conda_export and is_pep440(entry.versions)):
        return None
    return Listed(source="pypi", name=name, versions=entry.versions, spec=name + entry.versions, moved=True)


def _once_each(entries: list[Listed]) -> list[Listed]:
    """What pip installed lay over conda's copy, so its version was the one in use."""
    own = {each.key for each in entries if each.source == "pypi" and not each.moved}
    kept: dict[str, Listed] = {}
    for each in entries:
        hidden = each.key in own and (each.moved or (each.source == "conda" and each.name in conda_renames()))
        if not hidden:
            kept.setdefault(each.key if each.moved else each.spec, each)
    return list(kept.values())
