"""The ptxas and libdevice that an installed TensorFlow would get."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envsmith.matrix.platforms import is_windows
from envsmith.matrix.rows import Build
from envsmith.model import Finding, Severity
from envsmith.system import process
from envsmith.system.versions import numbers, series, within
from envsmith.verifying.installation import Installation

_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


def xla_findings(
    build: Build, installation: Installation, xla: dict[str, str], fix: str
) -> Iterator[Finding]:
    """`xla` says which releases use XLA in ordinary training, and which search NVIDIA's wheel by
    themselves.
    """
    if not within(build.version, xla["present"]):
        return
    roots = [Path(f"/usr/local/cuda-{build.cuda}"), Path("/usr/local/cuda")]
    if is_windows(installation.platform):
        roots = [Path(installation.variables.get("CUDA_PATH", ".")), Path()]
    if installation.folder and within(build.version, xla["finds_wheel"]):
        roots.insert(0, installation.folder / "nvidia" / "cuda_nvcc")
    with suppress(ValueError):
        flags = shlex.split(installation.variables.get("XLA_FLAGS", "").replace("\\", "/"))
        roots[:0] = [
            Path(flag.partition("=")[2]) for flag in flags if flag.startswith("--xla_gpu_cuda_data_dir=")
        ]
    needed = within(build.version, xla["by_default"])
    effect = "Ordinary training fails without it" if needed else "Only XLA, which is off by default, needs it"
    severity: Severity = "error" if needed else "warning"
    if not any((root / _LIBDEVICE).exists() for root in roots):
        evidence = tuple(f"searched {root / _LIBDEVICE}" for root in roots)
        message = f"XLA cannot find libdevice. {effect}."
        yield Finding(
            code="libdevice-not-found", severity=severity, message=message, evidence=evidence, fix=fix
        )
    folders = [
        *installation.variables.get("PATH", "").split(":" if not is_windows(installation.platform) else ";")
    ]
    beside = [str(root / "bin") for root in roots]
    ordered = [*beside[:-2], *folders, *beside[-2:]]
    ptxas = next(
        (found for folder in ordered if folder and (found := shutil.which("ptxas", path=folder))), None
    )
    release = (
        re.search(r"release (\d+\.\d+)", process.run([ptxas, "--version"], timeout=30).stdout)
        if ptxas
        else None
    )
    if not ptxas:
        yield Finding(
            code="ptxas-not-found", severity=severity, message=f"There is no ptxas. {effect}.", fix=fix
        )
    elif release and not Path(ptxas).resolve().is_relative_to(installation.prefix.resolve()):
        other = numbers(release[1])[0] > max(numbers(build.cuda or "0")[0], numbers(xla["oldest_ptxas"])[0])
        if other:
            message = (
                f"The only ptxas is of CUDA {series(release[1])}, from outside the environment. What "
                f"it compiles needs a driver for that CUDA, and it may not know the GPU. {effect}."
            )
            yield Finding(
                code="ptxas-not-found", severity="warning", message=message, evidence=(ptxas,), fix=fix
            )
