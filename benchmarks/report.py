"""Medians as ratios, in the tables of docs/performance.md."""

from collections.abc import Mapping
from statistics import median

from benchmarks.compat import BRIDGE
from benchmarks.jobs import IMPORTS
from benchmarks.measuring import Sample

Contenders = Mapping[str, list[Sample]]


def report(samples: Mapping[str, Contenders]) -> str:
    tables = []
    if "start" in samples:
        tables.append(_against(samples["start"], IMPORTS, "command", "of the imports"))
    rows = [_beside_peers(job, samples[job]) for job in sorted(samples, key=_kind) if "pixi" in samples[job]]
    if rows:
        head = [
            "job",
            "envsmith, s",
            "of conda-lock",
            "of pixi",
            "CPU, s",
            "own MB",
            "largest MB: envsmith / conda-lock / pixi",
        ]
        tables.append(_table(head, rows))
    if "lock --all" in samples:
        tables.append(_against(samples["lock --all"], "1 lock", "`lock`", "of one lock"))
    if rows := [_beside_original(job, each) for job, each in samples.items() if BRIDGE in each]:
        tables.append(_table(["job", "compat, ms", "beside", "ratio"], rows))
    return "\n\n".join(tables)


def _kind(job: str) -> tuple[bool, bool, bool]:
    return "build" in job, "warm" in job, "again" in job


def _middle(samples: list[Sample]) -> Sample:
    """The median of the times, and the highest of the peaks."""
    seconds, cpu, own, largest = zip(*samples, strict=True)
    return Sample(median(seconds), median(cpu), max(own), max(largest))


def _against(contenders: Contenders, base: str, what: str, ratio: str) -> str:
    middles = {name: _middle(each) for name, each in contenders.items()}
    rows = [
        [
            name,
            f"{each.seconds:.3g}",
            f"{each.seconds / middles[base].seconds:.2f}",
            f"{each.own_megabytes:.0f}",
        ]
        for name, each in middles.items()
    ]
    return _table([what, "s", ratio, "own MB"], rows)


def _beside_peers(job: str, contenders: Contenders) -> list[str]:
    own, *peers = (_middle(contenders[name]) for name in ("envsmith", "conda-lock", "pixi"))
    ratios = [f"{own.seconds / peer.seconds:.2f}" for peer in peers]
    largest = " / ".join(f"{each.largest_megabytes:.0f}" for each in (own, *peers))
    return [job, f"{own.seconds:.3g}", *ratios, f"{own.cpu_seconds:.3g}", f"{own.own_megabytes:.0f}", largest]


def _beside_original(job: str, contenders: Contenders) -> list[str]:
    (original,) = contenders.keys() - {BRIDGE}
    # A shared machine's speed drifts by half between rounds, so each run is compared with its neighbor.
    rounds = zip(contenders[BRIDGE], contenders[original], strict=True)
    ratio = median(own.seconds / other.seconds for own, other in rounds)
    return [
        job,
        f"{_middle(contenders[BRIDGE]).seconds * 1000:.4g}",
        f"TensorFlow {original}",
        f"{ratio:.2f}",
    ]


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
