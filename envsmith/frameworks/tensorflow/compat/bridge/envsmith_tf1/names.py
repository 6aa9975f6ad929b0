"""Puts the names of tables.py back into the base's modules. Each is looked up when first asked for."""

import importlib
from types import ModuleType
from typing import Any, List

from . import originals
from .tables import MOVED_NAMES, OLD_DEFINITIONS


def restore(module: ModuleType) -> None:
    if module.__name__ in MOVED_NAMES or module.__name__ in OLD_DEFINITIONS:
        module.__class__ = _WithOldNames  # Python 3.6 has no __getattr__ for a plain module.


def look_up(place: str) -> Any:
    """The object at "module:name", or the module at "module"."""
    path, _, name = place.partition(":")
    module = importlib.import_module(path)
    return getattr(module, name) if name else module


class _WithOldNames(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in OLD_DEFINITIONS.get(self.__name__, ()):
            return originals.define(self, name)
        if name in MOVED_NAMES.get(self.__name__, ()):
            setattr(self, name, look_up(MOVED_NAMES[self.__name__][name]))
            return vars(self)[name]
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __dir__(self) -> List[str]:
        return list(
            {*vars(self), *MOVED_NAMES.get(self.__name__, ()), *OLD_DEFINITIONS.get(self.__name__, ())}
        )
