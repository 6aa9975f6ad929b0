"""Written by envsmith. Runs when this environment's Python (3.6 or later) starts, activated or not."""

import os
import site
import sys

_CUDA_FLAG = "--xla_gpu_cuda_data_dir="


def start(cuda_root: str, dll_folders: "list[str]", variables: "dict[str, str]") -> None:
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    if not os.environ.get("ENVSMITH_USER_SITE"):
        _drop_user_site()
    for folder in filter(os.path.isdir, map(_absolute, reversed(dll_folders))):
        # Frameworks open their libraries by PATH. From 3.8, Python's extensions ignore that.
        _prepend_to_path(folder)
        if hasattr(os, "add_dll_directory"):
            os.add_dll_directory(folder)
    cuda_root = _absolute(cuda_root)
    if os.path.isdir(cuda_root):
        _prepend_to_path(os.path.join(cuda_root, "bin"))
        _point_xla_at(cuda_root.replace(os.sep, "/"))


def _absolute(path: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(os.path.abspath(__file__)), path))


def _drop_user_site() -> None:
    """`pip install --user` puts packages ahead of those of every environment with the same Python."""
    if site.ENABLE_USER_SITE and site.USER_SITE in sys.path:
        sys.path.remove(site.USER_SITE)
    site.ENABLE_USER_SITE = False


def _prepend_to_path(folder: str) -> None:
    others = [each for each in os.environ.get("PATH", os.defpath).split(os.pathsep) if each != folder]
    os.environ["PATH"] = os.pathsep.join([folder, *others])


def _point_xla_at(cuda_root: str) -> None:
    # Another environment's Python may have started this one, and left its own flag.
    flags = os.environ.get("XLA_FLAGS", "").replace(os.environ.get("_ENVSMITH_XLA_FLAG", "\0"), "").strip()
    if _CUDA_FLAG in flags or (flags and not flags.startswith("-")):  # The latter names a file of flags.
        return
    if any(sign in cuda_root for sign in " \t'\""):
        cuda_root = '"' + cuda_root.replace("\\", "\\\\").replace('"', '\\"') + '"'
    os.environ["_ENVSMITH_XLA_FLAG"] = _CUDA_FLAG + cuda_root
    os.environ["XLA_FLAGS"] = (flags + " " + _CUDA_FLAG + cuda_root).strip()
