"""Which CUDA a PyTorch build was made for, and which of its kernels decide where it runs."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from envsmith.binaries.contents import Contents, Search
from envsmith.frameworks.library_names import toolkit_names
from envsmith.model import Json

SEARCH = Search(
    skip=r"/(test|bin)/",
    texts=r"(torch/version\.py|\.dist-info/METADATA)$",
    marked=r"torch_python\.(so|dll)$",
    marks=rb"sm_\d+a?(?: (?:sm|compute)_\d+[af]?)*\0",
)
GLANCE = replace(SEARCH, libraries=r"(torch_python|torch_global_deps|caffe2_nvrtc)\.(so|dll)$")
"""From 1.6 these few megabytes tell all that the gigabyte of kernels would."""
_CUDA_LIBRARY = re.compile(
    r"(lib)?(cudart|cublas|cufft|curand|cusolver|cusparse|cudnn|nvrtc)(\.so\.[\d.]+|64_[\d_]+\.dll)"
)


def built_apart(python: str, glibc: str | None) -> bool:
    return False


def glance_is_enough(contents: Contents) -> bool:
    return not _cuda(contents) or bool(_compiled_for(contents))


def own_kernels(contents: Contents, groups: list[Json]) -> list[Json]:
    """The one group that every operation needs. The others are NVIDIA's, or are optional and for one GPU."""
    targets = _compiled_for(contents)
    if not targets:
        # Releases that keep no list have PTX in their own kernels, and the libraries linked in have none.
        return [group for group in groups if group["code"] and group["ptx"]][:1] or groups[:1]
    code, ptx = (
        " ".join(each.partition("_")[2] for each in targets if each.startswith(kind))
        for kind in ("sm", "compute")
    )
    same = [group for group in groups if set(group["code"].split()) == set(code.split())]
    return same[:1] or [{"code": code, "ptx": ptx}]


def cuda_side(contents: Contents, library_name: str) -> Json:
    cuda = _cuda(contents)
    needed = {name for binary in contents.binaries for name in binary.needed}
    # The small libraries link only some of those that the wheel requires for its large ones.
    required = " ".join(str(each) for each in contents.requirements())
    names = toolkit_names((cuda or "").partition(".")[0], library_name)
    needed |= {file for name, file in names.items() if re.search(rf"\b{name}\b", required) and ".so" in file}
    held = {PurePosixPath(path).name for path in (*contents.paths, *(b.path for b in contents.binaries))}
    pinned = (
        pin.version for each in contents.requirements() if "cudnn" in each.name for pin in each.specifier
    )
    linked = (found[1] for name in needed if (found := re.search(r"cudnn(?:\.so\.|64_)(\d+)", name)))
    cudnn = next(pinned, None) or next(linked, None)
    return {
        "variant": cuda and f"cu{cuda.replace('.', '')}",
        "cuda": cuda,
        "cudnn": cudnn and ".".join(cudnn.split(".")[:2]),
        "loads": " ".join(sorted(filter(_CUDA_LIBRARY.fullmatch, needed - held))),
        "bundles": " ".join(sorted(filter(_CUDA_LIBRARY.fullmatch, held))),
    }


def _cuda(contents: Contents) -> str | None:
    found = re.search(r"(?m)^cuda\b.*= ['\"](\d+\.\d+)", contents.text("version.py"))
    return found[1] if found else None


def _compiled_for(contents: Contents) -> list[str]:
    """What torch.cuda.get_arch_list() would say."""
    marks = [mark for binary in contents.binaries for mark in binary.marks] if _cuda(contents) else []
    return max(marks, key=len, default=b"").rstrip(b"\0").decode().split()
