"""Rule 4: the driver is new enough for the toolkit and for any PTX, and still supports the GPU."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.model import Gpu, Note, Platform, Target
from envsmith.resolver.plan import Plan
from envsmith.resolver.rules.code import compiled_groups, distinct_gpus
from envsmith.system.versions import at_least, numbers


def fits(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    if not plan.toolkit:
        return
    for gpu in distinct_gpus(target):
        floor, why = _floor(plan, gpu, target, matrix)
        architecture = matrix.architecture(gpu.compute_capability)
        last = f"NVIDIA's last driver for {architecture.name} GPUs ({gpu.name}) is {architecture.last_driver}"
        if architecture.dropped_in and at_least(floor, architecture.dropped_in):
            yield Note(code="gpu-too-old", message=f"{why} needs driver {floor}, and {last}.")
        elif target.driver and architecture.dropped_in and at_least(target.driver, architecture.dropped_in):
            yield Note(code="driver-too-new", message=f"{last}, and the target has {target.driver}.")
        elif target.driver and not at_least(target.driver, floor):
            message = f"{why} needs driver {floor} or later, and the target has {target.driver}."
            yield Note(code="driver-too-old", message=message)
        else:
            yield f"{why} needs driver {floor} or later; the target's is {target.driver or 'not known'}"


def oldest_driver(plan: Plan, target: Target, matrix: Matrix) -> str | None:
    floors = [_floor(plan, gpu, target, matrix)[0] for gpu in target.gpus] if plan.toolkit else []
    return max(floors, key=numbers, default=None)


def driver_platform(target: Target) -> Platform:
    """WSL uses the driver of Windows."""
    return "win-64" if target.wsl else target.platform


def _floor(plan: Plan, gpu: Gpu, target: Target, matrix: Matrix) -> tuple[str, str]:
    assert plan.toolkit
    platform = driver_platform(target)
    floors = [(matrix.cuda(plan.toolkit.version).least_driver[platform], f"CUDA {plan.toolkit.version}")]
    for group in compiled_groups(plan, gpu.compute_capability):
        # PTX of unknown version is as new as the toolkit at most.
        isa = group.isa or matrix.cuda(plan.toolkit.version).ptx_isa
        first = next(
            (cuda for cuda in matrix.cudas if numbers(cuda.ptx_isa) >= numbers(isa)), matrix.cudas[-1]
        )
        floors.append((first.own_driver[platform], f"Compiling PTX {isa} for {gpu.name}"))
    floors.append((matrix.architecture(gpu.compute_capability).first_driver or "0", gpu.name))
    return max(floors, key=lambda floor: numbers(floor[0]))
