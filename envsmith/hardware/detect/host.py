"""This machine, as it really is."""

import os
import platform
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.hardware import values
from envsmith.hardware.detect import fallbacks, nvml, visibility
from envsmith.hardware.detect.nvml import driver_seconds
from envsmith.hardware.readings import Problem, Reading, driver_problem
from envsmith.matrix.platforms import platforms
from envsmith.model import Gpu, Note, Platform, Target

_PF_AVX_INSTRUCTIONS_AVAILABLE = 39
_XSTATE_MASK_AVX = 4


@dataclass(frozen=True, kw_only=True)
class Host:
    platform: Platform | None
    """None where envsmith builds no environments: macOS, other processors, Linux without glibc."""
    description: str
    """Such as "macOS on arm64"."""
    glibc: str | None = None
    avx: bool | None = None
    wsl: bool = False
    gpus: tuple[Gpu, ...] = ()
    """Those that a CUDA program started from here will see."""
    selectors: tuple[str, ...] = ()
    """For each of those, the CUDA_VISIBLE_DEVICES that leaves a program just that one."""
    hidden_gpus: int = 0
    """How many more there are, which CUDA_VISIBLE_DEVICES or a job's limits hide."""
    driver: str | None = None
    problem: Problem | None = None
    warnings: tuple[Note, ...] = ()

    def as_target(self) -> Target:
        return Target(
            platform=self.platform or values.parse_platform("linux"),
            gpus=self.gpus,
            driver=self.driver,
            glibc=self.glibc,
            avx=self.avx,
            wsl=self.wsl,
        )


def detect_host(*, with_gpus: bool = True) -> Host:
    """A missing or stuck driver is part of the answer, not an error."""
    return host_with(_read_driver()) if with_gpus and sys.platform != "darwin" else _system()


def host_with(reading: Reading) -> Host:
    """This machine, given what its driver has said."""
    host = _system()
    chips = platforms()[host.platform].chips if host.platform else None
    if reading.fault and chips and (gpu := fallbacks.built_in_gpu(chips)):
        return replace(host, gpus=(gpu,), selectors=("0",))
    if reading.fault:
        return _explain_fault(host, reading)
    shown = visibility.visible_devices(reading.devices)
    known = [(device, gpu) for device in shown if (gpu := device.identify())]
    unknown = [device.unidentified() for device in shown if not device.identify()]
    return replace(
        host,
        gpus=tuple(gpu for _, gpu in known),
        selectors=tuple(visibility.selector(device, reading.devices) for device, _ in known),
        hidden_gpus=len(reading.devices) - len(shown),
        driver=reading.driver if re.fullmatch(values.DRIVER_PATTERN, reading.driver or "") else None,
        problem=Problem("unknown-gpu", unknown[0], "look up its compute capability") if unknown else None,
        warnings=(*reading.warnings(), *visibility.visibility_warnings(reading.devices, shown)),
    )


def _read_driver() -> Reading:
    first = nvml.read_nvml(driver_seconds())
    # nvidia-smi is built on NVML, so it would hang too.
    if first.fault in (None, "hung"):
        return first
    second = fallbacks.run_smi(driver_seconds())
    return second if not second.fault or first.fault == "not-installed" else first


def _explain_fault(host: Host, reading: Reading) -> Host:
    """Tells a GPU whose driver is missing or broken from no GPU."""
    assert reading.fault
    on_bus = None if host.wsl else fallbacks.pci_gpus()
    if reading.fault == "no-devices" and (not on_bus or "SLURM_JOB_ID" in os.environ):
        return replace(host, hidden_gpus=len(on_bus or ()))
    if reading.fault == "not-installed" and not on_bus and not reading.evidence:
        return host
    if reading.fault in ("not-loaded", "not-installed") and on_bus == []:
        # Clusters and cloud images put the driver's files on machines that have no GPU.
        message = (
            "NVIDIA's tools are installed, but its driver is not running and no GPU of its is on the PCI bus."
        )
        return replace(host, warnings=(Note(code="no-driver", message=message, evidence=reading.evidence),))
    others = sorted({gpu.bound_to for gpu in on_bus or ()} - {"", "nvidia"})
    evidence = (*reading.evidence, *(f"the GPU is bound to the {name} kernel driver" for name in others))
    gpus = " and ".join(dict.fromkeys(gpu.name for gpu in on_bus or ()))
    return replace(host, problem=driver_problem(reading.fault, evidence, gpus))


def _system() -> Host:
    if sys.platform == "win32":
        # platform.machine() starts a program there.
        variables = os.environ
        machine = variables.get("PROCESSOR_ARCHITEW6432") or variables.get("PROCESSOR_ARCHITECTURE", "AMD64")
        ours = values.platform_called(f"win-{machine}")
        return Host(platform=ours, description=f"Windows on {machine}", avx=_windows_avx() if ours else None)
    machine = platform.machine()
    if sys.platform != "linux":
        name = "macOS" if sys.platform == "darwin" else platform.system()
        return Host(platform=None, description=f"{name} on {machine}")
    ours, glibc = values.platform_called(f"linux-{machine}"), _glibc()
    if not (ours and glibc):
        return Host(platform=None, description=f"Linux on {machine}" + ("" if glibc else ", without glibc"))
    wsl = "microsoft" in platform.release().lower()
    description = f"{'WSL' if wsl else 'Linux'} on {machine}"
    return Host(platform=ours, description=description, glibc=glibc, avx=_linux_avx(), wsl=wsl)


def _glibc() -> str | None:
    try:
        match = re.match(r"glibc (\d+\.\d+)", os.confstr("CS_GNU_LIBC_VERSION") or "")
    except (OSError, ValueError):
        return None
    return match[1] if match else None


def _linux_avx() -> bool | None:
    try:
        with Path("/proc/cpuinfo").open(encoding="ascii", errors="replace") as lines:
            return next(("avx" in line.split() for line in lines if line.startswith("flags")), None)
    except OSError:
        return None


def _windows_avx() -> bool | None:
    import ctypes

    try:
        windows = ctypes.CDLL("kernel32")
        if windows.IsProcessorFeaturePresent(_PF_AVX_INSTRUCTIONS_AVAILABLE):
            return True
        # Before Windows 10 2004, that call does not know AVX and always says no.
        return bool(windows.GetEnabledXStateFeatures() & _XSTATE_MASK_AVX)
    except (OSError, AttributeError):
        return None
