"""A Slurm job script that checks the GPU before it runs the user's command."""

import re
import shlex
from collections.abc import Callable, Sequence

from envsmith.building.environment import Environment
from envsmith.errors import IncompatibleError, InputError
from envsmith.hardware.slurm import cluster
from envsmith.hardware.slurm.placement import job_options
from envsmith.matrix.load import Matrix
from envsmith.model import Gpu, Target
from envsmith.resolver.resolve import verdict_of
from envsmith.system.resources import filled

MARK = "# Written by envsmith."


def placement(environment: Environment, partition: str | None, count: int, matrix: Matrix) -> tuple[str, ...]:
    """The sbatch options for the partition named, or else for one whose GPUs the environment serves."""
    lock = environment.lock
    if not lock.target.gpus:
        return (f"--partition={partition}",) if partition else ()
    serves = _serves(environment, matrix)
    candidates = cluster.gpu_partitions(partition)
    served = [each for each in candidates if any(map(serves, each.gpus)) or each.untold]
    if not served:
        others = [each.name for each in cluster.gpu_partitions() if any(map(serves, each.gpus))]
        hint = (
            f"it does serve {', '.join(others)}" if others else "create one for the cluster, with --gpu slurm"
        )
        message = f"{environment.name} ({lock.describe()}) serves no GPU in {cluster.describe(candidates)}"
        raise IncompatibleError(message, hint=hint, code="no-partition-fits")
    best = max(served, key=lambda each: (not each.untold, each.default, all(map(serves, each.gpus))))
    return job_options(best, serves, count)


def render_job(
    environment: Environment, options: Sequence[str], command: Sequence[str], matrix: Matrix
) -> str:
    """Without a command, the script runs its own arguments."""
    lock, serves = environment.lock, _serves(environment, matrix)
    name = re.sub(r"[^\w.+-]", "_", environment.name)
    check = ""
    if lock.target.gpus:
        known = {each.capability for each in matrix.architectures} | {
            gpu.compute_capability for gpu in lock.target.gpus
        }
        served = [str(each) for each in sorted(known) if serves(Gpu(name=str(each), compute_capability=each))]
        check = f"\npython - {' '.join(served)} <<'CHECK'\n{filled(__file__, 'job_check.py', {})}CHECK\n"
    return filled(
        __file__,
        "job.sh",
        {
            "OPTIONS": "\n".join(map(_directive, [f"--job-name={name}", *options])),
            "ACTIVATE": shlex.quote(str(environment.layout.activate)),
            "CHECK": check,
            "COMMAND": shlex.join(command) if command else '"${@:?give the command after the script}"',
        },
    )


def _serves(environment: Environment, matrix: Matrix) -> Callable[[Gpu], bool]:
    return lambda gpu: not verdict_of(environment.lock.stack, Target(gpus=(gpu,)), matrix)[1]


def _directive(option: str) -> str:
    if not re.fullmatch(r"--[a-z][\w-]*(=.*)?", option) or not option.isprintable():
        raise InputError(
            f"{option!r} is not one option of sbatch", hint="write it like --sbatch=--time=2:00:00"
        )
    name, equals, value = option.partition("=")
    # sbatch reads these lines itself: it knows quotes and backslashes, and expands nothing.
    if re.search(r"[\s\"'#\\]", value):
        value = '"' + re.sub(r'["\\#]', r"\\\g<0>", value) + '"'
    return f"#SBATCH {name}{equals}{value}"
