"""Whether a project needs a compiler: for CUDA code of its own, or for a package that it lists."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from envsmith.errors import InputError
from envsmith.matrix.compilers import compiler_facts
from envsmith.model import Request
from envsmith.system.files import read_text
from envsmith.system.requirements import parse_pip

_BUILDS_AN_EXTENSION = re.compile(r"\b(CUDAExtension|nvcc)\b")


def noting_cuda_code(request: Request) -> Request:
    assert request.leeway
    return replace(request, leeway=replace(request.leeway, compiles=next(_reasons(request), "")))


def _reasons(request: Request) -> Iterator[str]:
    if request.leeway and request.leeway.code and request.leeway.code.cuda_files:
        yield "the project has CUDA source"
    for parsed in (parse_pip(spec, request.folder) for spec in request.pip):
        repository = re.search(r"([\w.-]+?)(\.git)?/?([@#][^:]*)?$", (parsed.url or "").split("/", 3)[-1])
        name = (parsed.name or (repository[1] if repository else "")).lower().replace("_", "-")
        if name in compiler_facts().cuda_packages and not str(parsed.url or parsed.path).endswith(".whl"):
            yield f"{name} compiles CUDA code"
        with suppress(InputError):
            if parsed.path and _BUILDS_AN_EXTENSION.search(read_text(parsed.path / "setup.py")):
                yield f"{parsed.path.name} compiles CUDA code"
