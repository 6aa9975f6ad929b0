"""What is installed beyond what a project's files list: the project itself, and what its code imports."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from envsmith.matrix.api_names import libraries
from envsmith.matrix.frameworks import Framework, framework_named
from envsmith.matrix.imports import import_facts
from envsmith.model import Note, Use
from envsmith.projects.code.reading import Reading
from envsmith.projects.files.listing import Listed
from envsmith.projects.project import Project
from envsmith.released import FRAMEWORKS
from envsmith.resolver.code_fit import some
from envsmith.system.requirements import parse_pip
from envsmith.system.secrets import redact

_MOST_LISTED = 20


def own_package(project: Project, kept: list[Listed], *, wanted: bool) -> tuple[list[Listed], list[Note]]:
    """`kept`, with the project's own package as editable, or without it."""
    folder = project.folder.absolute()
    paths = {
        each: parse_pip(each.spec).path for each in kept if each.registry == "pypi" and not each.versions
    }
    own = [each for each, path in paths.items() if path and path.resolve() == folder.resolve()]
    if not wanted:
        return [each for each in kept if each not in own], []
    packaging = [each for each in project.files if each.is_package and each.path.parent == project.folder]
    if own or not (project.is_whole and packaging):
        return kept, []
    # A freeze lists the project too, as a release or as a commit of its own repository.
    names = {canonicalize_name(each.name) for each in packaging if each.name}
    entry = Listed(registry="pypi", name="", spec=f"-e {os.path.normpath(folder)}", optional=True)
    message = "The project itself is installed too, in editable mode. Pass --no-install-project to skip it."
    return [*(each for each in kept if each.key not in names), entry], [
        Note(code="project-installed", message=message)
    ]


def packages_for_imports(project: Project) -> tuple[list[Listed], list[Note]]:
    """Only the curated table tells a module's package. The package of the same name may be a stranger's."""
    listing, facts = project.listing, import_facts()
    listed = {name for each in listing.entries for name in (each.key, each.package)}
    spare = {
        each.package: each for group in listing.groups.values() for each in group.entries if not each.marker
    }
    absent = [
        f for f in map(framework_named, FRAMEWORKS) if f not in project.frameworks and not listing.of(f)
    ]
    added: dict[str, tuple[Listed, Use]] = {}
    of_frameworks = {name for each in libraries().values() for name in (each.module, *each.folders)}
    unknown = []
    for use in project.reading.code.imports:
        packages, key = facts.packages.get(use.name, ()), canonicalize_name(use.name)
        if other := _framework_behind(use.name, packages, absent):
            unknown.append(f"{use.place} imports {use.name}; {other.option} adds {other.title}")
        elif listed.intersection(packages or [key]) or (use.name in of_frameworks and not packages):
            continue
        elif entry := next((spare[name] for name in (*packages, key) if name in spare), None):
            added.setdefault(entry.package, (replace(entry, optional=True), use))
        elif packages:
            added.setdefault(
                packages[0], (Listed(registry="pypi", name=packages[0], spec=packages[0], optional=True), use)
            )
        elif not any(
            key in (name.removeprefix("py").removeprefix("thon-"), name.removesuffix("-python"))
            for name in listed
        ):
            advice = _repository_of(key, project) or facts.advice.get(use.name)
            unknown.append(f"{use.place} imports {use.name}" + f"; {advice}" * bool(advice))
    notes = []
    if added:
        names = ", ".join(added)
        message = f"These packages were added, because the code imports them and no file lists them: {names}."
        evidence = tuple(f"{use.place} imports {use.name}" for _, use in added.values())
        notes.append(Note(code="package-added", message=message, evidence=evidence))
    if unknown:
        message = (
            "envsmith does not know which packages provide these imports, so it added none. If an import "
            "fails, add its package with --pip."
        )
        notes.append(Note(code="import-unknown", message=message, evidence=tuple(unknown[:_MOST_LISTED])))
    return [entry for entry, _ in added.values()], notes


def _repository_of(key: str, project: Project) -> str | None:
    """A README's addresses are never installed unasked, but one may be just what an import needs."""
    for listing in project.files:
        for spec in listing.ignored:
            found = re.fullmatch(r"git\+\S+/([\w.-]+?)(\.git)?/?([@#]\S*)?", spec)
            if found and canonicalize_name(found[1]) == key:
                return redact(f"{listing.path.name} installs it, as --pip {shlex.quote(spec)} would")
    return None


def _framework_behind(module: str, packages: tuple[str, ...], among: list[Framework]) -> Framework | None:
    """One script's import is no reason to install a second framework."""
    return next((f for f in among if module == f.module or set(packages) & set(f.needed_by)), None)


def code_notes(reading: Reading) -> Iterator[Note]:
    code = reading.code
    if files := code.python2_files:
        message = (
            "These files are Python 2, which no stack here runs. In a Python up to 3.12, "
            "`python -m lib2to3 --write FILE` converts one, and keeps a backup."
        )
        more = [f"and {len(files) - _MOST_LISTED} more"] * (len(files) > _MOST_LISTED)
        yield Note(code="python2-code", message=message, evidence=(*files[:_MOST_LISTED], *more))
    if code.cuda_files:
        message = f"The project has CUDA source ({some(code.cuda_files)}), which needs a compiler."
        yield Note(code="cuda-source", message=message)
    if reading.unread:
        message = (
            f"These files were not read, as they exceed a size limit or are not text: {some(reading.unread)}."
        )
        yield Note(code="file-unread", message=message)
