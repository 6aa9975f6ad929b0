"""Rule 1: a build exists for the platform and Python, with GPU support."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.matrix.rows import Build
from envsmith.model import Note, Target
from envsmith.resolver.plan import Plan, usable_builds
from envsmith.system.versions import numbers, series


def exists(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    for gpu in dict.fromkeys(target.gpus):
        if gpu.arm_only:
            message = f"{gpu.name} exists only in aarch64 machines, and envsmith knows only x86-64 builds."
            yield Note(code="unsupported-platform", message=message)
    if plan.build:
        kind = "CUDA kernels" if plan.build.kernels else "no CUDA kernels"
        pythons = " ".join(plan.build.pythons)
        name = f"{plan.build.distribution} {plan.build.version}"
        yield f"{name} for {target.platform} has {kind}; Pythons: {pythons}"
    elif usable := usable_builds(plan.builds, target, matrix):
        yield _wrong_python(plan, usable)
    elif plan.builds:
        yield _no_gpu_support(plan, target, matrix)
    else:
        yield Note(
            code="no-build", message=f"There is no such build of {plan.version} for {target.platform}."
        )


def _wrong_python(plan: Plan, usable: list[Build]) -> Note:
    pythons = sorted({python for build in usable for python in build.pythons}, key=numbers)
    asked = numbers((plan.asked_python or "").lstrip("<>=~! "))
    code = "python-too-new" if asked > numbers(pythons[-1]) else "python-too-old"
    return Note(
        code=code, message=f"It has builds for Python {', '.join(pythons)}, and none for {plan.asked_python}."
    )


def _no_gpu_support(plan: Plan, target: Target, matrix: Matrix) -> Note:
    evidence = tuple(
        f"{build.distribution} {build.version} for {target.platform} has no CUDA kernels"
        for build in plan.builds
    )
    last = matrix.last_with_gpu(target.platform)
    if is_windows(target.platform) and numbers(plan.version) > numbers(last) and not plan.builds[0].own:
        message = (
            f"Builds for native Windows have no GPU support after {series(last)}. It would run on the CPU."
        )
        return Note(code="windows-native-no-gpu", message=message, evidence=evidence)
    message = "This build has no GPU support. It would run on the CPU."
    return Note(code="cpu-only-build", message=message, evidence=evidence)
