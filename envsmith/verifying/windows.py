"""What goes wrong only on Windows."""

import re
from collections.abc import Iterator
from pathlib import Path

from envsmith.binaries.contents import Binary
from envsmith.model import Finding
from envsmith.verifying.installation import Installation
from envsmith.verifying.loader import Loader

_VISUAL_CPP = re.compile(r"(msvcp|vcruntime|vcomp|concrt)14\w*\.dll", re.IGNORECASE)


def windows_findings(
    installation: Installation, binaries: list[Binary], loader: Loader, fix: str
) -> Iterator[Finding]:
    needed = {name.lower() for binary in binaries for name in binary.needed if _VISUAL_CPP.fullmatch(name)}
    needed -= {binary.name.lower() for binary in binaries}
    if missing := [name for name in sorted(needed) if not loader.find(name)]:
        yield Finding(
            code="vc-runtime-missing",
            severity="error",
            message=f"The Visual C++ runtime is missing ({', '.join(missing)}), so the import "
            'fails with "DLL load failed".',
            evidence=tuple(loader.describe()),
            fix=f"install Microsoft's Visual C++ Redistributable for x64, or run: {fix}",
        )
    if toolkits := _toolkits(installation):
        runtimes = [dll for _, folder in loader.places for dll in sorted(folder.glob("cudart64_*.dll"))]
        picked = f"PATH picks {runtimes[0]} first" if runtimes else "PATH has none of them"
        yield Finding(
            code="cuda-installations",
            severity="info",
            message=f"This machine has CUDA {', '.join(each.name.lstrip('v') for each in toolkits)} "
            f"installed. {picked}.",
            evidence=tuple(map(str, toolkits)),
        )


def _toolkits(installation: Installation) -> list[Path]:
    """NVIDIA's installer puts each in one folder, and names it in a variable."""
    variables = installation.variables
    usual = Path(variables.get("PROGRAMFILES", "C:/Program Files"), "NVIDIA GPU Computing Toolkit", "CUDA")
    named = (Path(value) for name, value in variables.items() if name.startswith("CUDA_PATH"))
    return sorted({folder for folder in (*usual.glob("v*"), *named) if (folder / "bin").is_dir()})
