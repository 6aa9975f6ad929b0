"""Reads nvidia-smi's output out of any text: the table of any era, -L, -q, -q -x and CSV queries."""

import csv
import re
from collections.abc import Iterator

from envsmith.hardware import names
from envsmith.hardware.readings import MOST_GPUS, Device, Fault, Reading
from envsmith.hardware.values import DRIVER_PATTERN, parse_platform
from envsmith.model import Capability
from envsmith.system.versions import numbers

_LOST = r"Unable to determine the device handle"
_FAULTS: dict[Fault, str] = {
    "mismatch": r"driver/library version mismatch",
    "not-loaded": r"couldn.t communicate with (the )?NVIDIA driver|NVML: Driver Not Loaded",
    "no-permission": r"NVML: (Insufficient Permissions|GPU access blocked)|have suff?icient permissions",
    "not-installed": r"nvidia-smi(\.exe)?\W+(command not found|not found|is not recognized)"
    r"|command not found: nvidia-smi|couldn.t find libnvidia-ml",
    "no-devices": r"No devices (were )?found",
    "failed": rf"Failed to initialize NVML|{_LOST}|NVIDIA-SMI has failed",
}
_DRIVER = rf"(?:Driver[ _]Version|KMD[ _]Version)\s*[:>]\s*({DRIVER_PATTERN})(?![\d.])"
_BUS = r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d"
_MODE = r" (?:On|Off|TCC|WDDM|MCDM|N/A|ERR!)\*?"
# Drivers before 319 print no mode, and a Jetson has no bus.
_TABLE_ROW = rf"\| ?(\d+)\.? ([^|\n]+?)(?:(?:{_MODE})? ?\| ?({_BUS})|{_MODE} ?\| ?N/A)"
_LISTED = r"\bGPU (\d+): ([^|]+?)(?: \(UUID: ?([^)]*)\)?.*)?$"
_WINDOWS_MODE = r"TCC/WDDM|Driver-Model| (WDDM|TCC|MCDM) ?\||Current ?: (WDDM|TCC)|<current_dm>(WDDM|TCC)"
_COLUMNS = {
    "name": "name",
    "gpu_name": "name",
    "compute_cap": "capability",
    "compute_capability": "capability",
    "driver_version": "driver",
    "uuid": "uuid",
    "gpu_uuid": "uuid",
    "pci.device_id": "pci_id",
    "index": "index",
}
_BRANDED = r"(NVIDIA|Tesla|GeForce|Quadro|TITAN|GRID|NVS|RTX|[AH][18]00)[ -][\w ().-]+"


def parse_smi(text: str) -> Reading:
    """Whatever the text tells of GPUs and the driver. It never raises; other text gives an empty reading."""
    lines = _lines(text)
    # A query that went through a spreadsheet has tabs for its commas.
    rows = list(_csv_rows(lines))
    if not rows and "\t" in text:
        rows = list(_csv_rows(_lines(text.replace("\t", ","))))
    text = "\n".join(lines)
    forms = [_from_rows(rows), _from_report(lines), _from_list(lines), _from_table(text)]
    reading = Reading(devices=_merged([form[: MOST_GPUS + 1] for form in forms]))
    drivers = re.findall(_DRIVER, text, re.IGNORECASE) + [row.get("driver", "") for row in rows]
    drivers = [driver for driver in drivers if re.fullmatch(DRIVER_PATTERN, driver)]
    reading.driver = min(drivers, key=numbers, default=None)
    _read_platform(text, reading)
    if reading.devices:
        reading.lost = tuple(dict.fromkeys(line for line in lines if re.search(_LOST, line)))
    else:
        _read_fault(lines, reading)
    return reading


