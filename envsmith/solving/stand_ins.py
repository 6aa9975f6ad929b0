"""Letting uv read the requirements of a package whose setup.py imports a framework, without the framework."""

from pathlib import Path
from typing import NamedTuple

from envsmith.locks.inputs import digest
from envsmith.matrix.compilers import compiler_facts, compiling_of
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Compiler, Stack
from envsmith.solving.stubs import stub_constraints
from envsmith.system.files import write_text
from envsmith.system.resources import filled

_NVCC = '#!/bin/sh\necho "Cuda compilation tools, release {0}, V{0}.0"\n'
_WITH_PKG_RESOURCES = "setuptools<80"


class StandIns(NamedTuple):
    """What to add to uv's command line, and to its variables."""

    options: tuple[str, ...] = ()
    variables: dict[str, str] | None = None


def write_stand_ins(stack: Stack, scratch: Path) -> StandIns:
    if stack.compiler is None:
        return StandIns()
    folder, facts = scratch / "stand-ins", {}
    for build in stack.builds:
        values = {
            "release": build.release,
            "cuda": build.cuda or "",
            "home": str(folder) if build.cuda else "",
        }
        for name, value in compiling_of(build.framework).stand_in.items():
            facts[name] = value.format(**values) or None if isinstance(value, str) else value
    modules = [*(framework_named(name).module for name in stack.releases), *compiler_facts().undeclared]
    script = filled(__file__, "stand_in.py", {}) + f"\n\nstart({modules!a}, {facts!a})\n"
    write_text(folder / "sitecustomize.py", script)
    if stack.compiler.nvcc:
        write_text(folder / "bin" / "nvcc", _NVCC.format(stack.compiler.nvcc), executable=True)
    # One that declares a framework among its build's needs would have uv download the newest.
    constraints = [*stub_constraints(framework_distributions(stack), folder), _WITH_PKG_RESOURCES]
    write_text(folder / "constraints.in", "\n".join(constraints))
    # uv keeps what it learns under each setting apart, so another stack, or a real build, never gets this.
    apart = digest([stack.describe(), stack.compiler.describe()])[:16]
    options = (f"--build-constraints={folder.name}/constraints.in", f"--config-setting=envsmith={apart}")
    variables = {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1", "CUDA_HOME": str(folder)}
    return StandIns(options, variables | framework_variables(stack, stack.compiler))


def framework_distributions(stack: Stack) -> dict[str, str]:
    """Each name under which a package may ask for one of the frameworks, with the release."""
    return {
        name: each.release for each in stack.builds for name in framework_named(each.framework).distributions
    }


def framework_variables(stack: Stack, compiler: Compiler) -> dict[str, str]:
    """What tells the build scripts of each framework's extensions to compile for these GPUs."""
    if not compiler.nvcc:
        return {}
    plain = [each.removesuffix("+PTX") for each in compiler.architectures]
    values = {"list": ";".join(compiler.architectures), "commas": ",".join(plain)}
    tables = (compiling_of(name).variables or {} for name in stack.releases)
    variables = {name: text.format(**values) for table in tables for name, text in table.items()}
    return variables | {"CUDAARCHS": ";".join(each.replace(".", "") for each in plain)}  # CMake's.
