"""The ways to find GPUs after NVML: running nvidia-smi, and reading the PCI bus or the device tree."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from envsmith.hardware import catalog
from envsmith.hardware.readings import Fault, Reading
from envsmith.model import Capability, Gpu
from envsmith.system import process

PCI_DEVICES = Path("/sys/bus/pci/devices")
DEVICE_TREE = Path("/proc/device-tree/compatible")
_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
_FIELDS = "index,name,uuid,driver_version,pci.device_id"
_EXIT_CODES: dict[int, Fault] = {4: "no-permission", 6: "no-devices", 9: "not-loaded", 12: "not-installed"}


@dataclass(frozen=True, kw_only=True)
class PciGpu:
    name: str
    bound_to: str
    """The Linux driver that has it, such as nouveau."""


def built_in_gpu(chips: dict[str, str]) -> Gpu | None:
    try:
        names = DEVICE_TREE.read_text(encoding="ascii", errors="replace").split("\0")
    except OSError:
        return None
    chip = next((chip for chip in chips if f"nvidia,{chip}" in names), None)
    return Gpu(name=chip, compute_capability=Capability.parse(chips[chip]), arm_only=True) if chip else None


def find_smi() -> str | None:
    folders = [os.environ.get("PATH", os.defpath), "/usr/lib/wsl/lib"]
    if os.name == "nt":
        system = Path(os.environ.get("WINDIR", "C:/Windows"), "System32")
        older = Path(os.environ.get("PROGRAMFILES", "C:/Program Files"), "NVIDIA Corporation", "NVSMI")
        folders[1:] = [str(system), str(older)]
    return shutil.which("nvidia-smi", path=os.pathsep.join(folders))


def run_smi(timeout: float) -> Reading:
    program = find_smi()
    if not program:
        return Reading(fault="not-installed")
    from envsmith.hardware.smi import parse_smi

    def ask(*arguments: str) -> Reading:
        outcome = process.run([program, *arguments], timeout=timeout)
        if outcome.timed_out:
            return Reading(fault="hung", evidence=(f"nvidia-smi: no answer in {timeout:g} s",))
        reading = parse_smi(f"{outcome.stdout}\n{outcome.stderr}")
        if not (reading.devices or reading.fault):
            reading.fault = _EXIT_CODES.get(outcome.returncode, "failed")
            said = outcome.tail.splitlines()[:2]
            reading.evidence = (f"nvidia-smi exited with {outcome.returncode}", *said)
        return reading

    # Drivers before 510 refuse a query that names compute_cap.
    for fields in (f"{_FIELDS},compute_cap", _FIELDS):
        reading = ask(f"--query-gpu={fields}", "--format=csv")
        if reading.fault != "failed":
            break
    if reading.devices and "MIG-" in os.environ.get("CUDA_VISIBLE_DEVICES", ""):
        instances = {device.uuid: device.mig_uuids for device in ask("-L").devices}
        for device in reading.devices:
            device.mig_uuids = instances.get(device.uuid, [])
            device.mig_enabled = bool(device.mig_uuids)
    return reading


def pci_gpus() -> list[PciGpu] | None:
    """NVIDIA's GPUs on the bus, with or without a driver. None where the bus cannot be read."""
    try:
        devices = sorted(PCI_DEVICES.iterdir())
    except OSError:
        return None
    nvidia = (device for device in devices if _value(device / "vendor") == _NVIDIA_VENDOR)
    found = [_pci_gpu(device) for device in nvidia if _value(device / "class").startswith(_DISPLAY_CLASS)]
    return found if devices else None


def _pci_gpu(device: Path) -> PciGpu:
    number, driver = _value(device / "device").removeprefix("0x"), device / "driver"
    model = catalog.model_with_pci_id(number)
    name = model.name if model else f"PCI device 10de:{number}"
    return PciGpu(name=name, bound_to=driver.resolve().name if driver.is_symlink() else "")


def _value(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii").strip()
    except OSError:
        return ""
