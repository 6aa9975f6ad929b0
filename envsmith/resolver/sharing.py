"""One toolkit and one cuDNN for the frameworks that load the same libraries."""

import re
from dataclasses import replace

from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Bundle
from envsmith.model import Registry, Target
from envsmith.resolver.clashes import is_sealed, major
from envsmith.resolver.library_choice import choose_libraries, least_cuda
from envsmith.resolver.plan import Plan, lent
from envsmith.system.versions import at_least, numbers

_COMPILER = re.compile(r"-(nvcc|nvvm|crt)\b")
"""The toolkit's wheels that no framework's wheel requires."""


def share(plans: list[Plan], asked_cuda: str | None, target: Target, matrix: Matrix) -> list[Plan] | None:
    """None if no libraries are good for all. The plans must have no `library_clash`."""
    changed: dict[str, Plan] = {}
    for cuda in {major(plan.toolkit.version) for plan in plans if plan.toolkit}:
        group = [plan for plan in plans if plan.toolkit and major(plan.toolkit.version) == cuda]
        shared = _share(group, asked_cuda, target, matrix) if len(group) > 1 else group
        if shared is None:
            return None
        changed |= {plan.framework.name: plan for plan in shared}
    return [changed.get(plan.framework.name, plan) for plan in plans]


def _share(group: list[Plan], asked: str | None, target: Target, matrix: Matrix) -> list[Plan] | None:
    sealed = [plan for plan in group if is_sealed(plan) and plan.build and _is_seen(plan)]
    lender = next((plan for plan in group if plan.brings_cuda and not is_sealed(plan)), None)
    takers = [plan for plan in group if not plan.brings_cuda]
    toolkit, cudnn = _choose(takers, sealed, "pypi" if lender else None, asked, target, matrix)
    if not (toolkit and cudnn):
        return None
    if lender:
        toolkit, cudnn = _settle(lender, takers, toolkit, cudnn)
    if not (toolkit and cudnn):
        return None
    return [plan if is_sealed(plan) else replace(plan, toolkit=toolkit, cudnn=cudnn) for plan in group]


def _is_seen(plan: Plan) -> bool:
    """Whether another framework's libraries can take the place of those inside it."""
    return bool(plan.build and (plan.build.bundles or plan.build.declared))


def _choose(
    takers: list[Plan],
    sealed: list[Plan],
    registry: Registry | None,
    asked: str | None,
    target: Target,
    matrix: Matrix,
) -> tuple[Bundle | None, Bundle | None]:
    """Chooses libraries as if for a single build with the combined needs of all of these."""
    builds = [plan.build for plan in takers if plan.build]
    everyone = [plan.build for plan in (*takers, *sealed) if plan.build]
    registries = {registry, *(matrix.of(p.framework.name).flavor(p.flavor).libraries_from for p in takers)}
    registries.discard(None)
    if len(registries) > 1:
        return None, None
    joint = builds[0]._replace(
        cuda=max((build.cuda or "0" for build in everyone), key=numbers),
        loads=tuple({name for build in builds for name in build.loads}),
        floors=tuple(floor for build in builds for floor in build.floors),
    )
    floor = max((plan.cudnn_floor or "0" for plan in (*takers, *sealed)), key=numbers)
    return choose_libraries(joint, floor, asked, next(iter(registries), None), target, matrix)


def _settle(
    lender: Plan, takers: list[Plan], toolkit: Bundle, cudnn: Bundle
) -> tuple[Bundle | None, Bundle | None]:
    """Uses the CUDA wheels that `lender` pins if they suit the others, and otherwise their newer ones."""
    own = lender.build
    assert own and own.cuda and own.cudnn
    builds = [plan.build for plan in takers if plan.build]
    names = {name for build in builds for name in build.toolkit_names}
    has_all = bool(own.declared) or names <= set(own.loads)
    if has_all and all(at_least(own.cuda, least_cuda(build)) for build in builds):
        compiler = tuple(package for package in toolkit.packages if _COMPILER.search(package.name))
        toolkit = lent(own.cuda, own.cuda, names)._replace(packages=compiler)
    if "." in own.cudnn and all(at_least(own.cudnn, plan.cudnn_floor or "0") for plan in takers):
        cudnn = lent(own.cudnn, own.cuda, ())
    return (
        toolkit if at_least(toolkit.version, own.cuda) else None,
        cudnn if "." in own.cudnn and at_least(cudnn.version, own.cudnn) else None,
    )
