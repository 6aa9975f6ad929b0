"""Whether compiling a framework would help. It adds the framework's own kernels, and nothing to NVIDIA's."""

from dataclasses import replace

from envsmith.matrix.curated import for_release
from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.model import Note, Target
from envsmith.resolver.judgement import Judgement
from envsmith.resolver.kernels import knows
from envsmith.resolver.plan import Plan
from envsmith.resolver.rules import code, driver, libraries
from envsmith.system.versions import within

_MENDED_BY_COMPILING = {"gpu-too-old", "gpu-too-new", "cpu-instruction-missing", "cpu-only-build"}


def obstacle(plan: Plan, target: Target, matrix: Matrix) -> str | None:
    """Why no build of this release would run on the target, as the end of a sentence."""
    if is_windows(target.platform) and not plan.build:
        return "its source has no GPU support for native Windows either"
    if not plan.build:
        return "envsmith knows no published build of it, so it cannot tell which libraries it needs"
    if matrix.flavor(plan.build.flavor).bridge:
        return f"the flavor {plan.build.flavor} runs only on published builds"
    for gpu in code.distinct_gpus(target):
        capability = gpu.compute_capability
        if gpu.arm_only:
            return "envsmith builds only for x86-64"
        if plan.toolkit and not (
            code.libraries_are_native(plan, capability) and knows(plan.toolkit.version, capability, matrix)
        ):
            return (
                f"it compiles against CUDA {plan.toolkit.version} and its cuDNN, which are not made "
                f"for {gpu.name}"
            )
    for rule in (libraries.are_supplied, driver.fits):
        if any(isinstance(said, Note) for said in rule(_compiled(plan), target, matrix)):
            return "the toolkit and the driver would still not fit"
    return None


def kit_obstacle(plan: Plan, target: Target, matrix: Matrix) -> str | None:
    """Why envsmith cannot write a kit, even where compiling might help."""
    facts = matrix.source_builds
    if not facts.eras:
        return f"there are no kits for {plan.framework.title}"
    if target.platform != facts.platform or not for_release(facts.eras, plan.version):
        first = facts.eras[0].releases.partition("..")[0]
        return f"kits exist for {facts.platform}, from {plan.framework.title} {first} on"
    stock = not (plan.build and plan.build.flavor)
    limits = set(facts.limits) - set(for_release(facts.limits, plan.version)) if stock else set()
    for gpu in target.gpus:
        if any(within(str(gpu.compute_capability), limit.capabilities) for limit in limits):
            return f"it is not known to compile for {gpu.name} without patches"
    return None


def would_help(judgement: Judgement, target: Target, matrix: Matrix) -> bool:
    mendable = all(reason.code in _MENDED_BY_COMPILING for reason in judgement.reasons)
    plan = judgement.plan
    return mendable and not (obstacle(plan, target, matrix) or kit_obstacle(plan, target, matrix))


def _compiled(plan: Plan) -> Plan:
    """The plan as it would be once compiled for the target's GPUs, with no PTX left for the driver."""
    assert plan.build
    kernels = tuple(group._replace(ptx="") for group in plan.build.kernels)
    return replace(plan, build=plan.build._replace(kernels=kernels))
