"""From a project's file to a Request whose pins the solver may change."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from envsmith.errors import InputError
from envsmith.matrix import curated
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import conda_renames
from envsmith.model import Code, Leeway, Note, Request
from envsmith.projects.additions import code_notes, own_package, packages_for_imports
from envsmith.projects.files.listing import Listed, is_pep440
from envsmith.projects.files.markers import Where
from envsmith.projects.frameworks import as_wheel
from envsmith.projects.project import Project, read_project
from envsmith.projects.release import choose_release
from envsmith.projects.variant import with_variant
from envsmith.resolver import wishes
from envsmith.system.secrets import redact
from envsmith.system.settings import CONDA_FORGE

_FREEZE_AT_LEAST = 20


class _DropRule(NamedTuple):
    reason: str
    names: tuple[str, ...]
    only: str | None = None


def request_from_project(
    place: Path,
    matrix: Matrix,
    *,
    strict: bool = False,
    given: Collection[str] = (),
    channels: Sequence[str] = (),
    where: Where | None = None,
    installs_project: bool = True,
) -> Request:
    """`given` are the frameworks whose release an option chooses, and `channels` those of --channel."""
    project = read_project(place, given, where or Where())
    listing, code, notes = project.listing, project.reading.code, project.notes
    if listing.python and not is_pep440(listing.python):
        listing.ignored.append(f"python {listing.python}")
        listing.python = None
    wishes.accepts(listing.python, "--python")

    chosen = project.frameworks
    releases, flavor = dict.fromkeys((each.name for each in chosen), "latest"), None
    for name in (name for name in releases if name not in given):
        releases[name], own_flavor, said = _release_of(project, matrix.of(name), strict=strict)
        flavor, notes = flavor or own_flavor, notes + said
    named = listing.of(*chosen)
    kept, dropped = _kept_and_dropped([each for each in listing.entries if each not in named])
    notes += [
        Note(
            code="package-dropped",
            message=f"These packages are left out, because {reason}: {', '.join(dict.fromkeys(names))}.",
        )
        for reason, names in dropped.items()
    ]
    if moved := [each.name for each in kept if _from_pypi(each)]:
        message = f"{len(moved)} Python packages of this conda export come from PyPI, in the same versions."
        notes.append(Note(code="package-moved", message=message))
    kept = _once_each([_from_pypi(each) or as_wheel(each, chosen) for each in kept])
    used = (CONDA_FORGE, "nodefaults", *channels)
    if unused := [name for name in dict.fromkeys(listing.channels) if name not in used]:
        message = f"The file's channels are not used: {', '.join(unused)}. To use one, pass it to --channel."
        notes.append(Note(code="channel-dropped", message=redact(message)))
    if listing.ignored:
        notes.append(
            Note(
                code="option-ignored",
                message=redact(
                    f"envsmith ignored these parts of the project's files: {'; '.join(listing.ignored)}."
                ),
            )
        )

    frozen = len(kept) >= _FREEZE_AT_LEAST and all("==" in each.versions or "/" in each.spec for each in kept)
    added, on_imports = packages_for_imports(project)
    own, on_project = own_package(project, kept, wanted=installs_project)
    kept, notes = [*own, *added], [*on_imports, *on_project, *notes, *code_notes(project.reading)]
    return Request.naming(
        releases,
        flavor=flavor,
        pip=tuple(each.spec for each in kept if each.registry == "pypi"),
        conda=tuple(each.spec for each in kept if each.registry == "conda"),
        variables=tuple(listing.variables.items()),
        folder=project.folder.absolute(),
        options=(
            ("--from", str(place)),
            *[("--strict", "")] * strict,
            *[("--no-install-project", "")] * (not installs_project),
        ),
        leeway=Leeway(
            pins=frozenset(each.spec for each in kept),
            optional=frozenset(each.spec for each in kept if each.optional),
            code=code if code != Code() else None,
            variants=frozenset(releases.values()),
            python=listing.python,
            exported=listing.conda_export or listing.is_lock or frozen,
            strict=strict,
            notes=tuple(notes),
        ),
    )


def _release_of(project: Project, matrix: Matrix, *, strict: bool) -> tuple[str, str | None, list[Note]]:
    """The release, with its variant, and the flavor."""
    listing = project.listing
    flavors = filter(None, (matrix.flavor_of(each.key) for each in listing.of(matrix.framework)))
    # conda-forge's stand-in has the name that the retired pytorch channel used too.
    if flavor := next((name for name in flavors if not matrix.flavor(name).stands_in), None):
        return "latest", flavor, []
    release, on_release = choose_release(project, matrix)
    release, on_variant = with_variant(release, listing, matrix)
    notes = on_release + on_variant
    if strict and (changed := [note for note in notes if note.code == "pin-changed"]):
        raise InputError(changed[0].message, hint="leave out --strict to accept that", code="pin-changed")
    return release, None, notes


def _kept_and_dropped(entries: list[Listed]) -> tuple[list[Listed], dict[str, list[str]]]:
    facts = curated.document("project-packages")
    rules = curated.rows(_DropRule, facts["dropped"])
    kept, dropped = [], defaultdict(list)
    for entry in entries:
        conda = entry.registry == "conda"
        applies = {None: True, "conda": conda, "export": conda and entry.of_export}
        if rule := next((r for r in rules if applies[r.only] and _is_among(entry, r.names)), None):
            dropped[rule.reason].append(entry.name)
        elif not _is_among(entry, facts["platforms"]["windows"]) or ";" in entry.spec:
            kept.append(entry)
        elif conda:
            dropped["they are only for Windows"].append(entry.name)
        else:
            # It stays under a marker, since one request may be locked for both platforms.
            kept.append(replace(entry, spec=f'{entry.spec} ; sys_platform == "win32"'))
            dropped["they are for Windows; a lock for Windows keeps them"].append(entry.name)
    return kept, dropped


def _is_among(entry: Listed, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(entry.key, each) or each == entry.key + entry.versions for each in patterns)


def _from_pypi(entry: Listed) -> Listed | None:
    """An export's conda builds are mostly Anaconda's own, so the wheel of the same version is taken."""
    name = conda_renames().get(entry.name)
    if not (name and entry.registry == "conda" and entry.of_export and is_pep440(entry.versions)):
        return None
    return replace(entry, registry="pypi", name=name, spec=name + entry.versions, moved=True)


def _once_each(entries: list[Listed]) -> list[Listed]:
    """Where both list a package, pip's version wins: pip had installed it over conda's."""
    own = {each.key for each in entries if each.registry == "pypi" and not each.moved}
    kept: dict[str, Listed] = {}
    for each in entries:
        from_conda = each.moved or (each.registry == "conda" and each.name in conda_renames())
        if not (from_conda and each.key in own):
            kept.setdefault(each.key if each.moved else each.spec, each)
    return list(kept.values())
