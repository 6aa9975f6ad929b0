"""The order in which the variants of one release are tried."""

from collections.abc import Iterable

from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.matrix.variants import CPU
from envsmith.model import Target
from envsmith.resolver.kernels import knows
from envsmith.system.versions import numbers


def best_first(builds: Iterable[Build], target: Target, matrix: Matrix) -> list[Build]:
    """The package index's own build, then the oldest variant that knows every GPU, then a stand-in."""
    plugins = [name for each in matrix.framework.scanned for name in each.plugins or ()]

    def rank(build: Build) -> tuple[object, ...]:
        known = all(knows(build.cuda or "0", gpu.compute_capability, matrix) for gpu in target.gpus)
        # For a GPU that no variant knows, the newest comes closest.
        age = tuple(part if known else -part for part in numbers(build.cuda or ""))
        return (
            (build.variant == CPU) == bool(target.gpus),
            matrix.flavor(build.flavor).stands_in,
            build.origin != "pypi",
            plugins.index(build.variant) if build.variant in plugins else 0,
            not known,
            age,
        )

    return sorted(builds, key=rank)
