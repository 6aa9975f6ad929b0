"""The code cells of a Jupyter notebook."""

import json
import re

from envsmith.errors import InputError

_NOT_PYTHON = re.compile(r"\s*%%(?!time|capture|prun)")
_MAGIC = re.compile(r"(?m)^([ \t]*)(?:\w+ *= *)?[!%].*")


def code_cells(text: str) -> list[tuple[int, str]]:
    """Each with its number among all cells. IPython's own commands give way to `pass`."""
    try:
        notebook = json.loads(text)
        if notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python").lower() != "python":
            return []
        # Format 3 has worksheets, and calls a cell's text its input.
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        sources = [
            (number, "".join(cell.get("source") or cell.get("input") or ""))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("this is not a notebook", hint="open it in Jupyter, and save it again") from None
    return [(number, _MAGIC.sub(r"\1pass", code)) for number, code in sources if not _NOT_PYTHON.match(code)]
