"""Runs inside the environment (Python 3.6 or later): probe_imports.py MODULE...

Prints a line of JSON for each module, with the error that importing it gave.
"""

import json
import os
import sys
from importlib import import_module

MARK = "envsmith-import "


def main() -> None:
    del sys.path[0]  # This file's own folder.
    modules, sys.argv = sys.argv[1:], sys.argv[:1]
    for module in modules:
        error = ""
        try:
            import_module(module)
        except BaseException as failure:
            error = f"{type(failure).__name__}: {failure}"
        print("\n" + MARK + json.dumps([module, error]), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
