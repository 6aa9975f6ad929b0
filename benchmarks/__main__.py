"""`python -m benchmarks [PART...]` measures the parts that have no results yet, and prints all of them.

Naming one of PARTS measures it again.
"""

import json
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks import jobs, large_inputs
from benchmarks.adding import adding
from benchmarks.compat import compat
from benchmarks.measuring import Sample
from benchmarks.report import report
from envsmith.system.files import remove_tree, write_text

FOLDER = Path(__file__).parents[1] / ".bench"
PARTS = {
    "starts": jobs.starts,
    **{f"lock-{release}": partial(jobs.locks, release=release) for release in jobs.RELEASES},
    **{f"build-{release}": partial(jobs.builds, release=release) for release in jobs.BUILDS},
    "add": partial(adding, release="2.22"),
    "exports": large_inputs.exports,
    "logs": large_inputs.logs,
    "repositories": jobs.repositories,
    "compat": compat,
}


def main(named: list[str]) -> None:
    if unknown := set(named) - PARTS.keys():
        raise SystemExit(f"there is no part {unknown.pop()}; there are {', '.join(PARTS)}")
    samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for part, run in PARTS.items():
        saved = FOLDER / f"{part}.json"
        if part in named or not (named or saved.exists()):
            remove_tree(work := FOLDER / "work")
            results, start = [], time.monotonic()
            for job, contender, sample in run(work):
                print(f"{job}: {contender}: {sample.seconds:.2f} s", file=sys.stderr)
                results.append((job, contender, sample))
            write_text(saved, json.dumps(results))
            remove_tree(work)
            print(f"{part} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        for job, contender, sample in json.loads(saved.read_text()) if saved.exists() else ():
            samples[job][contender].append(Sample(*sample))
    print(report(samples))


main(sys.argv[1:])
