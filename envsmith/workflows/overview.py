"""Releases against GPUs: the matrix as the rules see it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from envsmith.model import Evidence, Gpu, Json, Request, Resolution, Stack, Target
from envsmith.resolver import wishes
from envsmith.resolver.resolve import resolve
from envsmith.spelling.commands import command_for, with_commands
from envsmith.workflows.resolving import current_matrix


@dataclass(frozen=True)
class Row:
    framework: str
    release: str
    answers: list[Resolution]
    """One for each GPU."""

    @property
    def built_for(self) -> tuple[str, str]:
        """The CUDA and cuDNN of its GPU build on PyPI."""
        builds = current_matrix(framework=self.framework).builds[self.release]
        published = (b for b in builds if b.kernels and not b.flavor and b.origin == "pypi")
        build = next((b for b in published if b.platform == self.answers[0].target.platform), None)
        return (build.cuda or "", build.cudnn or "") if build else ("", "")

    @property
    def evidence(self) -> Evidence | None:
        """The weakest among the stacks of the row."""
        levels = [each.stack.evidence for each in self.answers if each.stack]
        return max(levels, key=get_args(Evidence).index, default=None)

    def to_json(self) -> Json:
        cuda, cudnn = self.built_for
        proven_on = [str(each.stack.proven) for each in self.answers if each.stack]
        return {
            self.framework: self.release,
            "cuda": cuda or None,
            "cudnn": cudnn or None,
            "proven": min(proven_on) if self.evidence == "proven" else None,
            "evidence": self.evidence,
            "verdicts": list(map(_cell, self.answers)),
        }


def generations() -> list[Gpu]:
    """One GPU of each capability."""
    architectures = current_matrix().architectures
    return [Gpu(name=each.example, compute_capability=each.capability) for each in architectures]


def overview(
    framework: str, wanted: str | None, gpus: Sequence[Gpu], base: Target, alternatives: bool = False
) -> list[Row]:
    """The newest patch of each series, or every patch of the one series that is wanted."""
    matrix = current_matrix(framework=framework)
    releases = wishes.releases_for(Request.of(framework, wanted or "latest"), matrix)[::-1]
    releases = [r for r in releases if any(build.platform == base.platform for build in matrix.builds[r])]
    if wanted is None or not wishes.is_one_release(wanted):
        releases = list({matrix.framework.series(release): release for release in releases}.values())
    variant = wishes.variant_of(wanted or "", matrix.framework)
    others = tuple(pair for pair in base.options if pair[0] != "--gpu")
    targets = [
        replace(base, gpus=(gpu,), options=(("--gpu", gpu.name), *others), warnings=()) for gpu in gpus
    ]

    def answer(release: str, target: Target) -> Resolution:
        # A variant that was asked for holds for each release.
        request = Request.of(framework, f"{release}+{variant}" if variant else release)
        return with_commands(resolve(request, target, matrix, alternatives=alternatives))

    return [Row(framework, release, [answer(release, target) for target in targets]) for release in releases]


def stack_without_release(stack: Stack) -> str:
    parts = {"Python": stack.python, "CUDA": stack.cuda, "cuDNN": stack.cudnn}
    kind = stack.build.flavor or stack.variant
    return ", ".join(
        [*([kind] if kind else []), *(f"{name} {value}" for name, value in parts.items() if value)]
    )


def _cell(answer: Resolution) -> Json:
    described = answer.to_json()
    command = command_for("create", answer.request, answer.request, answer.target) if answer.stack else None
    kept = {key: described[key] for key in ("verdict", "stack", "reasons", "warnings", "alternatives")}
    return answer.target.gpus[0].to_json() | kept | {"command": command}
