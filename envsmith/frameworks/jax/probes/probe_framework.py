"""How the probe imports JAX, and has it open a library."""

import ctypes
import glob
import os
import sys
from typing import Any

import probe_parts

# What opens NVIDIA's libraries, in the order in which a program reaches it. The last two are jaxlib's own,
# from before there was a plugin.
_OPENERS = (
    "jax_cuda*_plugin/_versions.so",
    "jax_plugins/xla_cuda*/xla_cuda_plugin.so",
    "jax_cuda*_plugin/_solver.so",
    "jaxlib/cuda/_*.so",
    "jaxlib/xla_extension.so",
)


def imported() -> Any:
    # The check must not take three quarters of a card that others use.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    if os.environ.get("CUDA_VISIBLE_DEVICES") == "-1":
        # Or it takes a GPU that is hidden for one that is broken. JAX_PLATFORMS would come too late
        # after TensorFlow, which imports JAX itself.
        jax.config.update("jax_platforms", "cpu")
    return jax


def load_library(jax: Any, name: str) -> None:
    """Some releases list a GPU without these libraries, and fail only when they need one."""
    jax.devices()  # Starts the plugin, which in later releases loads those of NVIDIA's wheels by their paths.
    patterns = [os.path.join(glob.escape(folder), pattern) for pattern in _OPENERS for folder in sys.path]
    errors = []
    for opener in (path for pattern in patterns for path in sorted(glob.glob(pattern))):
        try:
            probe_parts.open_as(opener, name)
            return
        except OSError as error:
            errors.append(error)
    raise errors[0] if errors else OSError("JAX has no CUDA plugin")


def load_extension(jax: Any, path: str) -> None:
    ctypes.CDLL(path)
