"""Where each module under `tensorflow` comes from."""

import importlib
import importlib.util
import os
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Optional, Sequence

from . import contrib, mends, names, root
from .originals import ORIGINALS
from .tables import MOVED_MODULES, OLD_MODULES, OLD_PACKAGES

# The folders of the base's code. Every other `tensorflow.x` is a part of the API.
_CODE = ("_api", "compiler", "contrib", "core", "examples", "lite", "python", "tools")
_API_FOLDER_OF_1 = "tensorflow._api.v1"


def find_spec(name: str, path: Optional[Sequence[str]]) -> Optional[ModuleSpec]:
    top, dot, rest = name.partition(".")
    if top == "tensorflow_core":
        return _alias(name, f"tensorflow{dot}{rest}")
    if f"{name}.".startswith(f"{_API_FOLDER_OF_1}."):
        return _alias(name, name.replace(_API_FOLDER_OF_1, "tensorflow"))
    if name in MOVED_MODULES:
        return _alias(name, MOVED_MODULES[name])
    if top == "tensorflow" and rest and rest.partition(".")[0] not in _CODE:
        return _part_of_api(name, path)
    if name in OLD_PACKAGES or name in OLD_MODULES:
        path = [os.path.join(ORIGINALS, *name.split(".")[:-1])]
    spec = PathFinder.find_spec(name, path)
    if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
        spec.loader = _Adjusting(name, spec.origin)
    return spec


def _alias(name: str, target: str) -> Optional[ModuleSpec]:
    if target not in sys.modules and not importlib.util.find_spec(target):
        return None
    return ModuleSpec(name, _Alias(target), is_package=True)


def _part_of_api(name: str, path: Optional[Sequence[str]]) -> Optional[ModuleSpec]:
    """`import tensorflow.train` gives the very module that `tf.train` is."""
    parent, _, child = name.rpartition(".")
    module = getattr(sys.modules.get(parent), child, None)
    if isinstance(module, ModuleType):
        return ModuleSpec(name, _Alias(module), is_package=True)
    return PathFinder.find_spec(name, path)


class _Alias(Loader):
    """Gives one module a second name, so that its classes and its state exist once."""

    def __init__(self, target: "str | ModuleType") -> None:
        self._target = target

    def exec_module(self, module: ModuleType) -> None:
        target = self._target
        sys.modules[module.__name__] = importlib.import_module(target) if isinstance(target, str) else target


class _Adjusting(SourceFileLoader):
    """Loads a file of TensorFlow's, and makes the module what 1.x programs expect."""

    def exec_module(self, module: ModuleType) -> None:
        if self.name == "tensorflow":
            root.fill(module)
        elif self.name == "tensorflow.contrib":
            contrib.fill(module)
        elif self.name.startswith("tensorflow.contrib."):
            with contrib.adjusted(module):
                super().exec_module(module)
        else:
            super().exec_module(module)
            names.restore(module)
            mends.apply(module)
