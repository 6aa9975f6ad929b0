"""The rows of a framework's log-signatures.toml. That file and docs/diagnose.md explain the keys."""

from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.matrix.frameworks import Framework
from envsmith.model import Severity


class Cause(NamedTuple):
    message: str
    check: str = ""
    fix: str = ""
    wants: str = ""
    wants_flavor: str | None = None
    releases: str = ".."


class Signature(NamedTuple):
    """Lines of a log, and what they mean. Noise has a `message`, and a clue has only `releases`."""

    patterns: tuple[str, ...]
    causes: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    beside: str = ""
    unless_gpu_works: bool = False
    releases: str = ".."
    severity: Severity = "error"
    fix: str = ""
    message: str = ""


class LogRows(NamedTuple):
    rare_releases: str
    causes: dict[str, Cause]
    signatures: tuple[Signature, ...]
    noise: tuple[Signature, ...]
    clues: list[Signature]
    facts: dict[str, list[tuple[str, str]]]


def log_rows(framework: Framework) -> LogRows:
    own = curated.document(framework.data("log-signatures"))
    facts: dict[str, list[tuple[str, str]]] = {}
    for fact in (*own["facts"], *curated.document("log-facts")["facts"]):
        facts.setdefault(fact["name"], []).extend(fact["patterns"])
    clues = [clue for entry in own["clues"] for clue in entry["releases"].items()]
    return LogRows(
        rare_releases=own["rare_releases"],
        causes={code: curated.row(Cause, entry) for code, entry in own["causes"].items()},
        signatures=curated.rows(Signature, own["signatures"]),
        noise=curated.rows(Signature, own["noise"]),
        clues=[Signature((pattern,), releases=span) for pattern, span in clues],
        facts=facts,
    )
