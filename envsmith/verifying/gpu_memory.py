"""GPU memory that other processes hold."""

from collections.abc import Iterator, Sequence

from envsmith.hardware.detect.memory import GpuMemory
from envsmith.matrix.frameworks import Framework
from envsmith.model import Finding

_LEAST_FREE_MIB = 600
"""cuBLAS and cuDNN need about this much just to start."""


def is_full(gpu: GpuMemory) -> bool:
    return gpu.free_mib < _LEAST_FREE_MIB


def memory_findings(
    frameworks: Sequence[Framework], gpus: Sequence[GpuMemory], others: int = 0
) -> Iterator[Finding]:
    """A full GPU is an error only where no other is free. `others` counts those of unknown memory."""
    settings = (f"{name}={value}" for each in frameworks for name, value in each.gpu_variables.items())
    variables = " ".join(dict.fromkeys(settings))
    for gpu in gpus:
        freest = max(gpus, key=lambda each: each.free_mib)
        if gpu.free_mib >= max(gpu.total_mib // 2, _LEAST_FREE_MIB):
            continue
        named = [f"{each.name or 'a hidden process'} (pid {each.pid})" for each in gpu.holders]
        sizes = [f" holds {each.mib:,} MiB" if each.mib else "" for each in gpu.holders]
        holder = named[0] if named else "processes that cannot be seen from here"
        state = f"has {gpu.free_mib:,} of its {gpu.total_mib:,} MiB free. The rest is held by {holder}"
        if gpu.taken:
            state = f"allows only one process at a time, and is in use by {holder}"
        fix = "stop that process or restart its notebook or R session"
        fix += f", and start programs with {variables}" if variables else ""
        if freest is not gpu and not is_full(freest):
            fix = f"start programs with CUDA_VISIBLE_DEVICES={freest.selector}, which is GPU {freest.index}"
        yield Finding(
            code="gpu-memory-held",
            severity="error" if is_full(freest) and not others else "warning",
            message=f"GPU {gpu.index} ({gpu.name}) {state}.",
            evidence=tuple(name + size for name, size in zip(named, sizes, strict=True)),
            fix=fix,
        )
