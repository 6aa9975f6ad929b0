"""Telling what kind of file a project's file is, and reading it."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.imports import import_facts
from envsmith.projects.files import conda_files, python_projects
from envsmith.projects.files.commands import read_script
from envsmith.projects.files.dockerfiles import is_dockerfile, read_dockerfile
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.pip_files import PipReader
from envsmith.projects.files.readmes import read_readme
from envsmith.released import FRAMEWORKS
from envsmith.system.files import MAX_TEXT_BYTES, read_text

WHAT_IS_READ = (
    "envsmith reads a folder, environment.yml, requirements.txt, conda list, Pipfile, pyproject.toml and "
    "their locks, setup.py, setup.cfg, a Dockerfile, a README, a script or a notebook"
)
DOCKERFILE = r"(.*[._-])?(docker|container)file([._-].*)?"
README = r"(readme|install(ation)?)([._-]\w+)?\.(md|markdown|rst|txt)|readme"
LOCK = r"(poetry|uv|pdm|pipfile)\.lock|pylock(\..+)?\.toml"
_LARGEST_LOCK = 8 << 20
_TOML_TABLE = re.compile(r"(?m)^\[(packages|project|dependency-groups|tool\.poetry.*|\[packages?\])\]")
_SURELY_FOR_PIP = re.compile(r".*(req|constraint|freeze|pip|dep|package).*")
_COMMAND = re.compile(
    r"(?m)^[ \t]*+(?:#!.*sh\b|(?:sudo |python3? -m )?(?:pip3?|conda|mamba) (?:install|create) )"
)
Reader = Callable[[str, Listing], None]


def new_listing(path: Path, preferred: Collection[str]) -> Listing:
    """Where a project offers several frameworks, those that are `preferred` come first."""
    order = sorted(FRAMEWORKS, key=lambda name: name not in preferred)
    return Listing(path=path, frameworks=tuple(map(framework_named, order)))


def read_listing(path: Path, preferred: Collection[str] = ()) -> Listing:
    name, listing = path.name.lower(), new_listing(path, preferred)
    text = read_text(path, _LARGEST_LOCK if re.fullmatch(LOCK, name) else MAX_TEXT_BYTES)
    _reader_for(name, text)(text, listing)
    return listing


def _reader_for(name: str, text: str) -> Reader:
    if name.endswith(".py"):
        return python_projects.read_setup_py
    if re.fullmatch(DOCKERFILE, name) or is_dockerfile(text):
        return read_dockerfile
    if re.fullmatch(README, name) or name.endswith((".md", ".markdown", ".rst")):
        return read_readme
    if name.endswith(".cfg") or re.search(r"(?m)^\[options\]", text):
        return python_projects.read_setup_cfg
    if (
        name.endswith(".toml")
        or name.startswith("pipfile")
        or re.fullmatch(LOCK, name)
        or _TOML_TABLE.search(text)
    ):
        return python_projects.read_toml
    if re.search(r"(?m)^(metadata|environments):", text) and re.search(r"(?m)^packages?:", text):
        return _refuse_conda_lock
    if conda_files.is_environment_file(text):
        return conda_files.read_environment_file
    if name.endswith((".yml", ".yaml")):
        return _refuse_yaml
    if name.endswith((".sh", ".bash", ".bat", ".ps1", ".def")) or (
        _COMMAND.search(text) and "req" not in name
    ):
        return read_script
    if conda_files.is_conda_list(text):
        return conda_files.read_conda_list
    return _read_pip_file


def _refuse_conda_lock(_: str, listing: Listing) -> None:
    hint = "give the project's environment.yml; `envsmith create --lock` builds a lock that envsmith wrote"
    raise InputError(f"{listing.path} is a lock of conda packages", hint=hint)


def _refuse_yaml(_: str, listing: Listing) -> None:
    raise InputError(f"{listing.path} has no `dependencies:`", hint="if it is a recipe, give it to --recipe")


def _read_pip_file(text: str, listing: Listing) -> None:
    """Any list of words would pass for requirements, so a file of another name must show that it is one."""
    path, reader = listing.path, PipReader(listing)
    is_sure = _SURELY_FOR_PIP.fullmatch(
        f"{path.parent.name}/{path.name}".lower() if path.parent.name == "requirements" else path.name.lower()
    )
    is_sure = is_sure or re.search(r"(?m)^-[rc] ", text)
    refusal = InputError(f"{path} is not in a format that envsmith can read packages from", hint=WHAT_IS_READ)
    if (
        path.suffix.lower() in (".json", ".csv", ".lock", ".ini", ".html", ".xml")
        and "req" not in path.name.lower()
    ):
        raise refusal
    try:
        reader.read_text(text, path)
    except InputError:
        if is_sure or _has_known_packages(listing):
            raise
        raise refusal from None
    reader.finish()
    if listing.entries and not (is_sure or _has_known_packages(listing)):
        raise refusal


def _has_known_packages(listing: Listing) -> bool:
    known = {package for packages in import_facts().packages.values() for package in packages}
    known |= {name for framework in listing.frameworks for name in framework.needed_by}
    is_telling = (each.key in known or re.search(r"[=<>]=|://", each.spec) for each in listing.entries)
    return bool(listing.of(*listing.frameworks)) or any(is_telling)
