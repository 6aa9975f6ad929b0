"""The GPU side of a framework's build, read from its files: those of a wheel, or installed ones."""

from collections import Counter
from typing import Protocol, cast

from envsmith.binaries.contents import Contents, Search
from envsmith.frameworks import module_of
from envsmith.model import Json


class Measuring(Protocol):
    SEARCH: Search
    GLANCE: Search
    """What a scan reads first. It may leave out large libraries."""

    def glance_is_enough(self, contents: Contents) -> bool: ...

    def own_kernels(self, contents: Contents, groups: list[Json]) -> list[Json]:
        """The groups that a row keeps, given all that were found, the largest first."""

    def cuda_side(self, contents: Contents, library_name: str) -> Json:
        """A row's cuda, cudnn, cudnn_exact, loads and links_driver, for a build that has kernels."""

    def built_apart(self, python: str, glibc: str | None) -> bool:
        """Whether the wheel for this Python differs from the release's others, and needs its own row."""


def measuring_of(framework: str) -> Measuring:
    return cast(Measuring, module_of(framework, "measuring"))


def describe_build(framework: str, contents: Contents, library_name: str) -> Json:
    """Empty for a build without kernels. `library_name` is from the platform's row."""
    groups: Counter[tuple[str, str, str | None]] = Counter()
    for binary in contents.binaries:
        for group in binary.kernels:
            groups[" ".join(group.code), " ".join(group.ptx), group.isa] += group.count
    found = [
        {"count": count, "code": code, "ptx": ptx, "isa": isa}
        for (code, ptx, isa), count in groups.most_common()
    ]
    measuring = measuring_of(framework)
    kernels = measuring.own_kernels(contents, found)
    return measuring.cuda_side(contents, library_name) | {"kernels": kernels} if kernels else {}
