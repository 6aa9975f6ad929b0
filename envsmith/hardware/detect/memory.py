"""Who holds the GPUs' memory."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envsmith.hardware.detect import nvml
from envsmith.hardware.detect.visibility import selector, visible_devices


@dataclass(frozen=True, kw_only=True)
class Holder:
    pid: int
    name: str
    """Empty for another user's or another container's process."""
    mib: int | None
    """None on Windows, whose display driver does not tell."""


@dataclass(frozen=True, kw_only=True)
class GpuMemory:
    index: int
    name: str
    selector: str
    total_mib: int
    used_mib: int
    holders: tuple[Holder, ...]
    """The largest first."""
    taken: bool
    """Its compute mode admits one process at a time, and it has one."""

    @property
    def free_mib(self) -> int:
        """What another process could get."""
        return 0 if self.taken else self.total_mib - self.used_mib


def gpu_memory_holders() -> tuple[GpuMemory, ...]:
    """Of each GPU that a CUDA program started from here will see. Empty when NVML does not tell.

    A GPU in MIG mode is left out, since its memory is that of all of its instances.
    """
    try:
        return nvml.ask(_read, nvml.driver_seconds())
    except nvml.NvmlFault:
        return ()


def _read(library: Any) -> tuple[GpuMemory, ...]:
    handles = nvml.handles(library)
    devices = [nvml.read_device(library, handle) for handle in handles]
    shown, exclusive = visible_devices(devices), library.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
    return tuple(
        GpuMemory(
            index=index,
            name=device.name,
            selector=selector(device, devices),
            total_mib=memory.total >> 20,
            used_mib=memory.used >> 20,
            holders=_holders(library, handle),
            taken=nvml.optional(library, "nvmlDeviceGetComputeMode", handle) == exclusive
            and bool(_running(library, handle, "Compute")),
        )
        for index, (handle, device) in enumerate(zip(handles, devices, strict=True))
        if any(device is each for each in shown)
        and not device.mig_enabled
        and (memory := nvml.optional(library, "nvmlDeviceGetMemoryInfo", handle))
    )


def _running(library: Any, handle: Any, kind: str) -> list[Any]:
    call = f"nvmlDeviceGet{kind}RunningProcesses"
    # Drivers before 510 have only the second.
    return list(nvml.optional(library, call, handle) or nvml.optional(library, f"{call}_v2", handle) or ())


def _holders(library: Any, handle: Any) -> tuple[Holder, ...]:
    holders = {}
    for entry in (*_running(library, handle, "Graphics"), *_running(library, handle, "Compute")):
        mib = None if entry.usedGpuMemory is None else entry.usedGpuMemory >> 20
        holders[entry.pid] = Holder(pid=entry.pid, name=_process_name(library, entry.pid), mib=mib)
    return tuple(sorted(holders.values(), key=lambda holder: -(holder.mib or 0)))


def _process_name(library: Any, pid: int) -> str:
    with contextlib.suppress(UnicodeDecodeError):
        if name := nvml.optional(library, "nvmlSystemGetProcessName", pid):
            return str(name)
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text(encoding="utf-8", errors="replace").strip()
    return ""
