"""Finding a project's dependency file, and reading it whatever it is called."""

import re
from collections.abc import Collection
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.projects.files import conda_files, python_projects
from envsmith.projects.files.listing import Listing
from envsmith.projects.files.pip_files import PipReader
from envsmith.released import FRAMEWORKS
from envsmith.system.files import read_text

# The names of dependency files, the likeliest first.
_NAMES = (
    r"environment.*\.ya?ml",
    r"requirements\.txt",
    r".*requirements.*\.(txt|in)",
    r"pipfile",
    r"pyproject\.toml",
    r"setup\.cfg",
    r"setup\.py",
    r".*\.ya?ml",
    r".*\.txt",
)
_STANDARD_NAMES, _USUAL_NAMES = 2, len(_NAMES) - 2
"""How many of those, from the top, are surely such files, and how many are usually."""
_SKIPPED_FOLDERS = re.compile(
    r"\..*|locks|node_modules|site-packages|v?env|docs?|third[-_]party|.*\.egg-info"
)
_TOML_TABLE = re.compile(r"(?m)^\[(packages|project|tool\.poetry.*)\]")
_DEEPEST = 2
_MOST_TRIED = 200


def read_listing(path: Path, preferred: Collection[str] = ()) -> Listing:
    """Where the file offers several frameworks, those that are `preferred` come first."""
    frameworks = tuple(map(framework_named, sorted(FRAMEWORKS, key=lambda name: name not in preferred)))
    text, listing = read_text(path), Listing(path=path, frameworks=frameworks)
    name = path.name.lower()
    if name.endswith(".py"):
        python_projects.read_setup_py(text, listing)
    elif name.endswith(".cfg") or re.search(r"(?m)^\[options\]", text):
        python_projects.read_setup_cfg(text, listing)
    elif name.endswith(".toml") or name.startswith("pipfile") or _TOML_TABLE.search(text):
        python_projects.read_toml(text, listing)
    elif conda_files.is_environment_file(text):
        conda_files.read_environment_file(text, listing)
    elif name.endswith((".yml", ".yaml")):
        raise InputError(f"{path} has no `dependencies:`", hint="if it is a recipe, give it to --recipe")
    elif conda_files.is_conda_list(text):
        conda_files.read_conda_list(text, listing)
    else:
        reader = PipReader(listing)
        reader.read_text(text, path)
        reader.finish()
    if not (listing.entries or listing.python):
        raise InputError(
            f"{path} lists no packages that can be read without running it", hint="name another file"
        )
    return listing


def find_listing(folder: Path, preferred: Collection[str] = ()) -> tuple[Listing, list[Path]]:
    """The file that says most about a framework, and the others that name one too."""
    found: list[tuple[tuple[object, ...], Listing]] = []
    first_error = None
    for depth, rank, path in _candidates(folder)[:_MOST_TRIED]:
        try:
            listing = read_listing(path, preferred)
        except InputError as error:
            # A project's own file that is broken must not be passed over in silence.
            if depth == 0 and rank < _STANDARD_NAMES:
                raise
            first_error = first_error or (error if rank < _USUAL_NAMES else None)
            continue
        if (named := listing.of(*listing.frameworks)) or rank < _USUAL_NAMES:
            pinned = any(each.versions for each in named)
            for_gpu = "gpu" in path.name.lower() or any(each.key.endswith("-gpu") for each in named)
            asked_for = listing.of(*map(framework_named, preferred))
            found.append(((not asked_for, not named, not pinned, depth, not for_gpu, rank), listing))
    if not found:
        hint = (
            "name it; envsmith reads environment.yml, requirements.txt, conda list, Pipfile, "
            "pyproject.toml and setup.cfg"
        )
        raise first_error or InputError(f"{folder} has no dependency file", hint=hint)
    best, *others = (listing for _, listing in sorted(found, key=lambda each: each[0]))
    return best, [listing.path for listing in others if listing.of(*listing.frameworks)]


def _candidates(folder: Path) -> list[tuple[int, int, Path]]:
    found, level = [], [folder]
    for depth in range(_DEEPEST + 1):
        entries = sorted(entry for each in level for entry in _entries(each))
        for path in entries:
            rank = next((i for i, name in enumerate(_NAMES) if re.fullmatch(name, path.name.lower())), None)
            if rank is not None and path.is_file():
                found.append((depth, rank, path))
        level = [
            e for e in entries if e.is_dir() and not e.is_symlink() and not _SKIPPED_FOLDERS.fullmatch(e.name)
        ]
    return sorted(found, key=lambda each: (each[1] >= _USUAL_NAMES, *each))


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []
