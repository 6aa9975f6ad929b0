"""One pass over a log: which framework it is of, and what it shows of that one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from envsmith.diagnosing.facts import Facts, Sightings
from envsmith.diagnosing.matching import NOWHERE, Piece, Watch
from envsmith.diagnosing.reading import pieces
from envsmith.diagnosing.signatures import LogRows, Signature, log_rows
from envsmith.matrix.frameworks import framework_named
from envsmith.released import FRAMEWORKS


@dataclass(frozen=True, kw_only=True)
class Log:
    framework: str
    recognised: bool
    """False if nothing in it tells the framework, so that the first of the candidates was taken."""
    rows: LogRows
    facts: Facts
    seen: dict[Signature, list[str]]
    """The signatures and clues that it has, each with its lines."""
    noise: dict[Signature, list[str]]
    failures: list[str]
    """The lines that look like errors, and that no row explains."""


def read_log(stream: BinaryIO, candidates: Sequence[str]) -> Log:
    rows = {name: log_rows(framework_named(name)) for name in FRAMEWORKS}
    # Programs import other frameworks in passing, so any one's noise can be in any log.
    noise = [row for each in rows.values() for row in each.noise]
    sought = [row for name in candidates for row in (*rows[name].clues, *rows[name].signatures)]
    watches = {row: Watch(row.patterns) for row in dict.fromkeys((*sought, *noise))}
    contexts = {
        pattern: Watch([pattern]) for row in sought for pattern in (row.beside, row.unless) if pattern
    }
    sightings = Sightings(p for name in candidates for ranked in rows[name].facts.values() for p in ranked)
    failing = {name: Watch(rows[name].failing) for name in candidates}
    failed_at, mentions = dict.fromkeys(candidates, NOWHERE), dict.fromkeys(candidates, 0)
    for number, text in enumerate(pieces(stream)):
        piece = Piece(text, number)
        sightings.read(piece)
        for row, watch in watches.items():
            watch.read(piece)
            for pattern in filter(None, (row.beside, row.unless)) if watch.lines or watch.hearsay else ():
                contexts[pattern].read(piece)
        for name in candidates:
            failed_at[name] = max(failed_at[name], failing[name].last_in(piece))
            mentions[name] += sum(map(piece.count, rows[name].words))

    # What people say of an error counts only where the text has no error of its own.
    errors = (row for name in candidates for row in rows[name].signatures if row.severity == "error")
    if not (
        any(watches[row].lines for row in errors)
        or Facts(rows[candidates[0]].facts, sightings).lines("failure")
    ):
        for watch in watches.values():
            watch.lines = watch.lines or watch.hearsay

    def holds(row: Signature) -> bool:
        found = (contexts.get(pattern) for pattern in (row.beside, row.unless))
        beside, unless = (watch and (watch.lines or watch.hearsay) for watch in found)
        return bool(watches[row].lines and (beside or not row.beside) and not unless)

    def likelihood(name: str) -> tuple[object, ...]:
        """Its traceback comes last; or a message of its own does, and it is named; or it is named most."""
        spoke_at = max(
            (watches[row].position for row in rows[name].own_signatures if holds(row)), default=NOWHERE
        )
        return failed_at[name], spoke_at if mentions[name] else NOWHERE, mentions[name], spoke_at

    name = max(candidates, key=likelihood)
    facts = Facts(rows[name].facts, sightings)
    seen = {
        row: watches[row].lines
        for row in (*rows[name].clues, *rows[name].signatures)
        if holds(row) and not (row.unless_gpu_works and facts.lines("working_gpu"))
    }
    explained = [watches[row] for row in (*noise, *seen) if row not in rows[name].clues]
    return Log(
        framework=name,
        recognised=len(candidates) == 1 or likelihood(name) != (NOWHERE, NOWHERE, 0, NOWHERE),
        rows=rows[name],
        facts=facts,
        seen=seen,
        noise={row: watches[row].lines for row in noise if watches[row].lines},
        failures=[line for line in facts.lines("failure") if not any(e.matches(line) for e in explained)],
    )
