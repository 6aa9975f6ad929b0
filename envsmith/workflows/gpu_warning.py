"""Warning, as a command starts, that the environment cannot use a GPU of this machine.

The driver is asked every time. Applying the rules takes far longer, so their answer is kept in the cache,
under a digest of all that it depends on.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from envsmith.building.environment import OWN_FOLDER, Environment
from envsmith.building.places import is_writable
from envsmith.system.aside import run_aside
from envsmith.system.files import write_text
from envsmith.system.resources import shipped
from envsmith.system.settings import Settings
from envsmith.system.shell import command_line

if TYPE_CHECKING:
    from envsmith.hardware.readings import Reading

SWITCH = "ENVSMITH_NO_GPU_CHECK"
_PATIENCE_SECONDS = 0.03


def warn_of_gpus(environment: Environment, settings: Settings, say: Callable[[str], None]) -> None:
    """If the driver takes long, this returns, and any warning comes while the command runs."""

    def check(driver_answered: Callable[[], None]) -> None:
        from envsmith.hardware.detect.nvml import driver_seconds, read_nvml

        reading = read_nvml(driver_seconds())
        driver_answered()
        if not reading.fault and (lines := _remembered(environment, reading, settings)):
            way_out = command_line(["envsmith", "resolve", "--lock", environment.prefix])
            say(
                "\n  ".join([f"warning: {lines[0]}", *lines[1:]])
                + f"\nhint: for the ways forward, run {way_out}"
            )

    if not os.environ.get(SWITCH):
        # Where no answer can be kept, waiting for the rules would slow every command, not just the first.
        run_aside(check, _PATIENCE_SECONDS, to_the_end=is_writable(settings.cache_dir))


def _remembered(environment: Environment, reading: "Reading", settings: Settings) -> list[str]:
    import hashlib

    facts = repr(list(_facts(environment, reading, settings))).encode(errors="replace")
    file = settings.cache_dir / "gpu-verdicts" / hashlib.sha256(facts).hexdigest()[:32]
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [str(line) for line in json.loads(file.read_bytes())["lines"]]
    lines = _judged(environment, reading)
    with suppress(OSError):
        write_text(file, json.dumps({"lines": lines}))
    return lines


def _facts(environment: Environment, reading: "Reading", settings: Settings) -> Iterator[object]:
    """Nothing here tells like nodes of a cluster apart, so they share an answer."""
    from envsmith.hardware.detect.visibility import VARIABLE, visible_devices

    yield (environment.prefix / OWN_FOLDER / "conda-lock.yml").read_bytes()
    yield reading.driver, os.environ.get(VARIABLE), os.environ.get("CUDA_DEVICE_ORDER")
    for devices in (reading.devices, visible_devices(reading.devices)):
        yield [(each.name, each.capability, each.pci_id) for each in devices]
    # The rules and their data, which an upgrade or a scan may change.
    package = Path(__file__).parents[1]
    for top in (package / "resolver", shipped("matrices"), settings.data_dir / "measured"):
        for folder, inner, names in os.walk(top):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for name in sorted(names):
                status = os.stat(f"{folder}/{name}")  # noqa: PTH116
                yield folder, name, status.st_mtime_ns, status.st_size


def _judged(environment: Environment, reading: "Reading") -> list[str]:
    """A headline and its reasons, or nothing if all is well."""
    from envsmith.hardware.detect.host import host_with
    from envsmith.hardware.detect.visibility import VARIABLE
    from envsmith.workflows.host import objections_here

    lock = environment.lock
    if not lock.target.gpus:
        return []
    if (own := lock.runtime_variables().get(VARIABLE)) is not None:
        os.environ.setdefault(VARIABLE, own)  # As activation will.
    host = host_with(reading)
    objections = {gpu.name: objections_here(lock, gpu, host) for gpu in dict.fromkeys(host.gpus)}
    if not (unfit := [name for name, reasons in objections.items() if reasons]):
        return []
    lines = [f"This environment cannot use this machine's {' or '.join(unfit)}."]
    lines += dict.fromkeys(reason.message for reasons in objections.values() for reason in reasons)
    if fit := [name for name in objections if name not in unfit]:
        lines.append(f"It can use the {' and the '.join(fit)}, which {VARIABLE} can select.")
    return lines + [note.message for note in host.warnings if note.code == "device-order"]
