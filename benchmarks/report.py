"""Medians as ratios, in the tables of docs/performance.md."""

from collections.abc import Mapping
from statistics import median

from benchmarks.compat import BRIDGE
from benchmarks.jobs import IMPORTS
from benchmarks.large_inputs import EXPORTS, PLAIN
from benchmarks.measuring import Sample

Contenders = Mapping[str, list[Sample]]
_PEERS = ("conda-lock", "pixi", "uv")


def report(samples: Mapping[str, Contenders]) -> str:
    tables = []
    # The jobs that ask the servers again come first, since the peers always ask.
    jobs = sorted((job for job in samples if {"envsmith", "pixi"} <= samples[job].keys()), key=_kind)
    if jobs:
        head = ["job", "runs", "envsmith, s", *(f"of {peer}" for peer in _PEERS), "CPU, s", "own MB"]
        head.append(f"largest MB: {' / '.join(('envsmith', *_PEERS))}")
        tables.append(_table(head, [_beside_peers(job, samples[job]) for job in jobs]))
    for job in sorted((job for job in samples if job.startswith(EXPORTS)), key=_kind):
        tables.append(_against(samples[job], PLAIN, job, f"of {PLAIN}"))
    if rows := [
        row for job, each in samples.items() if job.startswith("diagnose") for row in _sizes(job, each)
    ]:
        tables.append(_table(["job", "log", "runs", "s", "own MB"], rows))
    if "start" in samples:
        tables.append(_against(samples["start"], IMPORTS, "command", "of the imports"))
    if "lock --all" in samples:
        tables.append(_against(samples["lock --all"], "1 lock", "`lock`", "of one lock"))
    if rows := [_beside_original(job, each) for job, each in samples.items() if BRIDGE in each]:
        tables.append(_table(["job", "runs", "compat, ms", "beside", "ratio"], rows))
    return "\n\n".join(tables)


def _kind(job: str) -> tuple[bool, bool, bool]:
    return "again" not in job, not job.startswith("lock"), "cold" not in job


def _middle(samples: list[Sample]) -> Sample:
    """The median of the times, and the highest of the peaks."""
    seconds, cpu, own, largest = zip(*samples, strict=True)
    return Sample(median(seconds), median(cpu), max(own), max(largest))


def _against(contenders: Contenders, base: str, what: str, ratio: str) -> str:
    middles = {name: _middle(each) for name, each in contenders.items()}
    rows = [
        [
            name,
            str(len(contenders[name])),
            f"{each.seconds:.3g}",
            f"{each.seconds / middles[base].seconds:.2f}",
            f"{each.own_megabytes:.0f}",
        ]
        for name, each in middles.items()
    ]
    return _table([what, "runs", "s", ratio, "own MB"], rows)


def _sizes(job: str, contenders: Contenders) -> list[list[str]]:
    middles = {size: _middle(each) for size, each in contenders.items()}
    return [
        [job, size, str(len(contenders[size])), f"{each.seconds:.3g}", f"{each.own_megabytes:.0f}"]
        for size, each in middles.items()
    ]


def _beside_peers(job: str, contenders: Contenders) -> list[str]:
    own = _middle(contenders["envsmith"])
    peers = [_middle(contenders[name]) if name in contenders else None for name in _PEERS]
    ratios = [f"{own.seconds / peer.seconds:.2f}" if peer else "-" for peer in peers]
    largest = " / ".join(f"{each.largest_megabytes:.0f}" if each else "-" for each in (own, *peers))
    figures = [f"{own.seconds:.3g}", *ratios, f"{own.cpu_seconds:.3g}", f"{own.own_megabytes:.0f}"]
    return [job, _runs(contenders), *figures, largest]


def _runs(contenders: Contenders) -> str:
    """How many runs each median is of."""
    most = max(map(len, contenders.values()))
    fewer = [f"{name}: {len(each)}" for name, each in contenders.items() if len(each) < most]
    return f"{most} ({', '.join(fewer)})" if fewer else str(most)


def _beside_original(job: str, contenders: Contenders) -> list[str]:
    (original,) = contenders.keys() - {BRIDGE}
    # A shared machine's speed drifts by half between rounds, so each run is compared with its neighbor.
    rounds = zip(contenders[BRIDGE], contenders[original], strict=True)
    ratio = median(own.seconds / other.seconds for own, other in rounds)
    return [
        job,
        _runs(contenders),
        f"{_middle(contenders[BRIDGE]).seconds * 1000:.4g}",
        f"TensorFlow {original}",
        f"{ratio:.2f}",
    ]


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))
