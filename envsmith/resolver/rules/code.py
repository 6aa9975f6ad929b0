"""Rule 3: there is code for each GPU, in the framework and in each library that it loads."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Group
from envsmith.model import Capability, Gpu, Note, Target
from envsmith.resolver import kernels
from envsmith.resolver.plan import Plan
from envsmith.system.versions import numbers


def exists(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    if not (plan.build and target.gpus):
        return
    own, libraries = own_groups(plan), plan.library_kernels()
    yield from (_own_evidence(plan, group) for group in own)
    yield from (f"{name} has {kernels.describe(group)}" for name, group in libraries.items())
    oldest = matrix.flavor(plan.build.flavor).oldest_gpu
    for gpu in distinct_gpus(target):
        capability = gpu.compute_capability
        if oldest and capability < Capability.parse(oldest):
            yield Note(code="gpu-too-old", message=f"This build needs compute capability {oldest} or later.")
        elif lacking := lacking_libraries(plan, capability, matrix):
            yield _libraries_lack(plan, gpu, lacking)
        elif unfit := [group for group in own if not kernels.fit(group, capability)]:
            yield _framework_lacks(plan, gpu, unfit)
        elif plan.framework.compiles_at_run_time and _compiler_is_too_old(plan, capability, matrix):
            message = (
                f"It compiles each computation with its CUDA's ptxas, which does not support {gpu.name}."
            )
            yield Note(code="ptxas-too-old", message=message)
        elif own:
            how = "has machine code" if is_native(plan, capability) else "needs the driver to compile PTX"
            yield f"capability {capability} {how}"


def _compiler_is_too_old(plan: Plan, gpu: Capability, matrix: Matrix) -> bool:
    return bool(plan.toolkit and not kernels.knows(plan.toolkit.version, gpu, matrix))


def distinct_gpus(target: Target) -> list[Gpu]:
    """One of each capability, in an order that does not depend on the target's."""
    ordered = sorted(target.gpus, key=lambda gpu: (gpu.compute_capability, gpu.name))
    return list({gpu.compute_capability: gpu for gpu in ordered}.values())


def own_groups(plan: Plan) -> tuple[Group, ...]:
    groups = kernels.deciding(plan.build.kernels) if plan.build else ()
    return groups if plan.framework.old_ptx_counts else tuple(map(kernels.without_old_ptx, groups))


def lacking_libraries(plan: Plan, gpu: Capability, matrix: Matrix) -> dict[str, Group]:
    survives = plan.toolkit and matrix.cuda(plan.toolkit.version).libraries_survive_ptx
    enough = ("code", "ptx") if survives else ("code",)
    return {
        name: group for name, group in plan.library_kernels().items() if kernels.fit(group, gpu) not in enough
    }


def compiled_groups(plan: Plan, gpu: Capability) -> list[Group]:
    """What the driver must compile for this GPU."""
    groups = (*own_groups(plan), *plan.library_kernels().values())
    return [group for group in groups if kernels.fit(group, gpu) == "ptx"]


def libraries_are_native(plan: Plan, gpu: Capability) -> bool:
    return all(kernels.fit(group, gpu) == "code" for group in plan.library_kernels().values())


def is_native(plan: Plan, gpu: Capability) -> bool:
    own = own_groups(plan)
    return libraries_are_native(plan, gpu) and (
        not own or any(kernels.fit(group, gpu) == "code" for group in own)
    )


def _own_evidence(plan: Plan, group: Group) -> str:
    title = plan.framework.title
    counted = f"{group.fatbins:,} of {title}'s fatbins have" if group.fatbins else f"{title} has"
    return f"{counted} {kernels.describe(group)}"


def _libraries_lack(plan: Plan, gpu: Gpu, lacking: dict[str, Group]) -> Note:
    assert plan.toolkit
    parts = [f"CUDA {plan.toolkit.version}"] if any("cudnn" not in name for name in lacking) else []
    oldest, newest = kernels.code_range(lacking.values())
    too_old = gpu.compute_capability < oldest
    if plan.cudnn and any("cudnn" in name for name in lacking):
        parts.append(f"cuDNN {plan.cudnn.version if too_old else numbers(plan.cudnn.version)[0]}")
    needs = f"It needs {' and '.join(parts)}, whose kernels"
    evidence = tuple(f"{name} has {kernels.describe(group)}" for name, group in lacking.items())
    if too_old:
        message = f"{needs} start at compute capability {oldest}; {gpu.name} has {gpu.compute_capability}."
        return Note(code="gpu-too-old", message=message, evidence=evidence)
    fate = plan.framework.too_new_symptom
    return Note(code="gpu-too-new", message=f"{needs} end at {newest}. {fate}", evidence=evidence)


def _framework_lacks(plan: Plan, gpu: Gpu, unfit: list[Group]) -> Note:
    capability = gpu.compute_capability
    oldest, newest = kernels.code_range(unfit)
    evidence = tuple(_own_evidence(plan, group) for group in unfit)
    if capability < oldest:
        message = (
            f"Its kernels start at compute capability {oldest}, and {gpu.name} has {capability}. It would "
            "skip the GPU, or fail on it."
        )
        return Note(code="gpu-too-old", message=message, evidence=evidence)
    if capability < newest:
        message = (
            f"It has no machine code for {capability} ({gpu.name}), and its PTX is for later GPUs. "
            'It would fail with "no kernel image is available".'
        )
        return Note(code="gpu-too-old", message=message, evidence=evidence)
    if unfit[0].ptx:
        bound = f"their PTX is for sm_{unfit[0].ptx.split()[-1]} alone"
        fate = "CUDA_ERROR_INVALID_PTX"
    else:
        bound, fate = (
            "they have no PTX" + " for later GPUs" * (not plan.framework.old_ptx_counts),
            '"no kernel image is available"',
        )
    which = "Some of its" if plan.build and len(plan.build.kernels) > 1 else "Its"
    message = (
        f"{which} kernels end at compute capability {newest}, and {bound}. It would list {gpu.name}, then "
        f"fail with {fate}."
    )
    return Note(code="gpu-too-new", message=message, evidence=evidence)
