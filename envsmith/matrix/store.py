"""The files of measurements: one JSON object a line, sorted, so that a scan's diff can be read."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from envsmith.errors import InputError
from envsmith.model import Json
from envsmith.system.resources import shipped
from envsmith.system.settings import data_dir
from envsmith.system.versions import numbers

Table = str
"""libraries, toolkits, or the name that a framework gives to the measurements of its builds."""


def shipped_folder() -> Path:
    return shipped("matrices") / "measured"


def own_folder() -> Path:
    """The user's own scans. A row there replaces the shipped row of the same file."""
    return data_dir() / "measured"


def folders() -> list[Path]:
    return [shipped_folder(), own_folder()]


def read_rows(folders: Iterable[Path], table: Table) -> dict[str, Json]:
    """Each row under its key. A later folder's row wins."""
    rows = {}
    for folder in folders:
        path = file_of(folder, table)
        lines = path.read_bytes().splitlines() if path.is_file() else []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    row = json.loads(line)
                    rows[key_of(row)] = row
            except (ValueError, KeyError, TypeError, AttributeError):
                hint = "delete that line; `envsmith matrix scan` measures it again"
                raise InputError(f"{path}:{number}: this is not a row of the matrix", hint=hint) from None
    return rows


def key_of(row: Json) -> str:
    return f"{row.get('platform', '')} {row.get('file') or row['cuda']}"


def add_row(folder: Path, table: Table, row: Json) -> None:
    from envsmith.system.file_locks import exclusive
    from envsmith.system.files import write_text

    with exclusive(folder / ".lock"):
        rows = read_rows([folder], table) | {key_of(row): _without_blanks(row)}
        lines = (json.dumps(each) + "\n" for each in sorted(rows.values(), key=_place))
        write_text(file_of(folder, table), "".join(lines))


def file_of(folder: Path, table: Table) -> Path:
    """In matrices/, a framework's measurements lie with the rest of its data."""
    name = f"{table}.jsonl"
    beside = folder.parent.glob(f"frameworks/*/{name}") if folder.resolve() == shipped_folder() else iter(())
    return next(beside, folder / name)


def _place(row: Json) -> tuple[object, ...]:
    return row.get("platform"), row.get("name"), numbers(row.get("version") or row["cuda"]), key_of(row)


def _without_blanks(value: Any, *, keep: bool = False) -> Any:
    if isinstance(value, list):
        return [_without_blanks(each) for each in value]
    if isinstance(value, dict):
        # A library without kernels is still a library that the package has.
        return {
            key: _without_blanks(each, keep=key == "libraries") for key, each in value.items() if each or keep
        }
    return value
