"""The rows of the shared log-signatures.toml with a framework's own. docs/diagnose.md explains the keys."""

from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.matrix.frameworks import Framework
from envsmith.model import Json, Severity


class Cause(NamedTuple):
    message: str
    check: str = ""
    fix: str = ""
    wants: str = ""
    wants_flavor: str | None = None
    releases: str = ".."
    only_in: str = ".."
    needs: str = ""


class Signature(NamedTuple):
    """Lines of a log, and what they mean. Noise has a `message`, and a clue has only `releases`."""

    patterns: tuple[str, ...]
    causes: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    beside: str = ""
    unless: str = ""
    unless_gpu_works: bool = False
    releases: str = ".."
    severity: Severity = "error"
    fix: str = ""
    wants: str = ""
    message: str = ""


class LogRows(NamedTuple):
    rare_releases: str
    failing: tuple[str, ...]
    words: tuple[str, ...]
    causes: dict[str, Cause]
    signatures: tuple[Signature, ...]
    own_signatures: tuple[Signature, ...]
    noise: tuple[Signature, ...]
    clues: list[Signature]
    facts: dict[str, list[tuple[str, str]]]


def log_rows(framework: Framework) -> LogRows:
    own, shared = curated.document(framework.data("log-signatures")), curated.document("log-signatures")
    facts: dict[str, list[tuple[str, str]]] = {}
    for fact in (*own["facts"], *curated.document("log-facts")["facts"]):
        facts.setdefault(fact["name"], []).extend(fact["patterns"])
    clues = [clue for entry in own.get("clues", ()) for clue in entry["releases"].items()]
    return LogRows(
        rare_releases=own["rare_releases"],
        failing=tuple(own["failing"]),
        words=tuple(own["words"]),
        causes=_causes(shared, own, framework),
        signatures=curated.rows(Signature, (*own["signatures"], *shared["signatures"])),
        own_signatures=curated.rows(Signature, own["signatures"]),
        noise=curated.rows(Signature, own["noise"]),
        clues=[Signature((pattern,), releases=span) for pattern, span in clues],
        facts=facts,
    )


def _causes(shared: Json, own: Json, framework: Framework) -> dict[str, Cause]:
    codes = list(shared["causes"])
    middle = codes.index(shared["own_causes_before"])
    codes[middle:middle] = [code for code in own["causes"] if code not in codes]
    causes = {}
    for code in codes:
        common = shared["causes"].get(code, {}).items()
        filled = {key: text.format(title=framework.title, option=framework.option) for key, text in common}
        causes[code] = curated.row(Cause, filled | own["causes"].get(code, {}))
    return causes
