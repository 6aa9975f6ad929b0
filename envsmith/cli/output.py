"""Results go to stdout, and all else, questions too, to stderr. Text is never read as markup."""

import io
import json
import os
import shutil
import sys
import textwrap
from pathlib import Path
from typing import TextIO

import typer

from envsmith.errors import EnvsmithError
from envsmith.model import Json
from envsmith.system.secrets import redact, redact_all

_WIDEST = 100


def prepare_streams() -> None:
    """Neither a stream that is closed nor a console that is not UTF-8 may end the program."""
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def discard(stream: TextIO) -> None:
    """For a pipe whose reader has gone. Python would otherwise complain when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def result(text: str = "") -> None:
    typer.echo(redact(text))


def result_json(data: Json) -> None:
    typer.echo(json.dumps(redact_all(data), indent=2))


def result_as(as_json: bool, data: Json, text: str) -> None:
    result_json(data) if as_json else result(text)


def message(text: str = "") -> None:
    try:
        # Looked up on each call: progress bars replace sys.stderr to print above themselves.
        print(redact(text), file=sys.stderr, flush=True)
    except BrokenPipeError:
        discard(sys.stderr)  # The work goes on even if nobody reads its progress.


def wrap(text: str, indent: str = "", hanging: str | None = None) -> str:
    """Prose, folded to the terminal. Never use it on commands, which must stay on one line."""
    return textwrap.fill(
        text,
        min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST),
        initial_indent=indent,
        subsequent_indent=" " * len(indent) if hanging is None else hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(rows: list[list[str]], gap: int = 2) -> str:
    """Aligned columns, with no borders to get in the way of grep."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join((" " * gap).join(map(str.ljust, row, widths)).rstrip() for row in rows)


def error(failure: EnvsmithError, *, as_json: bool) -> None:
    message(f"error: {failure.message}")
    if failure.hint:
        message(f"hint: {failure.hint}")
    if as_json:
        described = {"code": failure.code, "message": failure.message, "hint": failure.hint}
        result_json({"error": described})


def examples(*commands: str) -> str:
    """An epilog for --help. The backspace keeps Click from folding the lines."""
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


def choose(name: str, folders: list[Path]) -> Path | None:
    """Asks which folder a name stands for. None without a terminal, or for an answer not on the list."""
    if not sys.stdin.isatty():
        return None
    numbered = {str(number): folder for number, folder in enumerate(folders, 1)}
    message("\n  ".join([f'"{name}" could mean:', *(f"{n}. {each}" for n, each in numbered.items())]))
    return numbered.get(typer.prompt("Which one", err=True).strip())
