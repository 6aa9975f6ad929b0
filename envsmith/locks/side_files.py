"""The small packages that lie beside environment.yml, for what a list of requirements cannot say."""

import json
from pathlib import Path
from typing import NamedTuple

from envsmith.binaries.forwarder import forwarder
from envsmith.locks.bridge import base_wheel, bridge_folder, describe_for_backend
from envsmith.locks.lock import Lock
from envsmith.locks.small_wheels import wheel_bytes, zip_bytes
from envsmith.matrix.late_libraries import late_libraries
from envsmith.model import Json

LINKS, BASE, BRIDGE = FILE_NAMES = (
    "envsmith_links-1-py3-none-linux_x86_64.whl",
    "envsmith_base.zip",
    "envsmith_bridge.zip",
)
_TEMPLATES = Path(__file__).with_name("templates")
_PYPROJECT = """[build-system]
requires = []
build-backend = "pip_backend"
backend-path = ["."]
"""


class SideFile(NamedTuple):
    content: bytes
    purpose: str


def side_files(lock: Lock) -> dict[str, SideFile]:
    files, build = {}, lock.stack.build
    if links := _link_wheel(lock):
        files[LINKS] = SideFile(links, "It has library names without which cuDNN aborts.")
    if base := base_wheel(lock):
        backend = {"backend.py": _text(_TEMPLATES / "without_requirements.py")}
        files[BASE] = SideFile(
            _source_package(backend, describe_for_backend(base.version, (base,))),
            f"It installs {base.requirement} without its requirements, as this file lists others.",
        )
        folder = bridge_folder(build)
        paths = (each for each in folder.rglob("*") if each.is_file() and "__pycache__" not in each.parts)
        sources = {path.relative_to(folder).as_posix(): _text(path) for path in paths}
        files[BRIDGE] = SideFile(
            _source_package(sources, describe_for_backend(build.release, lock.bridge_sources)),
            f"It gives programs the API of {build}.",
        )
    return files


def _link_wheel(lock: Lock) -> bytes | None:
    """Gives cuDNN's wheel the bare library names that some versions open. conda's toolkit has them itself."""
    stack = lock.stack
    files = {
        f"nvidia/cudnn/lib/{late.name}": forwarder(late.real_name)
        for late in late_libraries(lock.target.platform, stack.cuda, stack.cudnn)
        if late.name != late.real_name
    }
    wheels = [each.name for each in stack.packages if each.source == "pypi"]
    wheels += [each.name for each in lock.pypi if stack.variant]  # Such a build may pin cuDNN itself.
    if not files or not any(name.startswith("nvidia-cudnn") for name in wheels):
        return None
    return wheel_bytes("envsmith-links", "1", "linux_x86_64", files)


def _source_package(sources: dict[str, str], described: Json) -> bytes:
    """pip builds it by downloading the wheels that are described, and giving them to its backend.py."""
    own = {
        "pyproject.toml": _PYPROJECT,
        "pip_backend.py": _text(_TEMPLATES / "pip_backend.py"),
        "stack.json": json.dumps(described, indent=1),
    }
    return zip_bytes(dict(sorted((sources | own).items())))


def _text(path: Path) -> str:
    """As text, so that git's line endings do not change a lock."""
    return path.read_text(encoding="utf-8")
