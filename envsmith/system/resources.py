"""Where the data that ships with envsmith lies."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(folder: Literal["matrices", "recipes"]) -> Path:
    """The folder inside an installed wheel, or beside the package in a checkout."""
    installed = _PACKAGE / folder
    return installed if installed.is_dir() else _PACKAGE.parent / folder


def filled(beside: str, template: str, values: Mapping[str, str]) -> str:
    """A file of the templates/ folder beside a module, with quoted values for its @WORDS@.

    All are replaced in one pass, so that a value that holds such a word stays as it is.
    """
    text = Path(beside).with_name("templates").joinpath(template).read_text(encoding="utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda word: values[word[1]], text)
