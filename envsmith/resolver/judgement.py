"""Applying the rules to a plan, and choosing among the releases that a request admits."""

from dataclasses import dataclass

from envsmith.matrix.load import Matrix
from envsmith.model import Note, Request, RuleOutcome, Target, Verdict
from envsmith.resolver import wishes
from envsmith.resolver.plan import Plan, make_plans
from envsmith.resolver.rules import RULES
from envsmith.resolver.rules.code import is_native
from envsmith.resolver.rules.field import known_issues
from envsmith.system.versions import numbers


@dataclass(frozen=True, kw_only=True)
class Judgement:
    plan: Plan
    verdict: Verdict
    reasons: tuple[Note, ...]
    rules: tuple[RuleOutcome, ...]

    @property
    def works(self) -> bool:
        return not self.reasons


def judge_plan(plan: Plan, target: Target, matrix: Matrix) -> Judgement:
    reasons: list[Note] = []
    outcomes = []
    for name, rule in RULES.items():
        said = list(rule(plan, target, matrix))
        failed = [each for each in said if isinstance(each, Note)]
        evidence = tuple(dict.fromkeys(each if isinstance(each, str) else each.message for each in said))
        reasons += failed
        if said:
            outcomes.append(RuleOutcome(rule=name, holds=not failed, evidence=evidence))
    verdict: Verdict = "incompatible" if reasons else "cpu"
    if target.gpus and not reasons:
        verdict = "native" if all(is_native(plan, gpu.compute_capability) for gpu in target.gpus) else "jit"
    return Judgement(plan=plan, verdict=verdict, reasons=tuple(dict.fromkeys(reasons)), rules=tuple(outcomes))


def judge_release(version: str, request: Request, target: Target, matrix: Matrix) -> list[Judgement]:
    """Each variant, best first: those that work, and of the others the one that comes closest."""

    def rank(judgement: Judgement) -> tuple[object, ...]:
        plan = judgement.plan
        if judgement.works:
            avoided = any(issue.effect == "avoid" for issue in known_issues(plan, target, matrix))
            return 0, judgement.verdict == "jit", avoided
        if all(reason.code == "driver-too-old" for reason in judgement.reasons):
            return 1, numbers(plan.toolkit.version if plan.toolkit else "")[:1]
        return 2, not plan.build, any(reason.code == "missing-cuda-library" for reason in judgement.reasons)

    judged = [judge_plan(plan, target, matrix) for plan in make_plans(version, request, target, matrix)]
    return sorted(judged, key=rank) if len(judged) > 1 else judged


def judge(request: Request, target: Target, matrix: Matrix) -> Judgement:
    """A series means its newest patch that has a build. A range means the newest release that works.

    Either way, an older patch that is native comes before one for which the driver compiles.
    """

    def judged(version: str) -> Judgement:
        return judge_release(version, request, target, matrix)[0]

    series = matrix.framework.series
    versions, refused = wishes.releases_for(request, matrix), []
    for position, judgement in enumerate(map(judged, versions)):
        if judgement.verdict == "jit":
            older = (each for each in versions[position + 1 :] if series(each) == series(versions[position]))
            return next((each for each in map(judged, older) if each.verdict == "native"), judgement)
        if judgement.works or (judgement.plan.build and wishes.is_one_release(request.release)):
            return judgement
        refused.append(judgement)
    return min(refused, key=lambda each: (not each.plan.builds, not each.plan.build))
