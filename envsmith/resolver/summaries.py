"""The sentence that says what runs, or cannot run, on what."""

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.model import Request, Target, Verdict
from envsmith.resolver import wishes
from envsmith.resolver.judgement import Judgement
from envsmith.resolver.plan import Plan


def summary(
    request: Request, target: Target, team: tuple[Judgement, ...], verdict: Verdict, matrix: Matrix
) -> str:
    gpus = sorted(set(target.gpus), key=lambda gpu: (gpu.compute_capability, gpu.name))
    places = [f"{gpu.name} (compute capability {gpu.compute_capability})" for gpu in gpus]
    where = " and ".join(places) or "the CPU"
    where += " under Windows" if is_windows(target.platform) else ""
    title = " and ".join(_title(each.plan, request, matrix.of(each.plan.framework.name)) for each in team)
    if verdict != "incompatible":
        caveat = ", once the driver has compiled kernels" if verdict == "jit" else ""
        return f"{title} {'runs' if len(team) == 1 else 'run together'} on {where}{caveat}."
    if len(gpus) > 1:
        where = f"{'both' if len(gpus) == 2 else 'all of'} {where}"
    plan = team[0].plan
    if len(team) > 1:
        return f"{title} cannot run together on {where}."
    if not (wishes.is_one_release(request.release) or request.wheel or _flavor(plan, request, matrix)):
        wanted = f"{plan.framework.title} that matches {request.release}"
        return f"No {wanted} can run on {where}. For {plan.version}:"
    return f"{title} cannot run on {where}."


def _flavor(plan: Plan, request: Request, matrix: Matrix) -> str | None:
    if plan.builds:
        return plan.flavor
    return request.flavor if len(request.releases) == 1 else None


def _title(plan: Plan, request: Request, matrix: Matrix) -> str:
    kind = _flavor(plan, request, matrix)
    if kind and plan.build and matrix.flavor(kind).bridge:
        kind += f", on the kernels of {plan.build.version}"
    kind = kind or (plan.build and plan.build.variant) or plan.asked_variant
    is_own = request.wheel and plan.framework.name == request.framework
    return plan.title + (" (your wheel)" if is_own else f" ({kind})" if kind else "")
