"""Request + Target -> Resolution."""

from collections.abc import Iterator
from dataclasses import replace

from envsmith.matrix.load import Matrix
from envsmith.model import Alternative, Note, Request, Resolution, Stack, Target, Verdict
from envsmith.resolver import source_builds, wishes
from envsmith.resolver.alternatives import Alternatives
from envsmith.resolver.cautions import cautions, unmeasured
from envsmith.resolver.guests import with_guests
from envsmith.resolver.judgement import Judgement, judge, judge_plan
from envsmith.resolver.plan import Plan
from envsmith.resolver.stacks import plans_of, stack_of, with_evidence
from envsmith.resolver.summaries import summary
from envsmith.system.versions import series

_WORST_FIRST: tuple[Verdict, ...] = ("incompatible", "jit", "native", "cpu")
_NO_CODE = {"gpu-too-new", "gpu-too-old", "windows-native-no-gpu"}
_ON_THE_RELEASE = {"project-file", "release-inferred", "pin-changed", "files-disagree"}


def resolve(request: Request, target: Target, matrix: Matrix, *, alternatives: bool = True) -> Resolution:
    """`matrix` may be any framework's, as it leads to the others."""
    for text, option in ((request.python, "--python"), (request.cuda, "--cuda")):
        wishes.accepts(text, option)  # A bad one is an error even where the answer does not depend on it.
    whole, matrix = with_guests(request, target, matrix), matrix.of(request.framework)
    team, clash = _choose(
        whole, [name for name in whole.releases if name not in request.releases], target, matrix
    )
    answer = replace(_as_resolution(whole, target, team, clash, matrix), request=request)
    plans = [each.plan for each in team]
    stack = None if answer.reasons else stack_of(plans, target, matrix)
    on_pins: tuple[Note, ...] = ()
    if request.leeway and stack:
        from envsmith.resolver.code_fit import code_notes
        from envsmith.resolver.project_pins import pin_notes

        on_pins = tuple(pin_notes(whole, stack, matrix))
        if request.leeway.strict and on_pins:
            return _strict_refusal(answer, " with ".join(plan.title for plan in plans), on_pins)
        on_pins += tuple(code_notes(whole, stack, matrix))
    ways_out = _ways_out(whole, team, answer.verdict, target, matrix) if alternatives else ()
    if stack:
        warnings = _cautions(plans, stack, target, matrix)
    else:
        warnings = tuple(note for plan in plans for note in unmeasured(plan))
        warnings += tuple(_futile_build(team[0], ways_out, target, matrix.of(whole.framework)))
    warnings = (*target.warnings, *_reading_notes(request, works=bool(stack)), *on_pins, *warnings)
    return replace(answer, stack=stack, warnings=warnings, alternatives=ways_out)


def _choose(
    request: Request, guests: list[str], target: Target, matrix: Matrix
) -> tuple[tuple[Judgement, ...], Note | None]:
    """A judgement of each framework, and why they cannot be together if each works alone."""
    if len(request.releases) == 1:
        return (judge(request, target, matrix),), None
    from envsmith.resolver.together import Together

    together = Together(request, target, matrix, guests)
    alone = together.alone()
    if not all(each.works for each in alone):
        return alone, None
    team = together.best()
    return (team, None) if team else (alone, together.why_not(alone))


def _ways_out(
    request: Request, team: tuple[Judgement, ...], verdict: Verdict, target: Target, matrix: Matrix
) -> tuple[Alternative, ...]:
    if len(team) == 1 and verdict in ("incompatible", "jit"):
        return Alternatives(request, target, team[0], matrix).find()
    if verdict != "incompatible":
        return ()
    from envsmith.resolver.ways_together import ways_together

    return ways_together(request, team, target, matrix)


def _cautions(plans: list[Plan], stack: Stack, target: Target, matrix: Matrix) -> tuple[Note, ...]:
    notes = (note for plan in plans for note in cautions(plan, stack, target, matrix.of(plan.framework.name)))
    return tuple(dict.fromkeys(notes))


def _as_resolution(
    request: Request, target: Target, team: tuple[Judgement, ...], clash: Note | None, matrix: Matrix
) -> Resolution:
    verdicts = {"incompatible" if clash else each.verdict for each in team}
    verdict = next(each for each in _WORST_FIRST if each in verdicts)
    reasons = [reason for each in team for reason in each.reasons]
    rules = [rule for each in team for rule in each.rules]
    if len(team) > 1:
        reasons = [replace(r, message=f"{e.plan.title}: {r.message}") for e in team for r in e.reasons]
        rules = [replace(rule, rule=f"{e.plan.title}: {rule.rule}") for e in team for rule in e.rules]
    return Resolution(
        verdict=verdict,
        summary=summary(request, target, team, verdict, matrix),
        request=request,
        target=target,
        reasons=(*reasons, *filter(None, [clash])),
        rules=tuple(rules),
    )


def _reading_notes(request: Request, *, works: bool) -> list[Note]:
    """The notes on a project's file. Beside a refusal, only those on the release matter."""
    notes = request.leeway.notes if request.leeway else ()
    return [note for note in notes if works or note.code in _ON_THE_RELEASE]


def _strict_refusal(answer: Resolution, title: str, reasons: tuple[Note, ...]) -> Resolution:
    summary = f"{title} does not work with the project's pins, and --strict forbids changing them."
    warnings = (*answer.target.warnings, *_reading_notes(answer.request, works=False))
    return replace(answer, verdict="incompatible", summary=summary, reasons=reasons, warnings=warnings)


def verdict_of(stack: Stack, target: Target, matrix: Matrix) -> tuple[Verdict, tuple[Note, ...]]:
    """How a stack that was chosen earlier, or for another machine, fares on this target, and why."""
    without_cuda = stack.build.flavor and not (stack.build.runs_on or stack.build.variant)
    if target.gpus and not (stack.cuda or without_cuda):
        message = "It was made for the CPU, and has no CUDA libraries."
        return "incompatible", (Note(code="cpu-only-build", message=message),)
    answer = _judged(stack, plans_of(stack, target.platform, matrix), target, matrix)
    return answer.verdict, answer.reasons


def judge_stack(stack: Stack, target: Target, matrix: Matrix) -> Resolution:
    """What `resolve` would say on this target, if it had to take this stack."""
    plans = plans_of(stack, target.platform, matrix)
    answer = _judged(stack, plans, target, matrix)
    warnings = () if answer.reasons else _cautions(plans, stack, target, matrix)
    if stack.compiler:
        from envsmith.resolver.compilers import compiler_warnings

        warnings += tuple(compiler_warnings(stack))
    return replace(answer, stack=with_evidence(stack, target, matrix), warnings=warnings, rules=())


def _judged(stack: Stack, plans: list[Plan], target: Target, matrix: Matrix) -> Resolution:
    team = tuple(judge_plan(plan, target, matrix.of(plan.framework.name)) for plan in plans)
    request = Request.naming(stack.releases, flavor=stack.build.flavor)
    return _as_resolution(request, target, team, None, matrix)


def _futile_build(
    judgement: Judgement, ways_out: tuple[Alternative, ...], target: Target, matrix: Matrix
) -> Iterator[Note]:
    """After a refusal people try compiling from source, so warn them where that cannot help."""
    tempting = matrix.source_builds.eras and any(reason.code in _NO_CODE for reason in judgement.reasons)
    why = tempting and source_builds.obstacle(judgement.plan, target, matrix)
    if why and not any(each.kind == "source-build" for each in ways_out):
        message = f"Building {series(judgement.plan.version)} from source would not help: {why}."
        yield Note(code="source-build-would-not-help", message=message)
