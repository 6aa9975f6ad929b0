"""One short Slurm job that reads a partition's real GPUs and driver. It runs only when asked for."""

import re
import sys

from envsmith.errors import InputError
from envsmith.hardware.machine_file import parse_machine
from envsmith.hardware.slurm import cluster
from envsmith.hardware.slurm.cluster import Node, Partition
from envsmith.model import Note, Target
from envsmith.system import process
from envsmith.system.versions import numbers

QUEUE_SECONDS = 120
_JOB_MINUTES = 2
_OF_AN_ALLOCATION = ("JOB", "STEP", "NTASKS", "NPROCS", "NNODES", "GPUS", "GRES", "TRES", "CPU", "MEM")
# The job only lists GPUs. It falls back on nvidia-smi where the nodes cannot see envsmith's folder.
_SCRIPT = """\
unset CUDA_VISIBLE_DEVICES SLURM_JOB_GPUS SLURM_STEP_GPUS
if found=$(SLURM_GPUS_ON_NODE=1 "$1" -m envsmith detect --require-gpu --json 2>/dev/null); then
  printf '%s\\n' "$found"
else
  nvidia-smi -L 2>&1 && nvidia-smi 2>&1
fi
exit 0
"""


def survey_partition(name: str | None) -> Target:
    partitions = cluster.gpu_partitions(name)
    if len(partitions) > 1:
        hint = f"give --gpu slurm:PARTITION, one of: {cluster.describe(partitions)}"
        raise InputError("--probe reads one partition at a time", hint=hint)
    partition = partitions[0]
    machines = _run_job(partition)
    gpus = [gpu for machine in machines for gpu in machine.gpus]
    # A job may be shown only the GPU it was given, so the models that the names tell still count.
    if len(partition.kinds) > 1:
        seen = {gpu.compute_capability for gpu in gpus}
        gpus += [gpu for gpu in partition.gpus if gpu.compute_capability not in seen]
    nodes = sum(bool(node.kinds) for node in partition.nodes)
    sampled = Note(
        code="probe-sampled",
        message=f"The probe read {len(machines)} of {nodes} GPU nodes. The others may have another driver"
        + (", or other GPUs under the same name." if partition.unidentified else "."),
    )
    flags = [machine.avx for machine in machines if machine.avx is not None]
    return Target(
        gpus=tuple(dict.fromkeys(gpus)),
        driver=min(filter(None, (machine.driver for machine in machines)), key=numbers, default=None),
        glibc=min(filter(None, (machine.glibc for machine in machines)), key=numbers, default=None),
        avx=all(flags) if flags else None,
        warnings=(sampled,) if len(machines) < nodes else (),
    )


def _run_job(partition: Partition) -> list[Target]:
    outcome = process.run(
        [
            "srun",
            "--job-name=envsmith-probe",
            f"--partition={partition.name}",
            *_placement(partition),
            "--ntasks-per-node=1",
            f"--time={_JOB_MINUTES}",
            f"--immediate={QUEUE_SECONDS}",
            "--label",
            *("/bin/sh", "-c", _SCRIPT, "sh", sys.executable),
        ],
        # Inside an allocation, srun would start a step of that job instead. SLURM_STD* redirects its output.
        env=process.environ_without("SLURM_STD", *(f"SLURM_{name}" for name in _OF_AN_ALLOCATION)),
        timeout=QUEUE_SECONDS + 60 * (_JOB_MINUTES + 1),
    )
    tasks: dict[str, list[str]] = {}
    for task, line in re.findall(r"^ *(\d+): (.*)$", outcome.stdout, re.MULTILINE):
        tasks.setdefault(task, []).append(line)
    if not outcome.ok or not tasks:
        raise InputError(
            f'the probe job did not run in partition "{partition.name}":\n{outcome.tail}',
            hint="set SLURM_ACCOUNT or SLURM_QOS if the site needs them. If the queue is long, save "
            "`envsmith detect --json` or `nvidia-smi` from a job of your own, and pass it as --machine",
            code="probe-failed",
        )
    return [parse_machine("\n".join(lines), f'a node of "{partition.name}"') for lines in tasks.values()]


def _placement(partition: Partition) -> list[str]:
    """Any node will do, unless some GPUs are unidentified: then the job must reach one of each sort."""
    sorts: dict[str, list[Node]] = {}
    for node in partition.unidentified:
        sorts.setdefault(re.sub(r"\(.*?\)", "", node.gres), []).append(node)
    types = {kind.gres_type for node in partition.unidentified for kind in node.kinds if kind.gpu is None}
    if types and None not in types and 1 in (len(types), len(sorts)):
        return ["--nodes=1", "--gres=" + ",".join(sorted(f"gpu:{gres_type}:1" for gres_type in types))]
    if not sorts or (len(sorts) == 1 and not partition.gpus):
        return ["--nodes=1", "--gres=gpu:1"]
    chosen = [min(nodes, key=_expected_wait).name for nodes in sorts.values()]
    return [f"--nodes={len(chosen)}", f"--nodelist={','.join(chosen)}", "--gres=gpu:1"]


def _expected_wait(node: Node) -> int:
    soonest = ("idle", "mix", "idle~", "comp", "alloc")
    return soonest.index(node.state) if node.state in soonest else len(soonest)
