"""Calls a hook of a project's build backend, in the environment's own Python (3.6 or later).

Usage: backend.py ORDER.json, in the project's folder. The answer goes to the file that the order names.
"""

import json
import os
import sys
from importlib import import_module
from typing import Any


def _pretend(answers: "dict[str, Any]") -> None:
    """Many a setup.py leaves out its CUDA code where it sees no GPU."""
    for name, answer in answers.items():
        module, _, function = name.rpartition(".")
        value = tuple(answer) if isinstance(answer, list) else answer
        setattr(import_module(module), function, lambda *_, value=value, **__: value)


def main() -> None:
    os.dup2(1, 2)  # The log then has both streams in their order.
    with open(sys.argv[1], encoding="utf-8") as file:
        order = json.load(file)
    sys.path[:1] = [os.path.abspath(each) for each in order["path"]]
    module, _, inner = order["backend"].partition(":")
    backend = import_module(module)
    for name in filter(None, inner.split(".")):
        backend = getattr(backend, name)
    _pretend(order["pretend"])
    optional = order["hook"].startswith("get_requires") and not hasattr(backend, order["hook"])
    answer = [] if optional else getattr(backend, order["hook"])(*order["arguments"])
    with open(order["answer"], "w", encoding="utf-8") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main()
