"""A Slurm cluster's GPUs, as sinfo tells them. Nothing here submits a job."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from envsmith.errors import InputError
from envsmith.hardware.slurm.gres import GpuKind, feature_list, node_kinds
from envsmith.model import Gpu, Target
from envsmith.system import process
from envsmith.system.shell import command_line
from envsmith.system.time_limits import seconds_for

# Fields without a width are never cut off.
SINFO_FORMAT = "%P|%N|%n|%t|%G|%f"
_CONFIGURATIONS = (
    "/etc/slurm/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/usr/local/etc/slurm.conf",
    "/run/slurm/conf/slurm.conf",
)


@dataclass(frozen=True)
class Node:
    name: str
    hostname: str
    state: str
    gres: str
    features: tuple[str, ...]
    kinds: tuple[GpuKind, ...]


@dataclass(frozen=True, kw_only=True)
class Partition:
    name: str
    default: bool
    nodes: tuple[Node, ...]
    """All of them, whatever their state: one that is down today takes jobs tomorrow."""

    @property
    def kinds(self) -> tuple[GpuKind, ...]:
        return tuple(dict.fromkeys(kind for node in self.nodes for kind in node.kinds))

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        """Each model that Slurm's names identify, once."""
        return tuple(dict.fromkeys(kind.gpu for kind in self.kinds if kind.gpu))

    @property
    def unidentified(self) -> tuple[Node, ...]:
        """The nodes with a GPU whose model cannot be told from Slurm's names."""
        return tuple(node for node in self.nodes if any(kind.gpu is None for kind in node.kinds))

    @property
    def option(self) -> str:
        """The value of --gpu that stands for it."""
        return f"slurm:{self.name}"


def read_partitions(*, hidden: bool = False, seconds: float = 30) -> tuple[Partition, ...]:
    """The partitions that this user may see, or with `hidden` all of them."""
    outcome = process.run(
        ["sinfo", "--noheader", "--Node", *(["--all"] if hidden else []), f"--format={SINFO_FORMAT}"],
        env=process.environ_without("SINFO_"),  # Users' defaults would filter the nodes.
        timeout=seconds_for("DETECT", seconds),
    )
    if outcome.ok:
        return parse_sinfo(outcome.stdout)
    raise InputError(
        f"cannot read the Slurm cluster: {'sinfo does not answer' if outcome.timed_out else outcome.tail}",
        hint="run this on a login node where `sinfo` works, or name the cluster's GPUs: --gpu V100,A100",
        code="no-cluster",
    )


def parse_sinfo(text: str) -> tuple[Partition, ...]:
    nodes: dict[str, list[Node]] = {}
    for line in text.splitlines():
        fields = [field.strip() for field in line.split("|")]
        if len(fields) == SINFO_FORMAT.count("%"):
            partition, name, hostname, state, gres, features = fields
            node = Node(name, hostname, state, gres, feature_list(features), node_kinds(gres, features))
            nodes.setdefault(partition, []).append(node)
    return tuple(
        Partition(name=name.removesuffix("*"), default=name.endswith("*"), nodes=tuple(members))
        for name, members in nodes.items()
    )


def gpu_partitions(name: str | None = None) -> tuple[Partition, ...]:
    """The partition called `name`, or all that have NVIDIA GPUs. There is at least one."""
    partitions = read_partitions()
    with_gpus = tuple(partition for partition in partitions if partition.kinds)
    others = f"partitions with GPUs: {describe(with_gpus)}" if with_gpus else "name the GPU: --gpu V100"
    if name is None:
        if with_gpus:
            return with_gpus
        raise InputError("sinfo lists no NVIDIA GPU in any partition", hint=others, code="no-gpu")
    if all(partition.name != name for partition in partitions):
        partitions = read_partitions(hidden=True)
    chosen = tuple(partition for partition in partitions if partition.name == name)
    if not chosen:
        raise InputError(f'the cluster has no partition "{name}"', hint=others, code="unknown-partition")
    if not chosen[0].kinds:
        hint = f"--gpu none builds for its CPUs; {others}"
        raise InputError(f'sinfo lists no NVIDIA GPU in partition "{name}"', hint=hint, code="no-gpu")
    return chosen


def cluster_gpus(name: str | None = None) -> tuple[Gpu, ...]:
    """Every GPU model in one partition, or in all. Raises unless the names tell them all."""
    partitions = gpu_partitions(name)
    for partition in partitions:
        if unidentified := partition.unidentified:
            survey = command_line(["envsmith", "detect", "--gpu", partition.option, "--probe", "--json"])
            more = f" and {len(unidentified) - 1} more" if unidentified[1:] else ""
            raise InputError(
                f'Slurm\'s names do not tell which GPUs partition "{partition.name}" has: '
                f'node {unidentified[0].name}{more} list{"" if more else "s"} "{unidentified[0].gres}"',
                hint=f"`{survey} > machine.json` runs one short job to read them; "
                "then pass --machine machine.json",
                code="unknown-gpu",
            )
    return tuple(dict.fromkeys(gpu for partition in partitions for gpu in partition.gpus))


def partition_targets() -> dict[str, Target]:
    """A target for each partition whose GPUs the names tell. Empty if the cluster cannot be read."""
    try:
        partitions = read_partitions()
    except InputError:
        return {}
    return {
        partition.name: Target(gpus=partition.gpus, options=(("--gpu", partition.option),))
        for partition in partitions
        if partition.gpus and not partition.unidentified
    }


def nearby_partitions() -> tuple[Partition, ...]:
    """The cluster that this machine belongs to, if any. A sinfo that fails means no cluster."""
    try:
        return read_partitions(seconds=5) if _configured() else ()
    except InputError:
        return ()


def describe(partitions: tuple[Partition, ...]) -> str:
    """Such as "v100 (Tesla V100), mixed (Tesla V100, NVIDIA A100)"."""

    def models(partition: Partition) -> str:
        unnamed = ["unnamed GPUs"] if partition.unidentified else []
        return ", ".join([gpu.name for gpu in partition.gpus] + unnamed)

    return ", ".join(f"{partition.name} ({models(partition)})" for partition in partitions)


def _configured() -> bool:
    """Without a configuration, sinfo would search DNS for a controller, so it is then not run."""
    program = shutil.which("sinfo")
    if not program:
        return False
    if os.environ.get("SLURM_CONF") or os.environ.get("SLURM_CONF_SERVER"):
        return True
    with contextlib.suppress(OSError), Path(program).open("rb") as file:
        if file.read(2) == b"#!":  # A site's wrapper, which knows where the configuration is.
            return True
    prefix = Path(program).resolve().parent.parent
    beside = (prefix / "etc/slurm.conf", prefix / "etc/slurm/slurm.conf", prefix.parent / "etc/slurm.conf")
    return any(os.access(path, os.F_OK) for path in (*_CONFIGURATIONS, *beside))
