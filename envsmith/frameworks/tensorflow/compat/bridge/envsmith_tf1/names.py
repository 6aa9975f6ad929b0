"""Puts the names of tables.py back into the base's modules. Each is looked up when first asked for."""

import functools
import importlib
import sys
from types import ModuleType
from typing import Any, Dict, List, Tuple

from . import originals
from .tables import MOVED_NAMES, OLD_DEFINITIONS


def restore(module: ModuleType) -> None:
    if module.__name__ in MOVED_NAMES or module.__name__ in OLD_DEFINITIONS:
        module.__class__ = _WithOldNames  # Python 3.6 has no __getattr__ for a plain module.


@functools.lru_cache(maxsize=None)
def moved(module: str) -> Dict[str, Tuple[str, str]]:
    """For each of a module's old names, the module and the name that it has now."""
    return {
        name.split("=")[0]: (home, name.split("=")[-1])
        for home, names in MOVED_NAMES.get(module, {}).items()
        for name in names.split()
    }


def dropped(module: str) -> List[str]:
    return OLD_DEFINITIONS.get(module, "").split()


class _WithOldNames(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in dropped(self.__name__):
            return originals.define(self, name)
        if name in moved(self.__name__):
            home, new = moved(self.__name__)[name]
            vars(self)[name] = getattr(importlib.import_module(home), new)
            return vars(self)[name]
        # `import *` asks for this. While the base loads, the modules that have the old names cannot load yet.
        if name == "__all__" and "__all__" in vars(sys.modules["tensorflow"]):
            return [each for each in dir(self) if not each.startswith("_")]
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __dir__(self) -> List[str]:
        return list({*vars(self), *moved(self.__name__), *dropped(self.__name__)})
