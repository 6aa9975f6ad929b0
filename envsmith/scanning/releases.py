"""Which of a framework's packages to measure, and the row that records one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from envsmith.binaries.contents import Contents
from envsmith.frameworks.measuring import describe_build, measuring_of
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.platforms import platforms
from envsmith.matrix.variants import CPU
from envsmith.model import Json, Platform
from envsmith.scanning.index import File
from envsmith.system.versions import numbers, series


class Job(NamedTuple):
    platform: Platform
    file: str
    measure: Callable[[], Json]


class Wheel(NamedTuple):
    """A file, and the Pythons whose files it stands for."""

    file: File
    pythons: tuple[str, ...]


def one_of_each(files: Iterable[File], framework: Framework) -> Iterator[Wheel]:
    """One file for each release. They must be of one distribution, variant and platform, oldest first."""
    alike: dict[tuple[str, bool], list[File]] = defaultdict(list)
    for file in files:
        if file.python:
            alike[file.version, measuring_of(framework.name).built_apart(file.python, file.glibc)].append(
                file
            )
    for same in alike.values():
        yield Wheel(same[-1], tuple(sorted({str(file.python) for file in same}, key=numbers)))


def for_the_newest_cuda(files: list[File]) -> list[File]:
    """Of conda's builds of each release, those for the newest CUDA, which knows the most GPUs."""
    cudas = {file: int(found[1]) for file in files if (found := re.match(r"cuda(\d+)", file.build or ""))}
    newest = {file.version: cuda for file, cuda in sorted(cudas.items(), key=lambda each: each[1])}
    return [file for file, cuda in cudas.items() if cuda == newest[file.version]]


def release_row(framework: Framework, wheel: Wheel, contents: Contents) -> Json:
    file = wheel.file
    return {
        "name": file.name,
        "version": file.version,
        "platform": file.platform,
        "variant": CPU if framework.has_variants else None,
        "pythons": " ".join(wheel.pythons),
        "uploaded": file.uploaded and file.uploaded.isoformat(),
        "glibc": contents.newest_glibc(file.glibc),
        **describe_build(framework.name, contents, platforms()[file.platform].library_name),
        **(_conda_side(file) if file.registry == "conda" else _requirements(contents, file.platform)),
        "file": file.filename,
        "sha256": file.sha256,
    }


def always_required(contents: Contents, platform: Platform) -> list[str]:
    """Markers that only tell platforms apart are settled here, since a row is of one platform."""
    row = platforms()[platform]
    here = {"platform_system": row.system.title(), "platform_machine": row.machine}
    lines = []
    for each in contents.requirements():
        words = set(re.findall(r"\b[a-z]+_[a-z]+\b|\bextra\b", str(each.marker)))
        if each.marker and words and words <= here.keys():
            lines += [str(each).partition(";")[0]] if each.specifier and each.marker.evaluate(here) else []
        elif each.specifier and "extra" not in words:
            lines.append(str(each))
    return lines


def _requirements(contents: Contents, platform: Platform) -> Json:
    """The versions that the wheel always requires, and the least cuDNN and NCCL that an extra names."""
    nvidia: dict[str, str] = {}
    for requirement in contents.requirements():
        if "extra" in str(requirement.marker) and re.match(r"nvidia-(cudnn|nccl)", requirement.name):
            floors = [each.version for each in requirement.specifier if each.operator in ("==", ">=", "~=")]
            nvidia |= dict.fromkeys([requirement.name], floors[0]) if floors else {}
    return {"requires": always_required(contents, platform), "and_cuda": nvidia}


def _conda_side(file: File) -> Json:
    floor = re.search(r"\bcudnn >=([\d.]+)", " ".join(file.depends))
    return {"origin": "conda"} | ({"cudnn": series(floor[1])} if floor else {})
