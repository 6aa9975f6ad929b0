"""An environment that envsmith built, and the record inside it that says so."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from envsmith.building.layout import Layout
from envsmith.errors import InputError
from envsmith.model import Json
from envsmith.system.files import read_text, write_text

if TYPE_CHECKING:
    from envsmith.locks.lock import Lock

OWN_FOLDER = ".envsmith"
"""Holds the record and a copy of the lock."""
FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Environment:
    prefix: Path
    name: str
    description: str
    created: str
    owned: tuple[str, ...]
    """The entries at the top of the prefix that envsmith made. They may hold files of the user's too."""
    recipe: str | None = None
    commit: str | None = None
    """Of the team repository that the recipe came from."""

    @cached_property
    def lock(self) -> "Lock":
        from envsmith.locks.folder import read_lock

        return read_lock(self.prefix / OWN_FOLDER)

    @property
    def layout(self) -> Layout:
        return Layout(self.prefix, self.lock.target.platform, self.lock.stack.python)

    @property
    def python(self) -> Path:
        return self.layout.python

    def to_json(self) -> Json:
        shown = {name: getattr(self, name) for name in ("name", "description", "created", "recipe", "commit")}
        return {"prefix": str(self.prefix)} | shown


def record_path(prefix: Path) -> Path:
    return prefix / OWN_FOLDER / "record.json"


def verified_mark(prefix: Path) -> Path:
    """It is there once the environment has passed the checks of a build."""
    return prefix / OWN_FOLDER / "verified"


def read_environment(prefix: Path) -> Environment | None:
    """None if envsmith built nothing there."""
    path = record_path(prefix)
    if not path.is_file():
        return None
    try:
        record = json.loads(read_text(path))
        if record["format"] > FORMAT:
            raise InputError(f"a newer envsmith built {prefix}", hint="upgrade envsmith")
        values = {each.name: record[each.name] for each in fields(Environment) if each.name in record}
        values.update(prefix=prefix, owned=tuple(record["owned"]))
        return Environment(**values)
    except (ValueError, KeyError, TypeError):
        hint = f"envsmith no longer knows which files are its own; delete {prefix} yourself"
        raise InputError(f"{path} is damaged", hint=hint) from None


def write_record(environment: Environment) -> None:
    record = {"format": FORMAT} | environment.to_json() | {"owned": environment.owned}
    del record["prefix"]
    write_text(record_path(environment.prefix), json.dumps(record, indent=2) + "\n")
