"""Whether an environment's own compiler makes a library with code for its GPUs."""

import tempfile
from pathlib import Path

from envsmith.binaries.fatbin import find_kernels
from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.model import Finding
from envsmith.system import process
from envsmith.system.time_limits import seconds_for
from envsmith.verifying.probing import CHECK_SECONDS

_HOST = "#include <string>\nstd::string name() { return std::to_string(1); }\n"
_KERNEL = "__global__ void fill(float *x) { x[threadIdx.x] = sinf(*x); }\n"
_KERNEL += "void run(float *x) { fill<<<1, 1>>>(x); }\n"


def check_compiler(lock: Lock, layout: Layout) -> Finding:
    compiler = lock.stack.compiler
    assert compiler
    programs = layout.toolkit / "bin"
    if compiler.is_sites_own and not (layout.toolkit / "libexec" / "nvcc").exists():
        return Finding(
            code="site-toolkit-missing",
            severity="warning",
            message=f"This machine lacks the toolkit in {compiler.root}, so nothing can be compiled here. "
            "What was compiled before does not need it.",
            fix=f"set ENVSMITH_NVCC to a CUDA {compiler.nvcc} toolkit, then remove the environment and "
            "create it again",
        )
    name = "check.cu" if compiler.nvcc else "check.cpp"
    first = [programs / "nvcc", "-Xcompiler"] if compiler.nvcc else [programs / "g++"]
    link = [programs / "g++", "-shared", "check.o", "-o", "check.so", *["-lcudart"] * bool(compiler.nvcc)]
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        Path(scratch, name).write_text(_HOST + _KERNEL * bool(compiler.nvcc))
        for command in ([*first, "-fPIC", "-c", name], [*link, "-Wl,--no-undefined"]):
            outcome = process.run(command, cwd=Path(scratch), timeout=seconds_for("CHECK", CHECK_SECONDS))  # type: ignore[arg-type]
            if not outcome.ok:
                return _broken(f"{compiler.describe()}, cannot build a small library.", outcome.tail)
        made = {code for group in find_kernels(Path(scratch, "check.so").read_bytes()) for code in group.code}
    if made != {each.removesuffix("+PTX").replace(".", "") for each in compiler.architectures}:
        return _broken(f"{compiler.describe()}, compiles for other GPUs.", f"it made code for {sorted(made)}")
    return Finding(
        code="compiler-works", severity="info", message=f"A library builds with {compiler.describe()}."
    )


def _broken(message: str, said: str) -> Finding:
    fix = (
        "unset NVCC_PREPEND_FLAGS and similar compiler variables, or build the environment again with "
        "`envsmith create`"
    )
    evidence = tuple(said.splitlines()[:8])
    return Finding(code="compiler-broken", severity="error", message=message, evidence=evidence, fix=fix)
