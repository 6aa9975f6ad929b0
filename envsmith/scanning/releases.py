"""Which of a framework's wheels to measure, and the row that records one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from envsmith.binaries.contents import Contents
from envsmith.frameworks.measuring import describe_build, measuring_of
from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.platforms import platforms
from envsmith.model import Json, Platform
from envsmith.scanning.index import File, Index


class Wheel(NamedTuple):
    """A file, and the Pythons whose files it stands for."""

    file: File
    pythons: tuple[str, ...]


def wheels(index: Index, platform: Platform, framework: Framework) -> Iterator[Wheel]:
    """One wheel for each release of each distribution."""
    alike: dict[tuple[str, str, bool], list[File]] = defaultdict(list)
    for distribution in framework.scanned:
        if platform not in (distribution.platforms or [platform]):
            continue
        for file in index.wheels(distribution.name):
            if file.platform == platform and file.python and for_release([distribution], file.version):
                apart = measuring_of(framework.name).built_apart(file.python, file.glibc)
                alike[file.name, file.version, apart].append(file)
    for files in alike.values():
        yield Wheel(files[-1], tuple(dict.fromkeys(str(file.python) for file in files)))


def release_row(framework: Framework, wheel: Wheel, contents: Contents) -> Json:
    file = wheel.file
    return {
        "name": file.name,
        "version": file.version,
        "platform": file.platform,
        "pythons": " ".join(wheel.pythons),
        "uploaded": file.uploaded and file.uploaded.isoformat(),
        "glibc": contents.newest_glibc(file.glibc),
        **describe_build(framework.name, contents, platforms()[file.platform].library_name),
        **_requirements(contents),
        "file": file.filename,
        "sha256": file.sha256,
    }


def _requirements(contents: Contents) -> Json:
    """The versions that the wheel always requires, and the least cuDNN and NCCL that an extra names."""
    always: list[str] = []
    nvidia: dict[str, str] = {}
    for requirement in contents.requirements():
        if "extra" not in str(requirement.marker):
            always += [str(requirement)] if requirement.specifier else []
        elif re.match(r"nvidia-(cudnn|nccl)", requirement.name):
            floors = [each.version for each in requirement.specifier if each.operator in ("==", ">=", "~=")]
            nvidia |= dict.fromkeys([requirement.name], floors[0]) if floors else {}
    return {"requires": always, "and_cuda": nvidia}
