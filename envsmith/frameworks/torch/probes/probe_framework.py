"""How the probe imports PyTorch, and has it open a library."""

import ctypes
import sys
from typing import Any

import probe_parts


def imported() -> Any:
    import torch

    return torch


def load_library(torch: Any, name: str) -> None:
    """The import has loaded most. Those that come later are sought where all of its libraries seek them."""
    if sys.platform == "win32":
        ctypes.CDLL(name)
    else:
        probe_parts.open_as("libc10.so", name)
    if "cudnn" in name:
        # It raises if this cuDNN is older than the one that PyTorch was compiled with.
        torch.backends.cudnn.version()


def load_extension(torch: Any, path: str) -> None:
    ctypes.CDLL(path)
