"""Prints the names in the bridge's tables, as module:name. Given such names, prints those that exist."""

import importlib
import sys

if sys.argv[1:]:
    for place in sys.argv[1:]:
        module, _, name = place.partition(":")
        if hasattr(importlib.import_module(module), name or "__name__"):
            print(place)
else:
    from envsmith_tf1 import names, tables

    # The API's names are in public_names.py's walk, and these two packages had left contrib by 1.15.
    left_out = ("tensorflow._api.", "tensorflow.contrib.lite", "tensorflow.contrib.nccl")
    found = [*tables.OLD_MODULES, *tables.MOVED_MODULES]
    for module in (*tables.MOVED_NAMES, *tables.OLD_DEFINITIONS):
        old = {new: old for old, new in tables.MOVED_MODULES.items()}.get(module, module)
        found += [f"{old}:{name}" for name in (*names.moved(module), *names.dropped(module))]
    print(*(place for place in found if not place.startswith(left_out)))
