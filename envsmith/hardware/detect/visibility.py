"""Which of a machine's GPUs CUDA will show to a program."""

from os import environ

from envsmith.hardware.readings import Device
from envsmith.model import Note
from envsmith.released import TITLE

VARIABLE = "CUDA_VISIBLE_DEVICES"


def visible_devices(devices: list[Device]) -> list[Device]:
    """In the order written. As in CUDA, the first entry that names no GPU ends the list."""
    if VARIABLE not in environ:
        return _of_job(devices)
    chosen: list[Device] = []
    for entry in environ[VARIABLE].split(","):
        named = _named(entry.strip(), devices)
        if not named:
            break
        chosen += [device for device in named if all(device is not other for other in chosen)]
    return chosen


def selector(device: Device, devices: list[Device]) -> str:
    """The value of the variable that shows a program this one of the visible devices, and no other."""
    if device.mig_enabled:
        # The instance that was granted, as the others on that GPU are someone else's.
        entries = map(str.strip, environ.get(VARIABLE, "").split(","))
        granted = (entry for entry in entries if any(each is device for each in _named(entry, devices)))
        if entry := next(granted, None):
            return entry
    # A number means another GPU to CUDA than to nvidia-smi where the models differ.
    return device.uuid or str(next(index for index, each in enumerate(devices) if each is device))


def visibility_warnings(devices: list[Device], shown: list[Device]) -> list[Note]:
    warnings = []
    by_index = environ.get(VARIABLE, "").strip()[:1].isdigit()
    mixed = len({device.capability or device.name for device in devices}) > 1
    some_hidden = 0 < len(shown) < len(devices)
    if by_index and mixed and some_hidden and environ.get("CUDA_DEVICE_ORDER") != "PCI_BUS_ID":
        message = (
            f"{VARIABLE}={environ[VARIABLE]} was read in nvidia-smi's order, but CUDA numbers different GPUs "
            f"fastest first. Set CUDA_DEVICE_ORDER=PCI_BUS_ID so that {TITLE} gets the same ones."
        )
        warnings.append(Note(code="device-order", message=message))
    for name in dict.fromkeys(device.name for device in shown if device.mig_enabled and not device.mig_uuids):
        message = (
            f"{name} is in MIG mode and shows no instance, so nothing can run on it until one is created."
        )
        warnings.append(Note(code="mig-no-instance", message=message))
    return warnings


def _named(entry: str, devices: list[Device]) -> list[Device]:
    if entry.isascii() and entry.isdigit() and len(entry) < 6:
        return devices[int(entry) : int(entry) + 1]
    if entry.startswith(("GPU-", "MIG-GPU-")):
        prefix = entry.removeprefix("MIG-").partition("/")[0].lower()
        owners = [device for device in devices if device.uuid.lower().startswith(prefix)]
        return owners if len(owners) == 1 else []
    if entry.startswith("MIG-"):
        if not any(device.mig_uuids for device in devices):
            # The instances cannot be listed from here, so any of the GPUs may hold this one.
            return [device for device in devices if device.mig_enabled] or devices
        return [device for device in devices if any(uuid.startswith(entry) for uuid in device.mig_uuids)]
    return []


def _of_job(devices: list[Device]) -> list[Device]:
    """Some sites' Slurm does not set CUDA's variable. Slurm's own has the GPUs' indices on the node."""
    granted = (environ.get("SLURM_STEP_GPUS") or environ.get("SLURM_JOB_GPUS") or "").split(",")
    if len(granted) >= len(devices):
        return devices
    return [device for index, device in enumerate(devices) if str(index) in granted] or devices
