"""The options that put a Slurm job on a GPU that an environment serves."""

from collections.abc import Callable

from envsmith.errors import InputError
from envsmith.hardware.slurm import cluster
from envsmith.hardware.slurm.cluster import Node, Partition
from envsmith.hardware.slurm.gres import GpuKind
from envsmith.model import Gpu


def job_options(
    partition: Partition, serves: Callable[[Gpu], bool] = lambda _: True, count: int = 1
) -> tuple[str, ...]:
    """Options of sbatch and srun: --partition, --gres, and --constraint or --exclude where needed.

    GPUs that the site's names do not tell are taken only when no named one is served.
    """
    usable = [kind for kind in partition.kinds if kind.gpu and serves(kind.gpu)]
    usable = usable or [kind for kind in partition.kinds if kind.gpu is None]
    where = f"--partition={partition.name}"
    types = list(dict.fromkeys(kind.gres_type for kind in usable))

    def reaches_others(node: Node, gres_type: str | None) -> bool:
        return any(kind not in usable for kind in node.kinds if gres_type in (None, kind.gres_type))

    # A request with no type may get any GPU, and so waits least.
    for gres_type in [None, *types] if types[1:] else types:
        if not any(reaches_others(node, gres_type) for node in partition.nodes):
            return where, _gres(gres_type, count)
    for gres_type in types:
        avoided = [node for node in partition.nodes if reaches_others(node, gres_type)]
        others = (node for node in partition.nodes if node not in avoided)
        if left := [kind for node in others for kind in node.kinds if kind.gres_type == gres_type]:
            return where, _gres(gres_type, count), _narrowing(left, avoided)
    raise InputError(
        "no sbatch options select only GPUs that this environment can use in "
        f"{cluster.describe((partition,))}",
        hint="choose another partition, or build the environment for this one",
        code="no-gpu",
    )


def _gres(gres_type: str | None, count: int) -> str:
    return f"--gres=gpu:{gres_type}:{count}" if gres_type else f"--gres=gpu:{count}"


def _narrowing(wanted: list[GpuKind], avoided: list[Node]) -> str:
    """A feature keeps working when the site adds nodes, so it comes before a list of names."""
    taken = {feature for node in avoided for feature in node.features}
    if features := dict.fromkeys(k.feature for k in wanted if k.feature and k.feature not in taken):
        return f"--constraint={'|'.join(features)}"
    return f"--exclude={','.join(node.name for node in avoided)}"
