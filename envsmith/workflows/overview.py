"""Releases against GPUs: the matrix as the rules see it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from envsmith.model import Evidence, Gpu, Json, Request, Resolution, Target
from envsmith.resolver import wishes
from envsmith.resolver.resolve import resolve
from envsmith.spelling.commands import command_for, with_commands
from envsmith.system.versions import series
from envsmith.workflows.resolving import current_matrix


@dataclass(frozen=True)
class Row:
    tensorflow: str
    answers: list[Resolution]
    """One for each GPU."""

    @property
    def built_for(self) -> tuple[str, str]:
        builds = current_matrix().builds[self.tensorflow]
        build = next(
            (
                b
                for b in builds
                if b.kernels and not b.flavor and b.platform == self.answers[0].target.platform
            ),
            None,
        )
        return (build.cuda or "", build.cudnn or "") if build else ("", "")

    @property
    def evidence(self) -> Evidence | None:
        """The weakest among the stacks of the row."""
        levels = [each.stack.evidence for each in self.answers if each.stack]
        return max(levels, key=get_args(Evidence).index, default=None)

    @property
    def proven(self) -> str | None:
        days = [str(each.stack.proven) for each in self.answers if each.stack]
        return min(days) if self.evidence == "proven" else None

    def to_json(self) -> Json:
        cuda, cudnn = self.built_for
        described = {
            "tensorflow": self.tensorflow,
            "cuda": cuda or None,
            "cudnn": cudnn or None,
            "proven": self.proven,
            "evidence": self.evidence,
        }
        return described | {"verdicts": list(map(_cell, self.answers))}


def generations() -> list[Gpu]:
    """One GPU of each capability."""
    return [
        Gpu(name=each.example, compute_capability=each.capability) for each in current_matrix().architectures
    ]


def overview(
    tensorflow: str | None, gpus: Sequence[Gpu], base: Target, *, alternatives: bool = False
) -> list[Row]:
    """The newest patch of each series, or every patch of the one series that `tensorflow` names."""
    matrix = current_matrix()
    versions = wishes.releases_for(Request(tensorflow=tensorflow or "latest"), matrix)[::-1]
    versions = [v for v in versions if any(build.platform == base.platform for build in matrix.builds[v])]
    newest = {series(version): version for version in versions}
    one_series = tensorflow is not None and wishes.is_one_release(tensorflow)
    others = tuple(pair for pair in base.options if pair[0] != "--gpu")
    targets = [
        replace(base, gpus=(gpu,), options=(("--gpu", gpu.name), *others), warnings=()) for gpu in gpus
    ]
    return [
        Row(
            version,
            [
                with_commands(resolve(Request(tensorflow=version), each, matrix, alternatives=alternatives))
                for each in targets
            ],
        )
        for version in (versions if one_series else newest.values())
    ]


def _cell(answer: Resolution) -> Json:
    described = answer.to_json()
    command = command_for("create", answer.request, answer.request, answer.target) if answer.stack else None
    kept = {key: described[key] for key in ("verdict", "stack", "reasons", "warnings", "alternatives")}
    return answer.target.gpus[0].to_json() | kept | {"command": command}
