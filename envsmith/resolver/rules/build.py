"""Rule 1: a build exists for the platform and Python, with GPU support."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_arm, is_windows, platforms
from envsmith.matrix.rows import Build
from envsmith.matrix.variants import CPU
from envsmith.model import Note, Target
from envsmith.resolver.plan import Plan, offered_variants, usable_builds
from envsmith.system.versions import numbers, series


def exists(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    withdrawn = plan.framework.withdrawn
    if unserved := list(_unserved(plan, target)):
        yield from (Note(code="unsupported-platform", message=message) for message in unserved)
    elif plan.build:
        kind = "CUDA kernels" if plan.build.kernels else "no CUDA kernels"
        pythons = " ".join(plan.build.pythons)
        name = f"{plan.build.distribution} {plan.build.version}" + f"+{plan.build.variant}" * bool(
            plan.build.variant
        )
        yield f"{name} for {target.platform} has {kind}; Pythons: {pythons}"
    elif usable := _usable(plan, target, matrix):
        yield _wrong_python(plan, usable)
    elif withdrawn and plan.version not in matrix.builds:
        yield Note(code="release-withdrawn", message=withdrawn.message)
    elif plan.asked_variant and all(build.variant != plan.asked_variant for build in plan.builds):
        yield _no_such_variant(plan, plan.asked_variant, "no-build", target)
    elif plan.asked_variant != CPU and plan.asked_cuda and any(build.kernels for build in plan.builds):
        yield _no_such_variant(plan, f"CUDA {plan.asked_cuda}", "missing-cuda-library", target)
    elif plan.builds:
        yield _no_gpu_support(plan, target, matrix)
    else:
        yield Note(
            code="no-build", message=f"There is no such build of {plan.version} for {target.platform}."
        )


def _unserved(plan: Plan, target: Target) -> Iterator[str]:
    row = platforms()[target.platform]
    others = next((each.unserved for each in platforms().values() if each.unserved), {})
    for gpu in dict.fromkeys(target.gpus):
        if str(gpu.compute_capability) in others["capabilities"].split() and (gpu.arm_only or row.unserved):
            yield f"{gpu.name} {others['why']}"
        elif gpu.arm_only and not is_arm(target.platform):
            yield f"{gpu.name} exists only in aarch64 machines, and the target is {target.platform}."
    if not (plan.framework.has_builds_for(target.platform) or plan.build):
        yield f"envsmith knows no build of {plan.framework.title} for {target.platform}."


def _usable(plan: Plan, target: Target, matrix: Matrix) -> list[Build]:
    if plan.framework.has_variants:
        return offered_variants(plan, target)
    return usable_builds(plan.builds, target, matrix)


def _no_such_variant(plan: Plan, asked: str, code: str, target: Target) -> Note:
    named = [each for each in plan.builds if plan.asked_variant in (None, each.variant)] or plan.builds
    variants = ", ".join(sorted({str(build.variant) for build in named}, key=lambda name: (len(name), name)))
    message = f"It has no build for {asked} on {target.platform}" + (
        f", only {variants}." if variants else "."
    )
    return Note(code=code, message=message)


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
        if not build.kernels
    )
    last = matrix.last_with_gpu(target.platform)
    if is_windows(target.platform) and last == "0":
        message = "Its builds for native Windows have no GPU support. It would run on the CPU."
        return Note(code="windows-native-no-gpu", message=message, evidence=evidence)
    if is_windows(target.platform) and numbers(plan.version) > numbers(last) and not plan.builds[0].own:
        message = (
            f"Builds for native Windows have no GPU support after {series(last)}. It would run on the CPU."
        )
        return Note(code="windows-native-no-gpu", message=message, evidence=evidence)
    message = "This build has no GPU support. It would run on the CPU."
    if plan.framework.withdrawn and not plan.asked_variant:
        message = plan.framework.withdrawn.cpu_only
    return Note(code="cpu-only-build", message=message, evidence=evidence)
