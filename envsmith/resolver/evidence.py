"""How well a stack is known to work."""

from datetime import date

from envsmith.matrix.frameworks import Proof
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.model import Evidence, Target
from envsmith.resolver.plan import Plan


def evidence_of(plan: Plan, target: Target, matrix: Matrix) -> Evidence:
    if proven_on(plan, target, matrix):
        return "proven"
    # A flavor that was not scanned rests on its makers' word, as does a GPU stack with no CUDA to read.
    build = plan.build
    unscanned = build and not build.own and (build.declared or matrix.flavor(build.flavor).declared)
    unread = (
        target.gpus
        and not plan.brings_cuda
        and any(not each or each.curated for each in (plan.toolkit, plan.cudnn))
    )
    return "declared" if unscanned or unread else "measured"


def proven_on(plan: Plan, target: Target, matrix: Matrix) -> date | None:
    """The day on which the sweep trained this build with this Python and these libraries."""
    if plan.build is None:
        return None
    wanted = ("trained", "gpu" if target.gpus else "cpu", proven_stack(plan))
    proofs = proofs_of(plan.build, matrix)
    days = (proof.date for proof in proofs if (proof.level, proof.kind, proof.stack) == wanted)
    return max(map(date.fromisoformat, days), default=None)


def proven_stack(plan: Plan) -> tuple[str, str, str, str]:
    """What tells two stacks of one release apart, as a proof records it."""
    cuda, cudnn = (each.version if each else "" for each in (plan.toolkit, plan.cudnn))
    return plan.python or "", cuda, cudnn, plan.toolkit.registry if plan.toolkit else ""


def proofs_of(build: Build, matrix: Matrix) -> list[Proof]:
    wanted = proven_release(build), build.platform
    return [] if build.own else [each for each in matrix.proofs if (each.release, each.platform) == wanted]


def proven_release(build: Build) -> str:
    """What a proof calls the build. A proof of a bridge's base holds for each release that it serves."""
    kind = build.flavor or build.variant
    return f"{build.version}+{kind}" if kind else build.version
