"""Known issues from the field, which are applied after the five rules."""

from collections.abc import Iterator

from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import KnownIssue
from envsmith.matrix.load import Matrix
from envsmith.model import Note, Target
from envsmith.resolver.plan import Plan
from envsmith.system.versions import within


def allows(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    for issue in known_issues(plan, target, matrix):
        fate = "worked around" if issue.effect == "mend" else "warning"
        yield as_note(issue) if issue.effect == "refuse" else f"{fate}: {issue.message} ({issue.source})"


def known_issues(plan: Plan, target: Target, matrix: Matrix) -> list[KnownIssue]:
    build = plan.build
    flavor = matrix.flavor(plan.flavor)
    if not build or build.own or (build.flavor and not (flavor.bridge or flavor.stands_in)):
        return []  # Reports are of the published builds.
    capabilities = [str(gpu.compute_capability) for gpu in target.gpus if plan.toolkit]
    return [
        issue
        for issue in for_release(matrix.issues, build.version)
        if issue.platform in (None, target.platform)
        and (not issue.capabilities or any(within(each, issue.capabilities) for each in capabilities))
        and (not issue.cuda or (plan.toolkit and within(plan.toolkit.version, issue.cuda)))
    ]


def as_note(issue: KnownIssue) -> Note:
    return Note(code=issue.code, message=issue.message, evidence=(issue.source,))
