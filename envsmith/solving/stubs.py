"""Empty wheels that tell uv and pip "this is already here, in this version"."""

from collections.abc import Iterable
from pathlib import Path

from packaging.version import InvalidVersion, Version

from envsmith.locks.small_wheels import wheel_bytes


def stub_constraints(provided: dict[str, str], folder: Path) -> list[str]:
    """Constraints that meet each name with a stub, so that its version is checked and nothing is fetched."""
    return [f"{name} @ {write_stub(name, version, folder).as_uri()}" for name, version in provided.items()]


def write_stub(name: str, version: str, folder: Path, requires: Iterable[str] = ()) -> Path:
    try:
        version = str(Version(version))
    except InvalidVersion:
        version = "0"
    path = folder / f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
    path.write_bytes(wheel_bytes(name, version, "any", {}, requires))
    return path
