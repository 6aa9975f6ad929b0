"""Imports each file of contrib, and prints as JSON the error of each, or null."""

import importlib
import json
from pathlib import Path

import tensorflow.contrib as contrib

root = Path(importlib.import_module(f"{contrib.__name__}.util").__file__).parents[1]
errors = {}
for path in sorted(root.rglob("*.py")):
    parts = path.relative_to(root).with_suffix("").parts
    name = ".".join(("tensorflow", "contrib", *parts)).replace(".__init__", "")
    try:
        importlib.import_module(name)
        errors[name] = None
    except Exception as error:
        errors[name] = repr(error)
print(json.dumps(errors))
