"""Asking which folder a name stands for."""

import sys
from pathlib import Path

import typer

from envsmith.cli import output


def choose(name: str, folders: list[Path]) -> Path | None:
    """None without a terminal, or for an answer that is not on the list."""
    if not sys.stdin.isatty():
        return None
    numbered = {str(number): folder for number, folder in enumerate(folders, 1)}
    output.message("\n  ".join([f'"{name}" could mean:', *(f"{n}. {each}" for n, each in numbered.items())]))
    return numbered.get(typer.prompt("Which one", err=True).strip())
