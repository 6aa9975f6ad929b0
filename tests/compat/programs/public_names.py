"""Writes the public names of TensorFlow and of contrib, with the parameters of each function, as JSON.

`public_names.py OUT` walks the API. `public_names.py OUT NAMES` looks up the names of an earlier walk.
"""

import contextlib
import inspect
import json
import re
import sys
from pathlib import Path
from types import ModuleType

import tensorflow as tf
from tensorflow.python.util import tf_decorator

# Private names, names that lead back to the top for ever, and a part of each generated wrapper.
SKIPPED = re.compile(r"(^|\.)_|compat\.v\d\.compat\.v\d|_eager_fallback$")


def parameters(value):
    """Their names, and ** if it takes others too."""
    if not callable(value):
        return None
    with contextlib.suppress(TypeError, ValueError):
        target = value.__init__ if inspect.isclass(value) else value
        return [
            "**" if each.kind == each.VAR_KEYWORD else each.name
            for each in inspect.signature(tf_decorator.unwrap(target)[1]).parameters.values()
            if each.kind != each.VAR_POSITIONAL and each.name not in ("self", "cls")
        ]
    return None


def is_api(path, module):
    """Many of contrib's modules also show the modules that they import."""
    if path.startswith("contrib."):
        package = "tensorflow.contrib." + path.split(".")[1]
        # 1.15 names a module after whichever of its two folders it was first imported from.
        name = module.__name__.replace("tensorflow_core", "tensorflow")
        return name.startswith(package) and path.count(".") < 4
    lent = path in ("contrib", "flags") or path.endswith(("keras", "estimator", "summary"))
    return lent or "api" in module.__name__


def walk(path, module):
    getattr(module, "load_me", None)  # A lazy module lists nothing until it is used.
    for name in dir(module):
        value, inner = getattr(module, name, None), f"{path}.{name}".lstrip(".")
        if SKIPPED.search(inner) or type(value).__name__ == "_Feature":
            continue
        yield inner, parameters(value)
        if isinstance(value, ModuleType) and is_api(inner, value):
            yield from walk(inner, value)
        elif inspect.isclass(value) and value.__module__.startswith("tensorflow") and "compat.v" not in inner:
            for member in dir(value):
                if not member.startswith("_"):
                    yield f"{inner}.{member}", parameters(getattr(value, member, None))


def look_up(paths):
    for path in paths:
        value = tf
        with contextlib.suppress(AttributeError):
            for name in path.split("."):
                value = getattr(value, name)
            yield path, parameters(value)


found = look_up(json.loads(Path(sys.argv[2]).read_text())) if sys.argv[2:] else walk("", tf)
Path(sys.argv[1]).write_text(json.dumps(dict(found)))
