"""`tf.contrib`: 1.15's own Python files, loaded a sub-package at a time, without its compiled libraries."""

import ast
import contextlib
import importlib
from types import ModuleType
from typing import Any, Callable, Dict, Iterator, List

from .originals import ORIGINALS
from .refusing import lacking

_NAME = "tensorflow.contrib"
_TRANSFORM = "ImageProjectiveTransformV2"


class _Contrib(ModuleType):
    _places: Dict[str, str]

    def __getattr__(self, name: str) -> Any:
        if name not in self._places:
            raise AttributeError(f"module {_NAME!r} has no attribute {name!r}")
        vars(self)[name] = importlib.import_module(self._places[name])
        return vars(self)[name]

    def __setattr__(self, name: str, value: Any) -> None:
        # `tf.contrib.eager` is a module deep inside the package of that name, which must not replace it.
        package = f"{_NAME}.{name}"
        if getattr(value, "__name__", None) != package or self._places.get(name, package) == package:
            super().__setattr__(name, value)

    def __dir__(self) -> List[str]:
        return list({*vars(self), *self._places})


def fill(module: ModuleType) -> None:
    """Stands in for contrib's `__init__.py`, which takes seconds to import every sub-package."""
    with open(str(module.__file__), "rb") as file:
        imports = [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.ImportFrom)]
    places = {name: f"{_NAME}.{name}" for name in ("ffmpeg", "lite", "nccl")}
    for node in imports:
        if str(node.module).startswith(_NAME):
            places.update({alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names})
    vars(module).update(_places=places, __all__=sorted(places))
    module.__class__ = _Contrib


@contextlib.contextmanager
def adjusted(module: ModuleType) -> Iterator[None]:
    """Goes around the loading of each of contrib's files."""
    from tensorflow.python.framework import ops

    from . import compiled

    if module.__name__ == f"{_NAME}.ignite.python.ops.igfs_ops":  # All that it does is to load a library.
        raise lacking("The IGFS file system")
    # The base has this op and its gradient by now, and refuses a second gradient.
    gradients = ops._gradient_registry._registry
    own = [_TRANSFORM] if module.__name__ == f"{_NAME}.image.python.ops.image_ops" else []
    kept = {op: gradients.pop(op) for op in own}
    try:
        yield
    finally:
        gradients.update(kept)
    if module.__name__ == f"{_NAME}.util.loader":
        vars(module)["load_op_library"] = _without_own_libraries(module.load_op_library, compiled.Library())
    elif module.__name__ == f"{_NAME}.summary.summary":
        # The base gave this name to a function with other arguments.
        vars(module)["graph"] = importlib.import_module("tensorflow.python.ops.summary_ops_v2").graph_v1
    elif "_op_def_lib" in vars(module):
        compiled.replace_wrappers(module)


def _without_own_libraries(load: Callable[[str], Any], stand_in: object) -> Callable[[str], Any]:
    """Programs load their own ops with this function too."""
    return lambda path: stand_in if str(path).startswith(ORIGINALS) else load(path)
