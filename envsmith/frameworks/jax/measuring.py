"""Which CUDA and cuDNN a JAX plugin was compiled with, and by which names it opens them."""

import re
import struct

from envsmith.binaries.contents import Contents, Search
from envsmith.frameworks.library_names import toolkit_names
from envsmith.model import Json

# The plugin reports each version that it was compiled with by a function that only boxes a constant.
_X86_64 = rb"\xbf...\0(?:\xe8....\x5d\xc3|\xe9...[\0\xff])"
_AARCH64 = rb"[\0\x20\x40\x60\x80\xa0\xc0\xe0].[\x80-\x9f]\x52(?:\x20\0\xa0\x72)?...[\x14\x17\x94\x97]"
SEARCH = Search(
    texts=r"\.dist-info/METADATA$",
    libraries=r"/(xla_cuda_plugin|_versions)\.so$",
    marked=r"/_versions\.so$",
    marks=b"(?s)" + _X86_64 + b"|" + _AARCH64,
)
GLANCE = SEARCH


def built_apart(python: str, glibc: str | None) -> bool:
    return False


def glance_is_enough(contents: Contents) -> bool:
    return True


def own_kernels(contents: Contents, groups: list[Json]) -> list[Json]:
    """The largest group. XLA compiles nearly all else as it runs, and the small groups are for one GPU."""
    return groups[:1]


def cuda_side(contents: Contents, library_name: str) -> Json:
    named = (re.search(r"cuda(\d\d)", binary.path) for binary in contents.binaries)
    major = next((found[1] for found in named if found), "")
    cuda, cudnn = _compiled_with(contents, major)
    loads = [file for name, file in toolkit_names(major, library_name).items() if name != "curand"]
    loads += [library_name.format(name="cudnn", version=cudnn.partition(".")[0])] if cudnn else []
    return {
        "variant": f"cuda{major}",
        "cuda": cuda,
        "cudnn": cudnn,
        "loads": " ".join(sorted(loads)),
    }


def _compiled_with(contents: Contents, major: str) -> tuple[str | None, str | None]:
    """XLA refuses a cuDNN of an older minor than this, whatever the wheel's metadata allows."""
    constants = [_constant(mark) for binary in contents.binaries for mark in binary.marks]
    cudas = {at: value for at, value in enumerate(constants) if re.fullmatch(rf"{major}0\d0", str(value))}
    cudnns = {at: value for at, value in enumerate(constants) if re.fullmatch(r"(8|9\d)\d0\d", str(value))}
    # The two functions are neighbours, which tells them from any other constant of the same look.
    pairs = [(abs(one - other), cudas[one], cudnns[other]) for one in cudas for other in cudnns]
    if not pairs:
        return None, None
    _, cuda, cudnn = min(pairs)
    digits = str(cudnn)
    return f"{major}.{cuda % 1000 // 10}", f"{digits[0]}.{int(digits[1:-2])}"


def _constant(code: bytes) -> int:
    if re.fullmatch(b"(?s)" + _X86_64, code):
        return int.from_bytes(code[1:5], "little")
    low, *rest = struct.unpack(f"<{len(code) // 4}I", code)
    return int(low >> 5 & 0xFFFF) + (0x10000 if len(rest) > 1 else 0)
