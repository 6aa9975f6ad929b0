"""Starting a recipe, or a team's repository with its first recipe."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.matrix.frameworks import framework_named
from envsmith.model import Note, Request, Target
from envsmith.recipe import team_layout
from envsmith.recipe.catalog import recipe_files, recipes_folder
from envsmith.recipe.recipe import FOLDER, SUFFIXES
from envsmith.recipe.writer import target_name, write_recipe
from envsmith.system import safety
from envsmith.system.resources import shipped
from envsmith.system.shell import command_line
from envsmith.workflows.resolving import resolve_request


@dataclass(frozen=True, kw_only=True)
class Draft:
    request: Request
    machine: Target | None
    name: str | None
    target_name: str | None
    force: bool


@dataclass(frozen=True, kw_only=True)
class Started:
    written: list[Path]
    kept: list[Path]
    notes: tuple[Note, ...]
    next_step: str


def start_recipe(draft: Draft, place: str | None = None, file: Path | None = None) -> Started:
    """`place` is a name or a file. A name goes into the recipes/ folder around here, if there is one."""
    request, machine, name = draft.request, draft.machine, draft.name
    if place and file is None and (place.lower().endswith(SUFFIXES) or re.search(r"[/\\]", place)):
        file, place = Path(place), None
    folder = file if file and file.is_dir() else None
    file = None if folder else file
    name = safety.check_name(name or place or (file.stem if file else _default_name(request)), "recipe")
    file = file or (folder or _default_folder()) / f"{name}.yml"
    targets = {draft.target_name or target_name(machine): machine} if machine else {}
    notes = (*(machine.warnings if machine else ()), *(request.leeway.notes if request.leeway else ()))
    if request.leeway and request.leeway.python and not request.python:
        # The solver may change a project's Python but not a recipe's, so write down the one that works.
        stack = resolve_request(request, Target(), alternatives=False).stack
        request = replace(request, python=stack.python if stack else None)
    write_recipe(file, replace(request, name=name), targets, force=draft.force)
    next_step = command_line(["envsmith", "lock" if targets else "create", "--recipe", file])
    return Started(written=[file], kept=[], notes=notes, next_step=next_step)


def start_repository(draft: Draft, folder: Path) -> Started:
    """Files that exist are kept. Without a target, the first recipe is for the CPU, so that it locks."""
    written: list[Path] = []
    notes: tuple[Note, ...] = ()
    asked = bool(draft.name or draft.machine or draft.request != Request())
    if asked or not ((folder / FOLDER).is_dir() and recipe_files(folder)):
        name = safety.check_name(
            draft.name or (_default_name(draft.request) if asked else "example"), "recipe"
        )
        file = folder / FOLDER / f"{name}.yml"
        first = start_recipe(replace(draft, name=name, machine=draft.machine or Target()), file=file)
        written, notes = first.written, first.notes
    more, kept = team_layout.lay_out(folder)
    next_step = f"in {folder}, edit {FOLDER}/, run `envsmith lock --all`, and commit it all with git."
    if not team_layout.own_github_origin():
        next_step += " On GitHub, set the repository variable ENVSMITH_REPOSITORY (see the workflow)."
    return Started(written=written + more, kept=kept, notes=notes, next_step=next_step)


def _default_name(request: Request) -> str:
    framework = framework_named(request.framework)
    version = re.fullmatch(r"\d+(\.\d+)*", request.release)
    return request.name or (f"{framework.short_name}{version[0]}" if version else framework.name)


def _default_folder() -> Path:
    found = recipes_folder(Path.cwd())
    return Path(os.path.relpath(found)) if found and found != shipped("recipes") else Path()
