"""Written by envsmith. Stands in for modules that a setup.py imports, while its requirements are read.

It runs as sitecustomize in uv's build environments, on Python 3.6 or later.
"""

import os
import sys
import tempfile
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_FACTS: "dict[str, Any]" = {}


class _Kind(type):
    """Makes classes that can be called, derived from, joined to a path or added to a list."""

    def __getattr__(cls, name: str) -> Any:
        return _part(cls.__name__, name)

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return _part(cls.__name__ + "()")

    def __iter__(cls) -> Any:
        return iter(())

    def __add__(cls, other: Any) -> Any:
        return other

    __radd__ = __add__

    def __fspath__(cls) -> str:
        return os.curdir


def _part(*names: str) -> Any:
    name = ".".join(names)
    if name in _FACTS:
        value = _FACTS[name]
        # Capabilities are compared with tuples.
        return tuple(value) if isinstance(value, list) and isinstance(value[0], int) else value
    if names[-1].startswith("__") and names[-1] not in ("__version__", "__file__"):
        raise AttributeError(name)
    return _Kind(name, (), {})


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _part(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # torch.version.cuda must stay a fact, whatever was imported.
        if f"{self.__name__}.{name}" not in _FACTS:
            super().__setattr__(name, value)


class _Finder:
    """It comes last, so a module that is really there is taken."""

    def __init__(self, modules: "list[str]") -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name == "packaging":
            return _vendored(name)
        if name.partition(".")[0] in self._modules and _asked_by_a_project():
            spec = ModuleSpec(name, self)  # type: ignore[arg-type]
            spec.submodule_search_locations = [os.path.join(os.path.dirname(__file__), name)]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        _drop_extensions()
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _asked_by_a_project() -> bool:
    """setuptools itself looks for Cython, and must not find this one."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib")):
        frame = frame.f_back
    return not frame or not frame.f_globals.get("__name__", "").startswith("setuptools")


def _vendored(name: str) -> Any:
    from importlib.machinery import PathFinder

    return PathFinder.find_spec(name, [os.path.join(each, "setuptools", "_vendor") for each in sys.path])


def _drop_extensions() -> None:
    """They are stand-ins by now, and no requirement depends on them."""
    try:
        import setuptools  # noqa: F401 (it brings its own distutils)
    except ImportError:
        return
    core: Any = __import__("distutils.core").core
    real = core.setup
    if real.__name__ == "without_extensions":
        return

    def without_extensions(**keywords: Any) -> Any:
        dropped = ("ext_modules", "cmdclass", "include_dirs", "distclass")
        if sys.argv[-1] == "egg_info":
            # It would be left in the project's own folder, with what the stand-ins said.
            sys.argv += ["--egg-base", tempfile.mkdtemp(dir=os.path.dirname(__file__))]
        return real(**{name: value for name, value in keywords.items() if name not in dropped})

    core.setup = without_extensions


def start(modules: "list[str]", facts: "dict[str, Any]") -> None:
    _FACTS.update(facts)
    sys.meta_path.append(_Finder(modules))
