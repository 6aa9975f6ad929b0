"""A framework's file layout and behaviour, read from its verifying.toml, which explains the keys."""

from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.matrix.frameworks import Framework


class Xla(NamedTuple):
    releases: str
    oldest_ptxas: str
    by_default: bool = False
    wheels: tuple[str, ...] = ()
    variable: str = ""


class InStep(NamedTuple):
    """Distributions that work only in one and the same version."""

    names: tuple[str, ...]
    code: str


class Excused(NamedTuple):
    """A step on the GPU whose failure a known issue explains, and ordinary training survives."""

    step: str
    issue: str


class Habits(NamedTuple):
    folders: tuple[str, ...]
    opener: str
    extension: str
    without_libraries: str
    gpu_steps: tuple[str, ...]
    companions: dict[str, str]
    xla: tuple[Xla, ...]
    conda_libraries: tuple[str, ...] = ()
    in_step: InStep | None = None
    excused: tuple[Excused, ...] = ()
    falls_back_to_wheels: bool = False
    gpu_distributions: tuple[str, ...] = ()
    needed_if_named: tuple[tuple[str, str], ...] = ()
    steering_variables: tuple[str, ...] = ()
    home_variables: tuple[str, ...] = ()


def habits_of(framework: Framework) -> Habits:
    entry = curated.document(framework.data("verifying"))
    return curated.row(
        Habits,
        entry,
        xla=curated.rows(Xla, entry.get("xla", ())),
        in_step=curated.row(InStep, entry["in_step"]) if "in_step" in entry else None,
        excused=curated.rows(Excused, entry.get("excused", ())),
    )
