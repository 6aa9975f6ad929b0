"""The places outside an environment that a change to it belongs in: its lock folder and its recipe."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from envsmith.building.environment import OWN_FOLDER, Environment
from envsmith.building.journal import Rewrite, content_of
from envsmith.building.kernelspec import IPYKERNEL
from envsmith.building.origin import Origin, read_origin
from envsmith.building.places import is_writable
from envsmith.errors import InputError
from envsmith.locks.folder import check_writable, lock_files, read_lock_and_edits
from envsmith.locks.inputs import changed_inputs, describe_inputs
from envsmith.locks.lock import Lock
from envsmith.locks.request import request_of
from envsmith.model import Request
from envsmith.recipe.catalog import find_recipe
from envsmith.recipe.editing import NotEditable, edited_recipe
from envsmith.recipe.recipe import Recipe, read_recipe
from envsmith.system.files import from_here
from envsmith.system.prose import listed
from envsmith.system.settings import Settings
from envsmith.system.shell import command_line


@dataclass(kw_only=True)
class Elsewhere:
    """What is written outside the environment."""

    files: dict[Path, Rewrite] = field(default_factory=dict)
    lock_folder: Path | None = None
    recipe: Path | None = None
    remarks: list[str] = field(default_factory=list)


class Homes:
    def __init__(self, environment: Environment, given_folder: Path | None, settings: Settings) -> None:
        self._environment, self._given = environment, given_folder and given_folder.absolute()
        noted = read_origin(environment.prefix)
        self._recipe = self._find_recipe(noted, settings)
        self.origin = noted or self._guess_origin()
        lock, recipe = environment.lock, self._recipe
        # `create --kernel` adds this to the environment, and not to the recipe.
        is_extra = recipe and IPYKERNEL in lock.inputs.get("pip", ()) and IPYKERNEL not in recipe.request.pip
        self._extra = (IPYKERNEL,) if is_extra else ()
        asked = recipe and replace(recipe.request, pip=(*recipe.request.pip, *self._extra))
        self._follows_recipe = bool(
            asked and not changed_inputs(lock.inputs, describe_inputs(asked, lock.target))
        )
        self.request = asked if asked and self._follows_recipe else request_of(lock, self.origin.folder)
        if self._given:
            check_writable(self._given)

    def after(self, request: Request, lock: Lock) -> Elsewhere:
        found, folder = Elsewhere(), self.origin.lock_folder
        changes = changed_inputs(self._environment.lock.inputs, lock.inputs)
        in_step = self._follows_recipe
        if changes and self._environment.recipe:
            in_step = self._update_recipe(request, lock, changes, found)
        if folder and self._recipe and not in_step and folder.is_relative_to(self._recipe.locks_folder):
            folder = None
        elif (
            folder
            and not self._given
            and not (holds_lock_of(self._environment, folder) and is_writable(folder))
        ):
            found.remarks.append(
                f"{from_here(folder)} was left as it is, since it no longer holds this environment's lock "
                "or cannot be written. `-o DIR` writes the lock to a folder of your choice."
            )
            folder = None
        folder = self._given or folder
        if folder and folder.resolve() != (self._environment.prefix / OWN_FOLDER).resolve():
            found.lock_folder = folder
            found.files |= {
                path: Rewrite(content_of(path), data) for path, data in lock_files(lock, folder).items()
            }
        if self._recipe and found.recipe:
            has_its_lock = folder and folder.is_relative_to(self._recipe.locks_folder)
            if len(self._recipe.targets) > bool(has_its_lock):
                command = command_line(["envsmith", "lock", "--recipe", from_here(found.recipe)])
                found.remarks.append(f"To bring all of the recipe's locks up to date, run `{command}`.")
        return found

    def _update_recipe(self, request: Request, lock: Lock, changes: list[str], found: Elsewhere) -> bool:
        recipe, name = self._recipe, self._environment.recipe
        if recipe and self._follows_recipe and os.access(recipe.path, os.W_OK):
            with suppress(NotEditable):
                request = replace(request, pip=tuple(each for each in request.pip if each not in self._extra))
                before, (after, edited) = content_of(recipe.path), edited_recipe(recipe, request)
                if not changed_inputs(
                    *(describe_inputs(each, lock.target) for each in (request, edited.request))
                ):
                    if before != after:
                        found.files[recipe.path.resolve()], found.recipe = Rewrite(before, after), recipe.path
                    return True
        if recipe:
            why = "cannot be edited safely" if self._follows_recipe else "asks for something else already"
            where = f"{from_here(recipe.path)}, which was left as it is because it {why}"
        elif repository := str(name).rpartition("/")[0]:
            where = f"the recipe {name}, in the git repository behind {repository}"
        else:
            where = f"a recipe of your own, since {name} comes with envsmith or was not found"
        found.remarks.append(f"For others to get this change ({listed(changes)}), make it in {where}.")
        return False

    def _find_recipe(self, noted: Origin | None, settings: Settings) -> Recipe | None:
        name = self._environment.recipe
        with suppress(InputError):
            if noted and noted.recipe:
                return read_recipe(noted.recipe)
            if name and not noted and not (recipe := find_recipe(name, settings)).read_only:
                return recipe
        return None

    def _guess_origin(self) -> Origin:
        """An environment of release 0.1.0 is matched with what is around the current folder."""
        recipe, default = self._recipe, Path("locks", self._environment.lock.name).absolute()
        folders = sorted(recipe.locks_folder.glob("*")) if recipe else [default]
        origin = Origin(
            lock_folder=next((each for each in folders if holds_lock_of(self._environment, each)), None)
        )
        return replace(origin, recipe=recipe.path) if recipe and origin.lock_folder else origin


def holds_lock_of(environment: Environment, folder: Path) -> bool:
    with suppress(InputError):
        (found, edits), own = read_lock_and_edits(folder), environment.lock
        return not edits and found.same_environment(own) and not changed_inputs(found.inputs, own.inputs)
    return False
