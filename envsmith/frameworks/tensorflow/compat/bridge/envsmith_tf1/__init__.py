"""TensorFlow 1's API on TensorFlow 2.5's binaries. A .pth file starts it; programs need not import it.

This package runs in Python 3.6 to 3.9. Every start of Python reads this file, so it imports next to nothing.
"""

from .release import RELEASE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

__all__ = ["RELEASE", "base", "base_version"]


def base() -> "ModuleType":
    """The base's own API: the names that `import tensorflow` would give without the bridge."""
    import importlib

    return importlib.import_module("tensorflow._api.v2.compat.v2")


def base_version() -> str:
    """The release of TensorFlow 2 that does the work, as its binaries report it."""
    from tensorflow.python.client import pywrap_tf_session

    return str(pywrap_tf_session.__version__)