def _lines(text: str) -> list[str]:
    """Chat programs, mail and web pages change the spacing, so none of it is relied on."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text).splitlines()
    return [" ".join(line.split()).lstrip("> ") for line in plain if line.strip() and len(line) < 2000]


def _merged(forms: list[list[Device]]) -> list[Device]:
    """Several forms usually show the same GPUs, so the one that tells most counts.

    A GPU that cannot be one of those comes from another machine's output, and is added.
    """
    best, *others = sorted(forms, key=_worth, reverse=True)
    devices = list(best)
    for form in others:
        seen = {gpu.compute_capability for device in devices if (gpu := device.identify())}
        devices += [device for device in form if _is_another(device, devices, seen)]
    return devices


def _is_another(device: Device, devices: list[Device], seen: set[Capability]) -> bool:
    if any(known.name.startswith(device.name.removesuffix("...")) for known in devices if device.name):
        return False
    gpu = device.identify()
    return gpu is not None and gpu.compute_capability not in seen


def _worth(devices: list[Device]) -> tuple[int, int, int]:
    told = sum(device.identify() is not None for device in devices)
    return len(devices), told, -sum(device.name.endswith("...") for device in devices)


def _from_table(text: str) -> list[Device]:
    # `nvidia-smi -l` prints the same rows again and again.
    rows = dict.fromkeys(re.findall(_TABLE_ROW, text))
    return [Device(name=name) for _, name, _ in rows]


def _from_list(lines: list[str]) -> list[Device]:
    devices: dict[tuple[str, ...], Device] = {}
    last = None
    for line in lines:
        listed = re.search(_LISTED, line)
        if listed and (listed[3] is not None or re.fullmatch(_BRANDED, listed[2])):
            last = devices.setdefault(listed.groups(), Device(name=listed[2], uuid=listed[3] or ""))
        elif last and (instance := re.search(r"\bMIG .*\(UUID: (MIG-[^)]+)", line)):
            last.mig_enabled = True
            last.mig_uuids.append(instance[1])
    return list(devices.values())


def _from_report(lines: list[str]) -> list[Device]:
    devices: list[Device] = []
    for line in lines:
        pair = re.match(r"<(\w+)>(.*)</", line) or re.match(r"([\w ]+?) ?: (.*)", line)
        key, value = (pair[1].lower().replace("_", " "), pair[2].strip()) if pair else ("", "")
        if key == "product name":
            devices.append(Device(name=value))
        elif devices and key in ("gpu uuid", "uuid"):
            devices[-1].uuid = value
        elif devices and key in ("device id", "pci device id"):
            devices[-1].pci_id = devices[-1].pci_id or _pci_id(value)
    # dmidecode has a "Product Name" too.
    return [device for device in devices if device.uuid.startswith("GPU-") or device.identify()]


def _csv_rows(lines: list[str]) -> Iterator[dict[str, str]]:
    columns, separator = list[str](), ","
    for line in lines:
        cells = _cells(line, separator, len(columns))
        if query := re.search(r"--query-gpu[= ]\"?'?([\w.,]+)", line):
            columns = [_COLUMNS.get(name, "") for name in query[1].split(",")]
        elif {"name", "capability", "driver", "pci_id"} & set(header := list(map(_column, cells))):
            columns, separator = header, ";" if ";" in line else ","
        else:
            row = dict(zip(columns, cells, strict=True)) if len(cells) == len(columns) else {}
            if row := row if row and _is_row(row, cells) else _guess_columns(cells):
                yield row


def _cells(line: str, separator: str, expected: int) -> list[str]:
    """A spreadsheet may part them with semicolons, and quotes a cell that holds its separator."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(' "`') for cell in (cells if len(cells) == expected > 1 else re.split(r"[,;]", line))]


def _column(heading: str) -> str:
    return _COLUMNS.get(re.sub("[ -]", "_", heading.lower()), "")


def _is_row(row: dict[str, str], cells: list[str]) -> bool:
    """Whether these are a GPU's values. Prose or a prompt after the query can have as many commas."""
    return bool(
        _capability(row.get("capability", ""))
        or re.fullmatch(DRIVER_PATTERN, row.get("driver", ""))
        or _pci_id(row.get("pci_id", ""))
        or re.fullmatch(_BRANDED, row.get("name", ""))
        or ("name" in row and any(re.fullmatch(r"\d+( MiB)?|GPU-\S+", cell) for cell in cells))
        or names.reported_models(row.get("name", ""))
    )


def _guess_columns(cells: list[str]) -> dict[str, str]:
    """A row of `--format=csv,noheader`, whose columns are told by their values."""
    name = next((cell for cell in cells if re.fullmatch(_BRANDED, cell)), "")
    if not name or name.startswith("NVIDIA-SMI"):
        return {}
    row = {"name": name}
    known = {model.capability for model in names.reported_models(name)}
    for cell in cells:
        # With `nounits`, 250.00 is a power limit. No limit has hundredths, and no driver ends in .00.
        if re.fullmatch(r"[3-9]\d\d\.\d{2,3}(\.\d\d)?", cell) and not _could_be_power(cell, cells):
            row["driver"] = cell
        elif (capability := _capability(cell)) and (capability in known or not known):
            row["capability"] = cell
        elif _pci_id(cell):
            row["pci_id"] = cell
        elif cell.startswith("GPU-"):
            row["uuid"] = cell
    return row if known or len(row) > 1 else {}


def _could_be_power(cell: str, cells: list[str]) -> bool:
    rivals = [other for other in cells if re.fullmatch(r"[3-9]\d\d\.(?!00$)\d+(\.\d+)?", other)]
    return cell.count(".") == 1 and rivals != [cell]


def _from_rows(rows: list[dict[str, str]]) -> list[Device]:
    devices = {}
    for position, row in enumerate(rows):
        device = Device(
            name=row.get("name", ""),
            capability=_capability(row.get("capability", "")),
            uuid=row.get("uuid", ""),
            pci_id=_pci_id(row.get("pci_id", "")),
        )
        if device.name or device.capability or device.pci_id:
            devices[row.get("index", position), device.name] = device
    return list(devices.values())


def _capability(cell: str) -> Capability | None:
    number = cell.replace(",", ".")
    return Capability.parse(number) if re.fullmatch(r"([1-9]|1[0-9])\.[0-9]", number) else None


def _pci_id(cell: str) -> str:
    match = re.fullmatch(r"(?:0x)?([0-9a-f]{4})10de", cell.lower())
    return match[1] if match else ""


def _read_platform(text: str, reading: Reading) -> None:
    if re.search(_WINDOWS_MODE, text):
        reading.platform = parse_platform("windows")
    elif "Persistence-M" in text:
        reading.platform = parse_platform("linux")
        # In WSL, nvidia-smi has a Linux driver's version, while the driver that it reports is Windows'.
        tool = re.search(r"NVIDIA-SMI (\d[\d.]+)", text)
        if tool and reading.driver and tool[1] != reading.driver:
            same_branch = tool[1].split(".")[0] == reading.driver.split(".")[0]
            reading.wsl = reading.driver.count(".") == 1 and (same_branch or tool[1].count(".") == 2)
    elif re.search(r"\b[A-Z]:\\.*> ?\S*nvidia-smi", text):  # The prompt of cmd or PowerShell.
        reading.platform = parse_platform("windows")


def _read_fault(lines: list[str], reading: Reading) -> None:
    for fault, pattern in _FAULTS.items():
        if said := next((line for line in lines if re.search(pattern, line, re.IGNORECASE)), None):
            reading.fault = fault
            reading.evidence = (said, *(line for line in lines if line.startswith("NVML library version")))
            return
