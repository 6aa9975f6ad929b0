"""Decides what each wrapper of a compiled contrib op does, now that its library cannot load."""

import functools
from types import ModuleType
from typing import Any, Callable, Dict

from . import kernels, memory_stats
from .refusing import refusal

SERVED: Dict[str, Callable[..., Any]] = {
    "AdjustHsvInYiq": kernels.adjust_hsv_in_yiq,
    "BipartiteMatch": kernels.bipartite_match,
    "BytesInUse": memory_stats.bytes_in_use,
    "BytesLimit": memory_stats.bytes_limit,
    "GatherTree": kernels.gather_tree,
    "ImageConnectedComponents": kernels.image_connected_components,
    "ImageProjectiveTransform": kernels.image_projective_transform,
    "ImageProjectiveTransformV2": kernels.image_projective_transform_v2,
    "MaxBytesInUse": memory_stats.max_bytes_in_use,
    "Resampler": kernels.resampler,
    "ResamplerGrad": kernels.resampler_grad,
    "SparseFeatureCross": kernels.sparse_feature_cross,
    "SparseFeatureCrossV2": kernels.sparse_feature_cross_v2,
    "ZeroInitializer": kernels.zero_initializer,
    "ZeroVarInitializer": kernels.zero_var_initializer,
}


def replace_wrappers(module: ModuleType) -> None:
    """A generated module has `gather_tree` for the op GatherTree, and `GatherTree`, which calls that."""
    ops = {op.lower(): op for op in module._op_def_lib.op_defs}
    for name, wrapper in list(vars(module).items()):
        op = ops.get(name.replace("_", ""))
        if op:
            vars(module)[name] = SERVED.get(op) or functools.wraps(wrapper)(refusal(f"The op {op}"))


class Library:
    """What contrib gets when it loads a library. One package calls its op through this."""

    hyperplane_lsh_probes = staticmethod(refusal("The op HyperplaneLSHProbes"))
