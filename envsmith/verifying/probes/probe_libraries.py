"""Asks the framework's own loader for each CUDA library, and says which file it got."""

import ctypes
import os
import re
from typing import Any

import probe_parts

_CUDA_FILE = re.compile(r"/.*/lib(cu(dart|blas|fft|rand|solver|sparse|dnn)|nvrtc)(-[0-9a-f]+)?\.so[.\d]*$")


def load_all(load: Any, words: "list[str]") -> "dict[str, Any]":
    """Each word is a library that the framework opens, or OPENER:NAME for one that a library opens.

    The word "linked" stands for those that are loaded already.
    """
    loaded, failed = _linked() if "linked" in words else {}, {}
    for name in (word for word in words if ":" not in word and word != "linked"):
        try:
            # Where the loader looks depends on who calls it, so ctypes would prove nothing.
            load(name)
            loaded[name] = probe_parts.file_of(name)
        except Exception as error:
            failed[name] = str(error)
    late = [word.split(":") for word in words if ":" in word and not failed]
    return {
        "loaded": {name: os.path.realpath(path) for name, path in loaded.items()},
        "failed": failed,
        "versions": _versions(loaded),
        "parts": probe_parts.load_parts(list(loaded.values()), late),
    }


def _linked() -> "dict[str, str]":
    if not os.path.exists("/proc/self/maps"):
        return {}
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        paths = {found.group() for found in map(_CUDA_FILE.search, maps) if found}
    return {os.path.basename(path): path for path in sorted(paths)}


def _versions(loaded: "dict[str, str]") -> "dict[str, str]":
    """What cuDNN says of itself. The CUDA runtime answers only where there is a driver."""
    versions = {}
    for name, path in loaded.items():
        if name.startswith(("libcudnn.", "cudnn64")):
            cudnn = ctypes.CDLL(path)
            parts = [ctypes.c_int() for _ in range(3)]
            if hasattr(cudnn, "cudnnGetProperty"):
                for index, part in enumerate(parts):
                    cudnn.cudnnGetProperty(index, ctypes.byref(part))
                versions["cuDNN"] = ".".join(str(part.value) for part in parts)
    return versions
