"""Asks NVML, the driver's own library, about the GPUs."""

import contextlib
import ctypes
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from envsmith.hardware.readings import Device, Fault, Reading
from envsmith.model import Capability
from envsmith.system.time_limits import seconds_for

_Answer = TypeVar("_Answer")
# WSL's folder is not always on the loader's path.
_LINUX_LIBRARIES = ("libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1")
# Keys are nvmlReturn_t values (nvml.h).
_FAULTS: dict[int, Fault] = {
    4: "no-permission",
    9: "not-loaded",
    12: "not-installed",
    17: "no-permission",
    18: "mismatch",
}


class NvmlFault(Exception):
    def __init__(self, fault: Fault, said: str = "") -> None:
        super().__init__(said)
        self.fault = fault
        self.evidence = (f"NVML: {said}",) if said else ()


def driver_seconds() -> float:
    # Without persistence mode, the driver takes a second or more for each GPU.
    return seconds_for("DETECT", 15)


def read_nvml(timeout: float) -> Reading:
    try:
        return ask(_read, timeout)
    except NvmlFault as failure:
        return Reading(fault=failure.fault, evidence=failure.evidence)


def ask(question: Callable[[Any], _Answer], timeout: float) -> _Answer:
    """Calls `question` with the initialised bindings. A stuck driver never returns, so a thread does it."""
    answers: list[_Answer | NvmlFault] = []

    def work() -> None:
        try:
            answers.append(_ask_now(question))
        except Exception as error:
            answers.append(error if isinstance(error, NvmlFault) else NvmlFault("failed", str(error)))

    thread = threading.Thread(target=work, name="nvml", daemon=True)
    thread.start()
    thread.join(timeout)
    answer = answers[0] if answers else NvmlFault("hung", f"no answer in {timeout:g} s")
    if isinstance(answer, NvmlFault):
        raise answer
    return answer


def optional(nvml: Any, function: str, *arguments: object) -> Any:
    """None where this driver or GPU lacks the call."""
    try:
        return getattr(nvml, function)(*arguments)
    except (nvml.NVMLError, nvml.NVMLLibraryMismatchError, AttributeError):
        return None


def handles(nvml: Any) -> list[Any]:
    """The GPUs that this process may open. A job's or container's limits hide the others."""
    found = []
    for index in range(nvml.nvmlDeviceGetCount()):
        try:
            found.append(nvml.nvmlDeviceGetHandleByIndex(index))
        except nvml.NVMLError_NoPermission:
            continue
    return found


def _ask_now(question: Callable[[Any], _Answer]) -> _Answer:
    # On Windows the bindings search both of NVML's folders themselves.
    if sys.platform != "win32" and not any(map(_loads, _LINUX_LIBRARIES)):
        raise NvmlFault("not-installed")
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            return question(pynvml)
        finally:
            optional(pynvml, "nvmlShutdown")
    except pynvml.NVMLError as error:
        said = f"error {error.value}"
        with contextlib.suppress(pynvml.NVMLError):
            said = str(error)
        fault = _FAULTS.get(error.value, "failed")
        raise NvmlFault(fault, "" if fault == "not-installed" else said) from None


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _read(nvml: Any) -> Reading:
    devices = [read_device(nvml, handle) for handle in handles(nvml)]
    return Reading(
        devices=devices, driver=nvml.nvmlSystemGetDriverVersion(), fault=None if devices else "no-devices"
    )


def read_device(nvml: Any, handle: Any) -> Device:
    capability = optional(nvml, "nvmlDeviceGetCudaComputeCapability", handle)
    pci = optional(nvml, "nvmlDeviceGetPciInfo", handle)
    mig_mode = optional(nvml, "nvmlDeviceGetMigMode", handle)
    device = Device(
        name=_name(nvml, handle),
        capability=capability and Capability(*capability),
        uuid=optional(nvml, "nvmlDeviceGetUUID", handle) or "",
        pci_id=f"{pci.pciDeviceId >> 16:04x}" if pci else "",
        mig_enabled=bool(mig_mode and mig_mode[0]),
    )
    if device.mig_enabled:
        for index in range(optional(nvml, "nvmlDeviceGetMaxMigDeviceCount", handle) or 0):
            if instance := optional(nvml, "nvmlDeviceGetMigDeviceHandleByIndex", handle, index):
                device.mig_uuids.append(optional(nvml, "nvmlDeviceGetUUID", instance) or "")
    return device


def _name(nvml: Any, handle: Any) -> str:
    try:
        return str(nvml.nvmlDeviceGetName(handle))
    except UnicodeDecodeError:  # Driver 555 on WSL answers with bytes that are not text.
        return ""
