"""The checks of an environment that envsmith built, whose lock says what to expect."""

import os
from pathlib import Path

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.late_libraries import late_libraries
from envsmith.model import Finding
from envsmith.system.shell import command_line
from envsmith.verifying.subject import Subject

_PYTHON_STEERING = (
    "PYTHONPATH",
    "PYTHONHOME",
    "TF_USE_LEGACY_KERAS",
    "KERAS_BACKEND",
    "PYTHONDONTWRITEBYTECODE",
)


def subject_of(lock: Lock, layout: Layout) -> Subject:
    """Without what the user's shell sets, which must not fail a sound build."""
    variables = {name: value for name, value in os.environ.items() if name not in _PYTHON_STEERING}
    if shadowing_folders(lock, layout):
        # Not dropped: the driver's own library may be in the same folder.
        variables["LD_LIBRARY_PATH"] = f"{layout.cuda_root / 'lib'}:{variables['LD_LIBRARY_PATH']}"
    return Subject(
        prefix=layout.prefix,
        python=layout.python,
        variables=variables,
        libraries=lock.stack.libraries,
        late_libraries=late_libraries(layout.platform, lock.stack.cuda, lock.stack.cudnn),
        links_driver=lock.stack.links_driver,
        compiles_kernels=lock.stack.compiles_kernels,
    )


def shadowing_folders(lock: Lock, layout: Layout) -> list[str]:
    """The folders on LD_LIBRARY_PATH whose CUDA libraries would be taken for the environment's."""
    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    root = layout.prefix.resolve()
    found = []
    for name in lock.stack.libraries:
        first = next((folder for folder in folders if os.path.exists(Path(folder) / name)), None)  # noqa: PTH110
        if first and not (Path(first) / name).resolve().is_relative_to(root):
            found.append(first)
    return list(dict.fromkeys(found))


def shadow_warnings(lock: Lock, layout: Layout) -> list[Finding]:
    folders = shadowing_folders(lock, layout)
    warning = Finding(
        code="ld-library-path-shadows",
        severity="warning",
        message="LD_LIBRARY_PATH holds other CUDA libraries, which a bare `python` would load in "
        "place of these.",
        evidence=tuple(folders),
        fix=command_line(["source", layout.activate]),
    )
    return [warning] if folders else []
