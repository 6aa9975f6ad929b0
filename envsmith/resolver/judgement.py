"""Applying the rules to a plan, and choosing among the releases that a request admits."""

from dataclasses import dataclass

from envsmith.matrix.load import Matrix
from envsmith.model import Note, Request, RuleOutcome, Target, Verdict
from envsmith.resolver import wishes
from envsmith.resolver.plan import Plan, make_plan
from envsmith.resolver.rules import RULES
from envsmith.resolver.rules.code import is_native
from envsmith.system.versions import series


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


def judge(request: Request, target: Target, matrix: Matrix) -> Judgement:
    """A series means its newest patch that has a build. A range means the newest release that works.

    Either way, an older patch that is native comes before one for which the driver compiles.
    """

    def judged(version: str) -> Judgement:
        return judge_plan(make_plan(version, request, target, matrix), target, matrix)

    versions, refused = wishes.releases_for(request, matrix), []
    for position, judgement in enumerate(map(judged, versions)):
        if judgement.verdict == "jit":
            older = (each for each in versions[position + 1 :] if series(each) == series(versions[position]))
            return next((each for each in map(judged, older) if each.verdict == "native"), judgement)
        if judgement.works or (judgement.plan.build and wishes.is_one_release(request.release)):
            return judgement
        refused.append(judgement)
    return min(refused, key=lambda each: (not each.plan.builds, not each.plan.build))
