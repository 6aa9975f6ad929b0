"""A saved machine: the output of `envsmith detect --json`, or of nvidia-smi."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from envsmith.errors import InputError
from envsmith.hardware import names, values
from envsmith.hardware.readings import CUT_OFF, MOST_GPUS, Device, driver_problem
from envsmith.model import Gpu, Json, Target
from envsmith.system.faults import did_you_mean
from envsmith.system.files import MAX_TEXT_BYTES, decode, read_text

_Value = TypeVar("_Value")
_SAVE_IT = "on that machine, save the output of `envsmith detect --json` or of `nvidia-smi`"
_KEYS = ("platform", "driver", "gpus", "glibc", "avx", "wsl")


def read_machine(path: Path, *, with_gpus: bool = True) -> Target:
    """The machine in a file ("-" is standard input). Without `with_gpus`, its GPUs are not judged."""
    text = decode(sys.stdin.buffer.read(MAX_TEXT_BYTES), "-") if str(path) == "-" else read_text(path)
    return parse_machine(text, str(path), with_gpus=with_gpus)


def parse_machine(text: str, origin: str, *, with_gpus: bool = True) -> Target:
    # A shell's prompt, a code fence or a warning may stand around the object.
    start = re.search(r'^[^\S\n]*\{\s*(["\'}\u201c/]|\w+:)', text, re.MULTILINE)
    if not start:
        return _from_smi(text, origin, with_gpus)
    try:
        # Numbers stay as written: glibc 2.30 is not 2.3.
        decoder = json.JSONDecoder(parse_float=str, parse_int=str)
        data, _ = decoder.raw_decode(text, text.index("{", start.start()))
    except json.JSONDecodeError as error:
        raise InputError(f"{origin}:{error.lineno}: broken JSON: {error.msg}", hint=_SAVE_IT) from None
    except RecursionError:
        raise InputError(f"{origin}: the JSON is nested too deeply", hint=_SAVE_IT) from None
    if isinstance(data.get("error"), dict):
        failure = data["error"]
        raise InputError(
            f"{origin} records a failed detection: {failure.get('message')}",
            hint=str(failure.get("hint") or _SAVE_IT),
            code=str(failure.get("code") or ""),
        )
    # `resolve --json` holds a target too.
    data = data["target"] if isinstance(data.get("target"), dict) else data
    return target_from_json(data if with_gpus else data | {"gpus": []}, origin)


def target_from_json(data: Json, origin: str) -> Target:
    """The inverse of Target.to_json. All of the object's faults are reported together."""
    faults: list[InputError] = []

    def read(key: str, value: Any, parse: Callable[[Any], _Value]) -> _Value | None:
        try:
            return None if value is None else parse(value)
        except InputError as error:
            faults.append(InputError(f"{origin}: {key}: {error.message}", hint=error.hint))
            return None

    def read_value(key: str, parse: Callable[[str], str]) -> str | None:
        return read(key, data.get(key), lambda value: parse(str(value)))

    listed = data.get("gpus")
    if not isinstance(listed, list):
        raise InputError(f'{origin} does not describe a machine: it has no list "gpus"', hint=_SAVE_IT)
    _check_count(len(listed), origin)
    for key in data.keys() - _KEYS:
        # Keys of later versions pass. A misspelt one would silently lose a limit.
        if meant := did_you_mean(key, [key for key in _KEYS if key not in data]):
            faults.append(InputError(f'{origin}: unknown key "{key}"; {meant}'))
    gpus = [read(f"gpus[{position}]", entry or "", _gpu) for position, entry in enumerate(listed)]
    target = Target(
        platform=read_value("platform", values.parse_platform) or values.default_platform(),
        gpus=tuple(gpu for gpu in gpus if gpu),
        driver=read_value("driver", values.parse_driver),
        glibc=read_value("glibc", values.parse_glibc),
        avx=read("avx", data.get("avx"), _flag),
        wsl=bool(read("wsl", data.get("wsl"), _flag)),
    )
    if faults:
        raise InputError("\n".join(fault.message for fault in faults), hint=faults[0].hint or _SAVE_IT)
    return target


def _check_count(gpus: int, origin: str) -> None:
    if gpus > MOST_GPUS:
        raise InputError(f"{origin} lists more than {MOST_GPUS:,} GPUs", hint="keep one of each model")


def _flag(value: object) -> bool:
    if isinstance(value, bool):
        return value
    raise InputError("expected true or false")


def _gpu(entry: object) -> Gpu:
    fields = entry if isinstance(entry, dict) else {"name": entry}
    name, given = fields.get("name") or "", fields.get("compute_capability")
    if not isinstance(name, str) or not (name or given):
        raise InputError('expected an object with "name" and "compute_capability"')
    if given is None:
        described = names.parse_gpus([name])
        if len(described) != 1:
            raise InputError(f'"{name}" is not the name of one GPU')
        return described[0]
    capability = names.read_capability(str(given).strip())
    if not capability:
        raise InputError(f'"{given}" is not a compute capability', hint='write it like "8.6"')
    if fields.get("arm_only") is True:
        return Gpu(name=name, compute_capability=capability, arm_only=True)
    return names.reported_gpu(capability, " ".join(name.split()))


def _from_smi(text: str, origin: str, with_gpus: bool) -> Target:
    from envsmith.hardware.smi import parse_smi

    reading = parse_smi(text)
    _check_count(len(reading.devices), origin)
    if reading.fault and with_gpus:
        raise driver_problem(reading.fault, reading.evidence).as_error(origin)
    if not reading.devices and (with_gpus or not (reading.driver or reading.fault)):
        raise InputError(f"{origin} {'lists no GPU' if text.strip() else 'is empty'}", hint=_SAVE_IT)
    return Target(
        platform=reading.platform or values.default_platform(),
        gpus=tuple(_identified(device, origin) for device in reading.devices if with_gpus),
        driver=reading.driver,
        wsl=reading.wsl,
        warnings=reading.warnings(),
    )


def _identified(device: Device, origin: str) -> Gpu:
    if gpu := device.identify():
        return gpu
    listing = "-L" if device.name.endswith(CUT_OFF) else "--query-gpu=name,compute_cap --format=csv"
    raise InputError(
        f"{origin}: {device.unidentified()}",
        hint=f"add the output of `nvidia-smi {listing}` to the file, or name the GPU with --gpu",
        code="ambiguous-gpu" if names.reported_models(device.name) else "unknown-gpu",
    )
