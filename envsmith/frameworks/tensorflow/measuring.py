"""Which CUDA and cuDNN a TensorFlow build was made for, and by which names it loads them."""

import re

from envsmith.binaries.contents import Contents, Search
from envsmith.frameworks.tensorflow import cudnn_check
from envsmith.model import Json

SEARCH = Search(
    skip=r"/(contrib|lite)/",
    texts=r"(/build_info\.py|/cuda_config\.h|\.dist-info/METADATA)$",
    message=cudnn_check.MESSAGE,
    strings=rb"64_\d+(?:\.dll)?\0",
)
GLANCE = SEARCH
_TOOLKIT = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")
_LINKED = re.compile(rf"(?:lib)?({'|'.join(_TOOLKIT)}|cudnn)(?:\.so\.|64_)([\d.]*\d)(?:\.dll)?$")
_DRIVER = ("libcuda.so.1", "nvcuda.dll")


def built_apart(python: str, glibc: str | None) -> bool:
    """The wheels for Python 3.7 that claim manylinux1 were built on a newer system than the others."""
    return (python, glibc) == ("3.7", "2.5")


def glance_is_enough(contents: Contents) -> bool:
    return True


def own_kernels(contents: Contents, groups: list[Json]) -> list[Json]:
    return groups


def cuda_side(contents: Contents, library_name: str) -> Json:
    needed = {name for binary in contents.binaries for name in binary.needed}
    config = dict(re.findall(r'#define TF_(\w+)_VERSION "(?:64_)?([\d.]+)"', contents.text("cuda_config.h")))
    suffixes = _suffixes(needed, config, contents)
    cudnn, exact = _cudnn(contents, suffixes.get("cudnn"))
    if cudnn:
        suffixes.setdefault("cudnn", cudnn.partition(".")[0])
    loads = sorted(library_name.format(name=name, version=suffix) for name, suffix in suffixes.items())
    checks_for_driver = "nvcuda_dll_name = " in contents.text("build_info.py")
    return {
        "cuda": _toolkit(config.get("CUDA") or suffixes.get("cudart") or suffixes.get("cublas")),
        "cudnn": cudnn,
        "cudnn_exact": exact,
        "loads": " ".join(loads),
        "links_driver": bool(needed.intersection(_DRIVER)) or checks_for_driver,
    }


def _suffixes(needed: set[str], config: dict[str, str], contents: Contents) -> dict[str, str]:
    """The version in each library's name. A build links the libraries, or opens them by these constants."""
    linked = {found[1]: found[2] for name in needed if (found := _LINKED.match(name))}
    if "cublas" in linked and "cudnn" in linked and linked["cublas"] != linked.get("cudart"):
        return linked
    if "CUDA" in config:
        shared = config.get("CUDA_LIB", config["CUDA"])
        opened = {name: config.get(name.upper(), shared) for name in _TOOLKIT}
        opened["cudart"] = config.get("CUDART", config["CUDA"])
        return opened | ({"cudnn": config["CUDNN"]} if "CUDNN" in config else {})
    # The first releases have no header, and give one version to all that they open.
    constants = [text[3:].removesuffix(".dll") for binary in contents.binaries for text in binary.strings]
    shared = linked.get("cudart") or linked.get("cublas") or max(constants, key=int, default="")
    return dict.fromkeys(("cublas", "cufft", "curand"), shared) | linked if shared else linked


def _toolkit(version: str | None) -> str | None:
    """12.5.1 is 12.5, and so is Windows' 125."""
    if version and "." not in version:
        return f"{version[:-1]}.{version[-1]}" if len(version) > 2 or version > "5" else f"{version}.0"
    return version and ".".join(version.split(".")[:2])


def _cudnn(contents: Contents, major: str | None) -> tuple[str | None, bool]:
    """The version compiled against, and whether the build accepts only that minor."""
    uses = [use for binary in contents.binaries for use in binary.code]
    for before, after in uses:
        found = cudnn_check.version_in_number(before, after)
        if found and major in (None, str(found[0])):
            return "{}.{}".format(*found), True
        if major and (minor := cudnn_check.minor_in_struct(before, int(major))) is not None:
            return f"{major}.{minor}", False
    return major, False
