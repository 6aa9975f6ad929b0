"""How many files to compile at once. One for each core would exhaust a laptop, or a job's allowance."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix.compilers import compiler_facts


def job_count(root: Path = Path("/")) -> int:
    if asked := os.environ.get("MAX_JOBS", "").strip():
        if not (asked.isdecimal() and int(asked)):
            raise InputError(f'MAX_JOBS is "{asked}"', hint="set it to a number from 1 up, or unset it")
        return int(asked)
    cores = len(os.sched_getaffinity(0))
    fitting = [size // (compiler_facts().megabytes_per_job << 20) for size in _limits(root)]
    return max(1, min([cores, *fitting]))


def _limits(root: Path) -> Iterator[int]:
    """The free memory, and the limit of each control group that holds this process. Slurm sets those."""
    with suppress(OSError):
        free = re.search(r"MemAvailable:\s*(\d+)", (root / "proc/meminfo").read_text())
        yield from [int(free[1]) << 10] if free else []
    groups = ""
    with suppress(OSError):
        groups = (root / "proc/self/cgroup").read_text()
    for controller, group in re.findall(r"^\d+:(memory|):/(.*)$", groups, re.MULTILINE):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):
                yield int((root / "sys/fs/cgroup" / controller / folder / name).read_text())
