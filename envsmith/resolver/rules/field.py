"""Known issues from the field, which lie over the five rules."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.model import Json, Note, Target
from envsmith.resolver.plan import Plan
from envsmith.system.versions import within


def allows(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    for issue in known_issues(plan, target, matrix):
        if issue["effect"] == "refuse":
            yield as_note(issue)
        else:
            yield (
                f"{'mended' if issue['effect'] == 'mend' else 'warning'}: {issue['message']} "
                f"({issue['source']})"
            )


def known_issues(plan: Plan, target: Target, matrix: Matrix) -> list[Json]:
    def applies(issue: Json) -> bool:
        capabilities = [str(gpu.compute_capability) for gpu in target.gpus if plan.toolkit]
        return (
            within(plan.version, issue.get("releases", ".."))
            and issue.get("platform", target.platform) == target.platform
            and (
                "capabilities" not in issue
                or any(within(each, issue["capabilities"]) for each in capabilities)
            )
            and ("cuda" not in issue or bool(plan.toolkit and within(plan.toolkit.version, issue["cuda"])))
        )

    # Reports are of the published builds.
    stock = plan.build and not (plan.build.flavor or plan.build.own)
    return list(filter(applies, matrix.issues)) if stock else []


def as_note(issue: Json) -> Note:
    return Note(code=issue["code"], message=issue["message"], evidence=(issue["source"],))
