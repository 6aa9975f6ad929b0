"""Rule 2: the toolkit has the library names that the build loads, and cuDNN is new enough."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.model import Note, Target
from envsmith.resolver.library_choice import meets, supplies
from envsmith.resolver.plan import Plan


def are_supplied(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    build, toolkit, cudnn = plan.build, plan.toolkit, plan.cudnn
    if not (build and build.kernels and target.gpus):
        return
    if plan.brings_cuda:
        gets = (
            f"gets CUDA {toolkit.version}"
            if toolkit and not toolkit.brought
            else "includes or pins those libraries itself"
        )
        yield f"built with CUDA {build.cuda} and cuDNN {build.cudnn}, and {gets}"
        return
    yield f"built with CUDA {build.cuda} and cuDNN {plan.cudnn_floor}; it loads {' '.join(build.loads)}"
    if toolkit is None or not supplies(toolkit, build):
        yield _wrong_toolkit(plan)
        return
    yield f"CUDA {toolkit.version} has each of those libraries"
    floor = f"{plan.cudnn_floor} {'and no other' if build.cudnn_exact else 'or a later minor version'}"
    if cudnn and meets(cudnn, build, plan.cudnn_floor):
        yield f"it needs cuDNN {floor}, and gets {cudnn.version}"
    else:
        has = f"gets {cudnn.version}" if cudnn else f"envsmith knows of none for CUDA {toolkit.version}"
        message = f"It needs cuDNN {floor}, and {has}."
        yield Note(code="cudnn-version-mismatch", message=message)


def _wrong_toolkit(plan: Plan) -> Note:
    assert plan.build
    built = f"It was built for CUDA {plan.build.cuda}"
    if plan.toolkit is None:
        which = f"CUDA {plan.asked_cuda}" if plan.asked_cuda else "toolkit"
        return Note(
            code="missing-cuda-library",
            message=f"{built}, and envsmith knows of no {which} that has the libraries it loads.",
        )
    missing = [name for name in plan.build.toolkit_names if name not in plan.toolkit.libraries]
    if not missing:
        message = f"{built}, and may call functions that the older {plan.toolkit.version} lacks."
        return Note(code="toolkit-too-old", message=message)
    fate = "fail to import" if plan.build.links_driver else "silently run on the CPU"
    return Note(
        code="missing-cuda-library",
        message=f"{built}, and loads {', '.join(missing)}, which CUDA {plan.toolkit.version} lacks. It "
        f"would {fate}.",
        evidence=(f"CUDA {plan.toolkit.version} has {' '.join(plan.toolkit.libraries)}",),
    )
