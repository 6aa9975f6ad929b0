"""A Slurm job script that checks the GPU before it runs the user's command."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Protocol

from envsmith.building.environment import Environment
from envsmith.errors import IncompatibleError, InputError
from envsmith.frameworks import module_of
from envsmith.hardware.slurm import cluster
from envsmith.hardware.slurm.placement import job_options
from envsmith.matrix.load import Matrix
from envsmith.model import Gpu, Target
from envsmith.resolver.resolve import verdict_of
from envsmith.system.resources import filled

MARK = "# Written by envsmith."


class JobCheck(Protocol):
    CODE: str
    """Python that calls `stop(why)` unless the framework gets the GPU."""


def placement(environment: Environment, partition: str | None, count: int, matrix: Matrix) -> tuple[str, ...]:
    """The sbatch options for the partition named, or else for one whose GPUs the environment serves."""
    lock = environment.lock
    if not lock.target.gpus:
        return (f"--partition={partition}",) if partition else ()
    serves = _serves(environment, matrix)
    candidates = cluster.gpu_partitions(partition)
    served = [each for each in candidates if any(map(serves, each.gpus)) or each.unidentified]
    if not served:
        others = ", ".join(each.name for each in cluster.gpu_partitions() if any(map(serves, each.gpus)))
        hint = (
            f"it can run in these partitions: {others}"
            if others
            else "create an environment for the cluster, with --gpu slurm"
        )
        message = (
            f"{environment.name} ({lock.describe()}) cannot use any GPU in {cluster.describe(candidates)}"
        )
        raise IncompatibleError(message, hint=hint, code="no-partition-fits")
    best = max(served, key=lambda each: (not each.unidentified, each.default, all(map(serves, each.gpus))))
    return job_options(best, serves, count)


def render_job(
    environment: Environment, options: Sequence[str], command: Sequence[str], matrix: Matrix
) -> str:
    """Without a command, the script runs its own arguments."""
    name = re.sub(r"[^\w.+-]", "_", environment.name)
    values = {
        "OPTIONS": "\n".join(map(_directive, [f"--job-name={name}", *options])),
        "ACTIVATE": shlex.quote(str(environment.layout.activate)),
        "CHECK": _gpu_check(environment, matrix) if environment.lock.target.gpus else "",
        "COMMAND": shlex.join(command) if command else '"${@:?give the command after the script}"',
    }
    return filled(__file__, "job.sh", values)


def _gpu_check(environment: Environment, matrix: Matrix) -> str:
    lock, serves = environment.lock, _serves(environment, matrix)
    known = {each.capability for each in matrix.architectures}
    known |= {gpu.compute_capability for gpu in lock.target.gpus}
    served = [str(each) for each in sorted(known) if serves(Gpu(name=str(each), compute_capability=each))]
    checks: list[JobCheck] = [module_of(build.framework, "job_check") for build in lock.stack.builds]
    start = filled(__file__, "job_check.py", {})
    code = "\n".join([start, *(check.CODE for check in checks)])
    return f"\npython - {' '.join(served)} <<'CHECK'\n{code}CHECK\n"


def _serves(environment: Environment, matrix: Matrix) -> Callable[[Gpu], bool]:
    return lambda gpu: not verdict_of(environment.lock.stack, Target(gpus=(gpu,)), matrix)[1]


def _directive(option: str) -> str:
    if not re.fullmatch(r"--[a-z][\w-]*(=.*)?", option) or not option.isprintable():
        hint = "write it like --sbatch=--time=2:00:00"
        raise InputError(f"{option!r} is not one option of sbatch", hint=hint)
    name, equals, value = option.partition("=")
    # sbatch reads these lines itself: it knows quotes and backslashes, and expands nothing.
    if re.search(r"[\s\"'#\\]", value):
        value = '"' + re.sub(r'["\\#]', r"\\\g<0>", value) + '"'
    return f"#SBATCH {name}{equals}{value}"
