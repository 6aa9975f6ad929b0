"""The checks of an environment that envsmith built, whose lock says what to expect."""

import os
from pathlib import Path

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.late_libraries import late_libraries
from envsmith.model import Finding
from envsmith.system.shell import command_line
from envsmith.verifying.habits import habits_of
from envsmith.verifying.subject import Subject

_PYTHON_STEERING = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")


def subjects_of(lock: Lock, layout: Layout) -> list[Subject]:
    """Leaves out the shell's variables that could make a sound environment fail its checks."""
    frameworks = [framework_named(build.framework) for build in lock.stack.builds]
    steering = (
        *_PYTHON_STEERING,
        *(name for each in frameworks for name in habits_of(each).steering_variables),
    )
    variables = {name: value for name, value in os.environ.items() if name not in steering}
    if _shadowing_folders(lock, layout):
        # Those folders stay, behind ours, since the driver's own library may be in one of them.
        variables["LD_LIBRARY_PATH"] = f"{layout.cuda_root / 'lib'}:{variables['LD_LIBRARY_PATH']}"
    return [
        Subject(
            framework=framework,
            prefix=layout.prefix,
            python=layout.python,
            variables=variables,
            bridged_release=build.release if build.runs_on else None,
            has_kernels=bool(build.libraries or build.cuda),
            libraries=build.libraries,
            cuda=build.cuda,
            cudnn=build.cudnn,
            late_libraries=late_libraries(layout.platform, build.cuda, build.cudnn),
            links_driver=build.links_driver,
            compiles_kernels=lock.stack.compiles_kernels,
        )
        for build, framework in zip(lock.stack.builds, frameworks, strict=True)
    ]


def _shadowing_folders(lock: Lock, layout: Layout) -> list[str]:
    """The folders on LD_LIBRARY_PATH whose CUDA libraries would be taken for the environment's."""
    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    root = layout.prefix.resolve()
    found = []
    for name in (name for build in lock.stack.builds for name in build.libraries):
        first = next((folder for folder in folders if os.path.exists(Path(folder) / name)), None)  # noqa: PTH110
        if first and not (Path(first) / name).resolve().is_relative_to(root):
            found.append(first)
    return list(dict.fromkeys(found))


def shadow_warnings(lock: Lock, layout: Layout) -> list[Finding]:
    folders = _shadowing_folders(lock, layout)
    warning = Finding(
        code="ld-library-path-shadows",
        severity="warning",
        message="LD_LIBRARY_PATH holds other CUDA libraries, which Python would load instead of the "
        "environment's own unless you activate the environment first.",
        evidence=tuple(folders),
        fix=command_line(["source", layout.activate]),
    )
    return [warning] if folders else []
