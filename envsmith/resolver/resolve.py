"""Request + Target -> Resolution."""

from collections.abc import Iterator
from dataclasses import replace

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.model import Alternative, Note, Request, Resolution, Stack, Target, Verdict
from envsmith.resolver import source_builds, wishes
from envsmith.resolver.alternatives import Alternatives
from envsmith.resolver.cautions import cautions, unmeasured
from envsmith.resolver.judgement import Judgement, judge, judge_plan
from envsmith.resolver.stacks import make_stack, plan_of, with_evidence
from envsmith.system.versions import series

_NO_CODE = {"gpu-too-new", "gpu-too-old", "windows-native-no-gpu"}
_ON_THE_RELEASE = {"project-file", "release-inferred", "pin-changed"}


def resolve(request: Request, target: Target, matrix: Matrix, *, alternatives: bool = True) -> Resolution:
    for text, option in ((request.python, "--python"), (request.cuda, "--cuda")):
        wishes.accepts(text, option)  # A bad one is an error even where the answer does not depend on it.
    judgement = judge(request, target, matrix)
    answer = _as_resolution(request, target, judgement, matrix)
    stack = make_stack(judgement.plan, target, matrix) if judgement.works else None
    on_pins: tuple[Note, ...] = ()
    if request.leeway and stack:
        from envsmith.resolver.project_pins import pin_notes

        on_pins = tuple(pin_notes(request, stack, matrix))
        if request.leeway.strict and on_pins:
            return _strict_refusal(answer, judgement.plan.title, on_pins)
    wanted = alternatives and judgement.verdict in ("incompatible", "jit")
    ways_out = Alternatives(request, target, judgement, matrix).find() if wanted else ()
    if stack:
        warnings = tuple(cautions(judgement.plan, stack, target, matrix))
    else:
        warnings = (*unmeasured(judgement.plan), *_futile_build(judgement, ways_out, target, matrix))
    warnings = (*target.warnings, *_reading_notes(request, works=bool(stack)), *on_pins, *warnings)
    return replace(answer, stack=stack, warnings=warnings, alternatives=ways_out)


def _as_resolution(request: Request, target: Target, judgement: Judgement, matrix: Matrix) -> Resolution:
    return Resolution(
        verdict=judgement.verdict,
        summary=_summary(request, target, judgement, matrix),
        request=request,
        target=target,
        reasons=judgement.reasons,
        rules=judgement.rules,
    )


def _reading_notes(request: Request, *, works: bool) -> list[Note]:
    """The notes on a project's file. Beside a refusal, only those on the release matter."""
    notes = request.leeway.notes if request.leeway else ()
    return [note for note in notes if works or note.code in _ON_THE_RELEASE]


def _strict_refusal(answer: Resolution, title: str, reasons: tuple[Note, ...]) -> Resolution:
    summary = f"{title} does not work with the project's pins, and --strict lets none give way."
    warnings = (*answer.target.warnings, *_reading_notes(answer.request, works=False))
    return replace(answer, verdict="incompatible", summary=summary, reasons=reasons, warnings=warnings)


def verdict_of(stack: Stack, target: Target, matrix: Matrix) -> tuple[Verdict, tuple[Note, ...]]:
    """How a stack that was chosen earlier, or for another machine, fares on this target, and why."""
    if target.gpus and not (stack.cuda or (stack.build.flavor and not stack.build.runs_on)):
        message = "It was made for the CPU, and has no CUDA libraries."
        return "incompatible", (Note(code="cpu-only-build", message=message),)
    judgement = judge_plan(plan_of(stack, target.platform, matrix), target, matrix)
    return judgement.verdict, judgement.reasons


def judge_stack(stack: Stack, target: Target, matrix: Matrix) -> Resolution:
    """What `resolve` would say on this target, if it had to take this stack."""
    request = Request.of(stack.build.framework, stack.build.release, flavor=stack.build.flavor)
    plan = plan_of(stack, target.platform, matrix)
    judgement = judge_plan(plan, target, matrix)
    answer = _as_resolution(request, target, judgement, matrix)
    warnings = tuple(cautions(plan, stack, target, matrix)) if judgement.works else ()
    return replace(answer, stack=with_evidence(stack, target, matrix), warnings=warnings, rules=())


def _summary(request: Request, target: Target, judgement: Judgement, matrix: Matrix) -> str:
    plan = judgement.plan
    gpus = sorted(set(target.gpus), key=lambda gpu: (gpu.compute_capability, gpu.name))
    places = [f"{gpu.name} (compute capability {gpu.compute_capability})" for gpu in gpus]
    where = " and ".join(places) or "the CPU"
    where += " under Windows" if is_windows(target.platform) else ""
    flavor = plan.builds[0].flavor if plan.builds else request.flavor
    if flavor and plan.build and matrix.flavor(flavor).bridge:
        flavor += f", on the kernels of {plan.build.version}"
    title = plan.title + (" (your wheel)" if request.wheel else f" ({flavor})" if flavor else "")
    if judgement.works:
        caveat = ", once the driver has compiled kernels" if judgement.verdict == "jit" else ""
        return f"{title} runs on {where}{caveat}."
    if len(gpus) > 1:
        where = f"{'both' if len(gpus) == 2 else 'all of'} {where}"
    if not (wishes.is_one_release(request.release) or request.wheel or flavor):
        wanted = f"{plan.framework.title} that matches {request.release}"
        return f"No {wanted} can run on {where}. For {plan.version}:"
    return f"{title} cannot run on {where}."


def _futile_build(
    judgement: Judgement, ways_out: tuple[Alternative, ...], target: Target, matrix: Matrix
) -> Iterator[Note]:
    """After a refusal people try compiling from source, so warn them where that cannot help."""
    tempting = any(reason.code in _NO_CODE for reason in judgement.reasons)
    why = tempting and source_builds.obstacle(judgement.plan, target, matrix)
    if why and not any(each.kind == "source-build" for each in ways_out):
        message = f"Building {series(judgement.plan.version)} from source would not help: {why}."
        yield Note(code="source-build-would-not-help", message=message)
