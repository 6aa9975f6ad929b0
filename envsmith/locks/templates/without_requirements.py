"""Written by envsmith. Takes the requirements out of a wheel, since conda gives pip no --no-deps."""

import re
import shutil
import zipfile
from pathlib import Path


def assemble(stack: object, wheels: "dict[str, Path]", folder: Path) -> Path:
    (original,) = wheels.values()
    wheel = folder / original.name
    shutil.move(str(original), str(wheel))
    info = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    with zipfile.ZipFile(str(wheel), "a") as archive:
        _edit(archive, info + "/METADATA", rb"(?m)^Requires-Dist:.*\n", b"")
        _edit(archive, info + "/RECORD", rb"(?m)^([^/]+\.dist-info/METADATA),.*", rb"\1,,")
    return wheel


def _edit(archive: zipfile.ZipFile, name: str, pattern: bytes, replacement: bytes) -> None:
    """Appends the new entry and unlists the old one. Packing a gigabyte again would take minutes."""
    edited = re.sub(pattern, replacement, archive.read(name))
    archive.filelist.remove(archive.NameToInfo.pop(name))
    archive.writestr(name, edited)
