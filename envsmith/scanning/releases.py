"""Which TensorFlow wheels to measure, and the row that records one."""

import email
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from envsmith.binaries.contents import Contents, Search
from envsmith.frameworks.tensorflow import cudnn_check
from envsmith.matrix.frameworks import Scanned
from envsmith.matrix.platforms import is_windows
from envsmith.model import Json, Platform
from envsmith.scanning.index import File, Index
from envsmith.system.versions import within

SEARCH = Search(
    skip=r"/(contrib|lite)/",
    texts=r"(/build_info\.py|/cuda_config\.h|\.dist-info/METADATA)$",
    message=cudnn_check.MESSAGE,
    strings=rb"64_\d+(?:\.dll)?\0",
)
_TOOLKIT = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")
_LINKED = re.compile(rf"(?:lib)?({'|'.join(_TOOLKIT)}|cudnn)(?:\.so\.|64_)([\d.]*\d)(?:\.dll)?$")
_DRIVER = ("libcuda.so.1", "nvcuda.dll")
_UNAUDITED = "2.5"


class Wheel(NamedTuple):
    """A file, and the Pythons whose files it stands for."""

    file: File
    pythons: tuple[str, ...]


def wheels(index: Index, platform: Platform, distributions: Sequence[Scanned]) -> Iterator[Wheel]:
    """One wheel for each release of each distribution."""
    alike: dict[tuple[str, str, bool], list[File]] = defaultdict(list)
    for distribution in distributions:
        if platform not in (distribution.platforms or [platform]):
            continue
        for file in index.wheels(distribution.name):
            if file.platform == platform and file.python and within(file.version, distribution.releases):
                # The unaudited wheels for Python 3.7 were built on a newer system than the others.
                apart = file.glibc == _UNAUDITED and file.python == "3.7"
                alike[file.name, file.version, apart].append(file)
    for files in alike.values():
        yield Wheel(files[-1], tuple(dict.fromkeys(str(file.python) for file in files)))


def release_row(wheel: Wheel, contents: Contents) -> Json:
    file = wheel.file
    metadata = email.message_from_string(_text(contents, "METADATA"))
    glibcs = [glibc for glibc in (file.glibc, *(binary.glibc for binary in contents.binaries)) if glibc]
    return {
        "name": file.name,
        "version": file.version,
        "platform": file.platform,
        "pythons": " ".join(wheel.pythons),
        "uploaded": file.uploaded and file.uploaded.isoformat(),
        "glibc": max(glibcs, key=Version, default=None),
        **describe_build(contents, file.platform),
        **_requirements(metadata.get_all("Requires-Dist", [])),
        "file": file.filename,
        "sha256": file.sha256,
    }


def describe_build(contents: Contents, platform: Platform) -> Json:
    """The GPU side of a TensorFlow build that was read with SEARCH. Empty for a build without one."""
    groups: Counter[tuple[str, str, str | None]] = Counter()
    for binary in contents.binaries:
        for group in binary.kernels:
            groups[" ".join(group.code), " ".join(group.ptx), group.isa] += group.count
    if not groups:
        return {}
    needed = {name for binary in contents.binaries for name in binary.needed}
    config = dict(
        re.findall(r'#define TF_(\w+)_VERSION "(?:64_)?([\d.]+)"', _text(contents, "cuda_config.h"))
    )
    suffixes = _suffixes(needed, config, contents)
    cudnn, exact = _cudnn(contents, suffixes.get("cudnn"))
    if cudnn:
        suffixes.setdefault("cudnn", cudnn.partition(".")[0])
    pattern = "{}64_{}.dll" if is_windows(platform) else "lib{}.so.{}"
    return {
        "cuda": _toolkit(config.get("CUDA") or suffixes.get("cudart") or suffixes.get("cublas")),
        "cudnn": cudnn,
        "cudnn_exact": exact,
        "loads": " ".join(sorted(pattern.format(*each) for each in suffixes.items())),
        "links_driver": bool(needed.intersection(_DRIVER))
        or "nvcuda_dll_name = " in _text(contents, "build_info.py"),
        "kernels": [
            {"count": count, "code": code, "ptx": ptx, "isa": isa}
            for (code, ptx, isa), count in groups.most_common()
        ],
    }


def _text(contents: Contents, name: str) -> str:
    return "\n".join(text for path, text in contents.texts.items() if path.endswith(f"/{name}"))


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


def _requirements(lines: list[str]) -> Json:
    """The versions that the wheel always requires, and the least cuDNN and NCCL that an extra names."""
    always: list[str] = []
    nvidia: dict[str, str] = {}
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        if "extra" not in str(requirement.marker):
            always += [str(requirement)] if requirement.specifier else []
        elif re.match(r"nvidia-(cudnn|nccl)", requirement.name):
            floors = [each.version for each in requirement.specifier if each.operator in ("==", ">=", "~=")]
            nvidia |= dict.fromkeys([requirement.name], floors[0]) if floors else {}
    return {"requires": always, "and_cuda": nvidia}
