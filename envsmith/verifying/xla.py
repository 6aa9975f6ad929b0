"""The ptxas and libdevice that XLA would get in an installed framework."""

import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from envsmith.matrix.rows import Build
from envsmith.model import Finding, Severity
from envsmith.system import process
from envsmith.system.versions import numbers
from envsmith.verifying.habits import Xla
from envsmith.verifying.installation import Installation

_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"


class Ptxas(NamedTuple):
    path: str
    cuda: str | None


def find_ptxas(build: Build, installation: Installation, xla: Xla) -> Ptxas | None:
    first, last = _chosen_toolkits(installation, xla), _default_toolkits(build, installation)
    on_path = installation.variables.get("PATH", "").split(installation.platform.path_separator)
    folders = [*(str(root / "bin") for root in first), *on_path, *(str(root / "bin") for root in last)]
    path = next(filter(None, (shutil.which("ptxas", path=folder) for folder in folders if folder)), None)
    if path is None:
        return None
    said = re.search(r"release (\d+\.\d+)", process.run([path, "--version"], timeout=30).stdout)
    return Ptxas(path, said[1] if said else None)


def xla_findings(
    build: Build, installation: Installation, xla: Xla, ptxas: Ptxas | None, fix: str
) -> Iterator[Finding]:
    first, last = _chosen_toolkits(installation, xla), _default_toolkits(build, installation)
    severity: Severity = "error" if xla.by_default else "warning"
    effect = (
        "Ordinary training fails without it"
        if xla.by_default
        else "Only XLA, which is off by default, needs it"
    )
    if not any((root / _LIBDEVICE).exists() for root in (*first, *last)):
        evidence = tuple(f"searched {root / _LIBDEVICE}" for root in (*first, *last))
        message = f"XLA cannot find libdevice. {effect}."
        yield Finding(
            code="libdevice-not-found", severity=severity, message=message, evidence=evidence, fix=fix
        )
    if not ptxas:
        message = f"There is no ptxas. {effect}."
        yield Finding(code="ptxas-not-found", severity=severity, message=message, fix=fix)
        return
    outside = not Path(ptxas.path).resolve().is_relative_to(installation.prefix.resolve())
    newest_major = max(numbers(build.cuda or "0")[0], numbers(xla.oldest_ptxas)[0])
    if ptxas.cuda and outside and numbers(ptxas.cuda)[0] > newest_major:
        message = (
            f"The only ptxas is from CUDA {ptxas.cuda}, outside the environment. The code that "
            f"it compiles needs a driver for that CUDA, and it may not support the GPU. {effect}."
        )
        yield Finding(
            code="ptxas-not-found", severity="warning", message=message, evidence=(ptxas.path,), fix=fix
        )


def _chosen_toolkits(installation: Installation, xla: Xla) -> list[Path]:
    """Where XLA looks before PATH."""
    roots = []
    with suppress(ValueError):
        flags = shlex.split(installation.variables.get("XLA_FLAGS", "").replace("\\", "/"))
        roots = [Path(f.partition("=")[2]) for f in flags if f.startswith("--xla_gpu_cuda_data_dir=")]
    roots += [Path(named)] if (named := installation.variables.get(xla.variable)) else []
    return roots + [installation.folder / each for each in xla.wheels if installation.folder]


def _default_toolkits(build: Build, installation: Installation) -> list[Path]:
    if installation.platform.windows:
        return [Path(installation.variables.get("CUDA_PATH", ".")), Path()]
    return [Path(f"/usr/local/cuda-{build.cuda}"), Path("/usr/local/cuda")]
