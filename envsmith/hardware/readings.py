"""What NVML or nvidia-smi said, before it is judged."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from envsmith.errors import InputError
from envsmith.hardware import catalog, matching, names
from envsmith.model import Capability, Gpu, Note, Platform

MOST_GPUS = 1024
CUT_OFF = ("...", "\u2026")
Fault = Literal["mismatch", "not-loaded", "not-installed", "no-devices", "no-permission", "hung", "failed"]

_FAULTS: dict[Fault, tuple[str, str]] = {
    "mismatch": (
        "NVIDIA's libraries and the loaded kernel module have different versions "
        "(driver/library version mismatch), as happens after a driver update",
        "reboot that machine, and reinstall the driver if that does not help",
    ),
    "not-loaded": ("the NVIDIA driver is not running", "reinstall the driver and reboot"),
    "not-installed": (
        "the NVIDIA driver was not found",
        "install NVIDIA's driver; a container needs `docker run --gpus all` or `apptainer --nv`",
    ),
    "no-devices": (
        "the NVIDIA driver finds no GPU",
        "look for NVRM lines in the output of `dmesg`; the GPU may need another driver",
    ),
    "no-permission": (
        "the NVIDIA driver denies this user access to the GPU",
        "check the permissions of /dev/nvidia*",
    ),
    "hung": (
        "the NVIDIA driver does not answer",
        "reboot, or allow more seconds with ENVSMITH_DETECT_TIMEOUT",
    ),
    "failed": ("the NVIDIA driver reports an error", "run nvidia-smi to see it; a reboot often helps"),
}


@dataclass(kw_only=True)
class Device:
    """One physical GPU, with as much as is known of it."""

    name: str = ""
    capability: Capability | None = None
    uuid: str = ""
    pci_id: str = ""
    mig_enabled: bool = False
    mig_uuids: list[str] = field(default_factory=list)

    def identify(self) -> Gpu | None:
        if self.capability:
            return names.reported_gpu(self.capability, self.name)
        if self.pci_id and (model := catalog.model_with_pci_id(self.pci_id)):
            return matching.agreed([model], self.name or model.name)
        return names.lookup_gpu(self.name)

    def unidentified(self) -> str:
        """Why `identify` gives nothing."""
        found = names.reported_models(self.name)
        if not found:
            return f'the GPU "{self.name}" is not one that envsmith knows'
        if self.name.endswith(CUT_OFF):
            return f'the GPU\'s name is cut off at "{self.name}", which does not tell its model'
        return f'the GPU name "{self.name}" is ambiguous: {names.choices(found)}'


@dataclass(kw_only=True)
class Reading:
    devices: list[Device] = field(default_factory=list)
    driver: str | None = None
    platform: Platform | None = None
    wsl: bool = False
    fault: Fault | None = None
    evidence: tuple[str, ...] = ()
    """The words in which the fault was reported."""
    lost: tuple[str, ...] = ()
    """What was said of GPUs that do not answer, beside those that do."""

    def warnings(self) -> tuple[Note, ...]:
        message = "A GPU does not answer and was left out. CUDA may fail on the others too, until a reboot."
        return (Note(code="gpu-lost", message=message, evidence=self.lost),) if self.lost else ()


class Problem(NamedTuple):
    """Why NVIDIA hardware that is there cannot be used or identified."""

    code: str
    cause: str
    remedy: str
    evidence: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        return f"{self.cause}; {self.remedy}"

    def as_error(self, origin: str = "") -> InputError:
        message = "\n  ".join([f"{origin}: {self.cause}" if origin else self.cause, *self.evidence])
        hint = (
            f"{self.remedy}. To continue without detection, name the GPU (--gpu V100) or use the CPU "
            "(--gpu none)"
        )
        return InputError(message, hint=hint, code=self.code)


def driver_problem(fault: Fault, evidence: tuple[str, ...], gpus: str = "") -> Problem:
    cause, remedy = _FAULTS[fault]
    code = "driver-library-mismatch" if fault == "mismatch" else "no-driver"
    return Problem(code, f"this machine has a GPU ({gpus}), but {cause}" if gpus else cause, remedy, evidence)
