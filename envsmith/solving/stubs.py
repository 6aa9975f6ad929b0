"""Empty wheels that tell uv and pip "this is already here, in this version"."""

import zipfile
from pathlib import Path

from packaging.version import InvalidVersion, Version


def stub_constraints(provided: dict[str, str], folder: Path) -> list[str]:
    """Constraints that meet each name with a stub, so that its version is checked and nothing is fetched."""
    return [f"{name} @ {write_stub(name, version, folder).as_uri()}" for name, version in provided.items()]


def write_stub(name: str, version: str, folder: Path) -> Path:
    try:
        version = str(Version(version))
    except InvalidVersion:
        version = "0"
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            # An entry of its own has a fixed date, so that every build writes the same bytes.
            wheel.writestr(zipfile.ZipInfo(f"{stem}.dist-info/{file}"), text)
    return path
