"""What to watch for in a stack that works."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.matrix.platforms import platforms
from envsmith.model import Note, Stack, Target
from envsmith.resolver.bridges import bridge_warnings
from envsmith.resolver.kernels import knows
from envsmith.resolver.plan import Plan
from envsmith.resolver.rules import code, field
from envsmith.resolver.stacks import ptxas_driver
from envsmith.system.versions import at_least, numbers

_CUDNN_THAT_PROMISES_PTX = "9"


def cautions(plan: Plan, stack: Stack, target: Target, matrix: Matrix) -> Iterator[Note]:
    build = next(each for each in stack.builds if each.framework == plan.framework.name)
    flavor = matrix.flavor(build.flavor)
    if flavor.bridge:
        yield from bridge_warnings(build, flavor.bridge)
    elif flavor.stands_in:
        yield Note(code="build-from-conda", message=flavor.warning)
    elif build.flavor:
        yield Note(code="unproven-flavor", message=flavor.warning)
    if caveat := platforms()[target.platform].caveat:
        yield Note(code="unproven-platform", message=caveat)
    yield from _newer_libraries(plan)
    oldest = packaging_facts().oldest_python
    if not at_least(stack.python, oldest):
        message = (
            f"envsmith cannot lock or build this stack: it has Python {stack.python}, and uv needs {oldest} "
            "or later."
        )
        yield Note(code="python-out-of-reach", message=message)
    if stack.missing_channel:
        message = (
            f"conda-forge has no CUDA {stack.cuda} with cuDNN {stack.cudnn}. To lock or build this stack, "
            f"add --channel {stack.missing_channel}. envsmith has not been tested with that channel."
        )
        yield Note(code="toolkit-not-on-channel", message=message)
    yield from unmeasured(plan)
    yield from _compiling(plan, stack, target)
    yield from _old_toolkit(plan, target, matrix)
    yield from _borrowed_ptxas(plan, stack, target, matrix)
    yield from _no_common_driver(stack, target, matrix)
    issues = field.known_issues(plan, target, matrix)
    yield from (field.as_note(issue) for issue in issues if issue.effect in ("warn", "avoid"))


def _newer_libraries(plan: Plan) -> Iterator[Note]:
    parts = {"CUDA": plan.toolkit, "cuDNN": plan.cudnn} if plan.brings_cuda else {}
    if raised := [f"{name} {each.version}" for name, each in parts.items() if each and not each.brought]:
        message = (
            f"{plan.title} gets {' and '.join(raised)} in place of the older wheels that it pins, since "
            "another framework in this environment needs the newer version. NVIDIA keeps the minor "
            "versions of one major version compatible."
        )
        yield Note(code="libraries-raised", message=message)


def unmeasured(plan: Plan) -> Iterator[Note]:
    if plan.build and plan.build.declared and plan.build.kernels and plan.framework.own_index:
        message = (
            f"The {plan.build.variant} build is on {plan.framework.own_index.title}. This answer relies on "
            "the GPU list that its makers publish. On a machine that can reach that index, `envsmith "
            f"matrix scan {plan.framework.option} {plan.version}` reads the real binaries."
        )
        yield Note(code="not-measured", message=message, evidence=(plan.build.declared,))
    parts = {"CUDA": plan.toolkit, "cuDNN": plan.cudnn}
    unread = {f"{name} {each.version}": each.curated for name, each in parts.items() if each and each.curated}
    if unread:
        message = (
            f"For {' and '.join(unread)} this answer relies on published documentation, because envsmith "
            "has not read their binaries."
        )
        evidence = tuple(f"{name}: {source}" for name, source in unread.items())
        yield Note(code="not-measured", message=message, evidence=evidence)


def _compiling(plan: Plan, stack: Stack, target: Target) -> Iterator[Note]:
    gpus = code.distinct_gpus(target)
    if slow := [gpu.name for gpu in gpus if not code.is_native(plan, gpu.compute_capability)]:
        promised = at_least(stack.cudnn or "0", _CUDNN_THAT_PROMISES_PTX)
        promise = "" if promised else f", and this stack has cuDNN {stack.cudnn}"
        message = (
            f"The driver must compile kernels for {' and '.join(slow)}, so the first start is slow: up to "
            "half an hour, after which they are cached. NVIDIA guarantees that this works only from cuDNN "
            f"{_CUDNN_THAT_PROMISES_PTX}{promise}."
        )
        yield Note(code="jit-compilation", message=message)


def _old_toolkit(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note]:
    for gpu in code.distinct_gpus(target):
        if plan.toolkit and not knows(plan.toolkit.version, gpu.compute_capability, matrix):
            message = (
                f"CUDA {plan.toolkit.version} is older than {gpu.name}, so that GPU will run kernels "
                "compiled for earlier GPUs. That can be slower, and NVIDIA did not test this combination."
            )
            yield Note(code="toolkit-older-than-gpu", message=message)


def _borrowed_ptxas(plan: Plan, stack: Stack, target: Target, matrix: Matrix) -> Iterator[Note]:
    floor = ptxas_driver(plan, target, matrix)
    if not floor or at_least(target.driver or stack.min_driver or "0", floor):
        return
    user = plan.framework.ptxas_user
    if target.driver:
        message = (
            f"ptxas (CUDA's assembler) is left out, since the code that it produces needs driver {floor}. "
            f"Only {user}, needs it."
        )
    else:
        message = (
            f"{user}, needs driver {floor} or later. If the target's driver is older, pass its version with "
            "--driver."
        )
    yield Note(code="xla-needs-newer-driver", message=message)


def _no_common_driver(stack: Stack, target: Target, matrix: Matrix) -> Iterator[Note]:
    for gpu in code.distinct_gpus(target):
        architecture = matrix.architecture(gpu.compute_capability)
        if architecture.dropped_in and numbers(stack.min_driver or "0") >= numbers(architecture.dropped_in):
            message = (
                f"No single driver supports all of these GPUs: machines with {gpu.name} must stay on driver "
                f"{architecture.last_driver}."
            )
            yield Note(code="no-common-driver", message=message)
