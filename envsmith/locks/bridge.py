"""The source of a lock's bridge, and what it is told of the lock."""

from pathlib import Path

from envsmith import frameworks
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.model import Json, StackBuild


def bridge_folder(build: StackBuild) -> Path:
    """It holds a package, and a backend.py whose `assemble` joins it with other wheels' files."""
    return Path(frameworks.__file__).with_name(build.framework) / str(build.flavor) / "bridge"


def base_wheel(lock: Lock) -> PypiPackage | None:
    build = lock.stack.build
    return next((each for each in lock.pypi if build.runs_on and each.name == build.distribution), None)


def describe_for_backend(release: str, wheels: tuple[PypiPackage, ...]) -> Json:
    described = [
        {"name": each.name, "version": each.version, "filename": each.file_name, "sha256": each.sha256}
        for each in wheels
    ]
    return {"release": release, "wheels": described}
