"""The module that `import tensorflow` gives.

The base's own `tensorflow/__init__.py` never runs. It is what switches TensorFlow 2's behavior on, and
many modules choose between 1 and 2 once, as they load, so switching it off afterwards would not do.
"""

import importlib
import os
import re
from types import ModuleType
from typing import Any, List, Tuple

from . import RELEASE, quiet

_BASE = re.compile(r"tensorflow(_cpu|_gpu)?-2\.5\..*-info$")
_TF32 = "ENVSMITH_TF32"


class _Root(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "contrib":
            return importlib.import_module("tensorflow.contrib")
        raise AttributeError(f"module 'tensorflow' has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # `tensorflow.lite` is also a folder of code, whose import must not replace the API.
        if name != "lite" or getattr(value, "__name__", None) != "tensorflow.lite":
            super().__setattr__(name, value)

    def __dir__(self) -> List[str]:
        return list({*vars(self), "contrib"})

    def __reduce__(self) -> Tuple[Any, ...]:
        return importlib.import_module, ("tensorflow",)


def fill(module: ModuleType) -> None:
    _check_base(module)
    with quiet.missing_cuda_runtime():
        importlib.import_module("tensorflow.python.pywrap_tensorflow")
    versions = importlib.import_module("tensorflow.python.framework.versions")
    vars(versions).update(__version__=RELEASE, VERSION=RELEASE)
    api = importlib.import_module("tensorflow._api.v2.compat").v1
    public = {name: getattr(api, name) for name in dir(api) if not name.startswith("_")}
    dunders = {
        name: value for name, value in vars(versions).items() if name in versions.__all__ and "__" in name
    }
    vars(module).update(public, **dunders, __all__=[*public, *dunders, "contrib"])
    module.__class__ = _Root
    quiet.deprecations()
    importlib.import_module(f"{__package__}.memory_stats").register()
    api.config.experimental.enable_tensor_float_32_execution(os.environ.get(_TF32, "0") not in ("", "0"))


def _check_base(module: ModuleType) -> None:
    """Some installers look only in site-packages, and replace the base when asked for TensorFlow."""
    site_packages = os.path.dirname(os.path.dirname(str(module.__file__)))
    if not any(_BASE.match(name) for name in os.listdir(site_packages)):
        raise ImportError(
            f"TensorFlow {RELEASE} runs on TensorFlow 2.5 in this environment, but the TensorFlow in "
            f"{site_packages} is another. Build the environment again with `envsmith create`, or take "
            "the bridge out with `pip uninstall envsmith-tf1`."
        )
