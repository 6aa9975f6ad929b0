"""How a framework lies on disk and behaves: the rows of its verifying.toml, which explains the keys."""

from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.matrix.frameworks import Framework


class Xla(NamedTuple):
    releases: str
    oldest_ptxas: str
    by_default: bool = False
    finds_wheel: bool = False


class Habits(NamedTuple):
    folders: tuple[str, ...]
    opener: str
    extension: str
    without_libraries: str
    gpu_steps: tuple[str, ...]
    companions: dict[str, str]
    xla: tuple[Xla, ...]
    conda_libraries: str = ""
    engine: str = ""
    falls_back_to_wheels: bool = False
    gpu_distributions: tuple[str, ...] = ()
    needed_if_named: tuple[tuple[str, str], ...] = ()
    steering_variables: tuple[str, ...] = ()
    home_variables: tuple[str, ...] = ()


def habits_of(framework: Framework) -> Habits:
    entry = curated.document(framework.data("verifying"))
    return curated.row(Habits, entry, xla=curated.rows(Xla, entry.get("xla", ())))
