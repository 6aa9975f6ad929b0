"""Where recipes are: in a file, in the recipes/ folder around here, in a team's repository, or ready-made."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.errors import InputError
from envsmith.recipe import repositories
from envsmith.recipe.recipe import FOLDER, SUFFIXES, Recipe, read_recipe
from envsmith.recipe.repositories import Repository
from envsmith.system import safety
from envsmith.system.faults import did_you_mean
from envsmith.system.resources import shipped
from envsmith.system.settings import Settings


@dataclass(frozen=True, kw_only=True)
class RecipeFile:
    """A recipe's file, not yet read."""

    path: Path
    repository: Repository | None = None
    ready: bool = False

    @property
    def reference(self) -> str:
        """What to give to --recipe."""
        return f"{self.repository.name}/{self.path.stem}" if self.repository else self.path.stem

    @property
    def origin(self) -> str:
        return "repository" if self.repository else "ready" if self.ready else "local"

    def read(self, as_given: str | None = None) -> Recipe:
        as_given = as_given or self.reference
        if self.repository is None:
            return replace(read_recipe(self.path, as_given=as_given), read_only=self.ready)
        root = self.repository.files
        safety.check_inside(self.path, root, as_given)
        shown = f"{self.repository.name}/{FOLDER}/{self.path.name}"
        recipe = read_recipe(self.path, shown=shown, as_given=as_given, root=root)
        return replace(recipe, read_only=True, repository=self.repository.name, commit=self.repository.commit)


def find_recipe(name_or_file: str, settings: Settings) -> Recipe:
    """A file, a name in the recipes/ folder around here, REPOSITORY/NAME or a ready recipe."""
    path = Path(os.path.expanduser(name_or_file))  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (Path's raises on a name that is too long)
        return _read_file(path, name_or_file, settings)
    owner, slash, name = name_or_file.replace("\\", "/").rpartition("/")
    if not slash:
        places = [_local_files(), _ready_files()]
    elif owner and "/" not in owner and not _is_file_name(owner, name, settings):
        places = [_checked_files(repositories.get_repository(owner, settings), name)]
    else:
        raise InputError(f"there is no file {name_or_file}", hint="check the path", code="unknown-recipe")
    for entries in places:
        if recipe := _named(name, entries, name_or_file):
            return recipe
    raise _unknown(name_or_file, settings)


def recipes_folder(folder: Path) -> Path | None:
    """The nearest recipes/ in `folder` or above it, looking no further up than its git repository."""
    folder = folder.absolute()
    above = [folder, *folder.parents]
    top = next((index for index, place in enumerate(above) if os.path.lexists(place / ".git")), None)
    if top is None:
        # Outside git, a stranger's /tmp/recipes is not this project's.
        candidates = [folder, *(place.parent for place in above if place.name in (FOLDER, "locks"))]
    else:
        candidates = above[: top + 1]
    return next((place / FOLDER for place in candidates if (place / FOLDER).is_dir()), None)


def recipe_files(folder: Path) -> list[Path]:
    """The recipes of the repository around `folder`. Empty if it has none."""
    found = recipes_folder(folder)
    return _files_in(found) if found else []


def recipe_files_of(repository: Repository) -> list[RecipeFile]:
    folder = repository.files / FOLDER
    files = _files_in(folder) if repository.commit and safety.is_inside(folder, repository.files) else []
    return [RecipeFile(path=path, repository=repository) for path in files]


def all_recipe_files(settings: Settings) -> list[RecipeFile]:
    """Every recipe that has a name from here. A local one hides a ready one of the same name."""
    ready = _ready_files()
    local = [found for found in _local_files() if found.path.parent != shipped("recipes")]
    shared = [found for each in repositories.list_repositories(settings) for found in recipe_files_of(each)]
    hidden = {found.reference for found in local}
    return [*local, *shared, *(found for found in ready if found.reference not in hidden)]


def _files_in(folder: Path) -> list[Path]:
    # Names that start with a dot are editors' and macOS's leftovers.
    found = (path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in found if not path.is_dir())


def _local_files() -> list[RecipeFile]:
    return [RecipeFile(path=path) for path in recipe_files(Path.cwd())]


def _ready_files() -> list[RecipeFile]:
    return [RecipeFile(path=path, ready=True) for path in _files_in(shipped("recipes"))]


def _read_file(path: Path, as_given: str, settings: Settings) -> Recipe:
    """A file in a repository's copy gets that repository's limits, even when it is named by its path."""
    for repository in repositories.list_repositories(settings):
        if safety.is_inside(path, repository.files):
            return RecipeFile(path=path, repository=repository).read(as_given)
    return read_recipe(path, as_given=as_given)


def _is_file_name(owner: str, name: str, settings: Settings) -> bool:
    if any(repository.name == owner for repository in repositories.list_repositories(settings)):
        return False
    return name.lower().endswith(SUFFIXES) or owner in (".", "..", "~", FOLDER)


def _checked_files(repository: Repository, name: str) -> list[RecipeFile]:
    if repository.commit is None:
        hint = f"run `envsmith recipe update {repository.name}`"
        raise InputError(f'the copy of the repository "{repository.name}" is missing or damaged', hint=hint)
    for link in (FOLDER, *(f"{FOLDER}/{name}{suffix}" for suffix in ("", *SUFFIXES))):
        if link in repository.dropped:
            raise InputError(
                f"{repository.name}/{link} is a symlink that leads outside the repository",
                hint="commit the recipe itself there",
            )
    return recipe_files_of(repository)


def _named(name: str, entries: list[RecipeFile], as_given: str) -> Recipe | None:
    """By the file's name, or failing that by the name inside it."""
    found = [entry for entry in entries if name in (entry.path.stem, entry.path.name)]
    if not found:
        for entry in entries:
            with suppress(InputError):
                found += [entry] if not entry.ready and entry.read().name == name else []
    if len(found) > 1:
        files = " and ".join(entry.path.name for entry in found)
        raise InputError(f'"{as_given}" could be {files}', hint="rename one, or add the file's ending")
    return found[0].read(as_given) if found else None


def _unknown(given: str, settings: Settings) -> InputError:
    known = [entry.reference for entry in all_recipe_files(settings)]
    known += [path.name for path in _files_in(Path.cwd())]
    elsewhere = [name for name in known if given in (name.rpartition("/")[2], name.rpartition(".")[0])]
    hint = f'did you mean "{elsewhere[0]}"?' if elsewhere else did_you_mean(given, known)
    if not hint:
        update = ", and `envsmith recipe update` fetches new ones" if "/" in given else ""
        hint = f"`envsmith recipe list` shows the recipes{update}"
    return InputError(f'there is no recipe or file "{given}"', hint=hint, code="unknown-recipe")
