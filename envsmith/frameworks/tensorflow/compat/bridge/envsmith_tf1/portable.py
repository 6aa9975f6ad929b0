"""Keeps saved graphs readable by both 1.15 and the base."""

from typing import Any

from tensorflow.python.framework import op_def_registry

# The attributes that ops gained after 1.15, which refuses a graph that has one. Those of datasets are left.
_GAINED = {
    "allowed_devices": "VarHandleOp",
    "axis": "Dequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeV2",
    "dtype": "Dequantize",
    "ensure_minimum_range": "QuantizeV2",
    "explicit_paddings": "DepthwiseConv2dNative MaxPool",
    "exponential_avg_factor": "FusedBatchNorm",
    "narrow_range": "Dequantize QuantizeV2",
    "offset": "InitializeTableFromTextFile",
    "Tcomplex": "IRFFT RFFT",
    "Treal": "IRFFT RFFT",
    "Tsegmentids": "SparseSegment",
}


def drop_gained_attributes(graph_def: Any) -> None:
    """Only where they have their default. Each name in the table also stands for the longer names."""
    for node in graph_def.node:
        for name in _GAINED.keys() & node.attr.keys():
            if node.op.startswith(tuple(_GAINED[name].split())):
                defaults = {each.name: each.default_value for each in op_def_registry.get(node.op).attr}
                if node.attr[name] == defaults[name]:
                    del node.attr[name]


def drop_disputed_shapes(graph_def: Any) -> None:
    """The two infer other shapes for two unused outputs of this gradient, and each refuses the other's."""
    for node in graph_def.node:
        if node.op.startswith("FusedBatchNormGrad") and "_output_shapes" in node.attr:
            for shape in node.attr["_output_shapes"].list.shape[3:]:
                shape.Clear()
                shape.unknown_rank = True


def has_unknown_ops(graph_def: Any) -> bool:
    functions = graph_def.library.function
    ops = {node.op for nodes in (graph_def.node, *(each.node_def for each in functions)) for node in nodes}
    return not all(map(op_def_registry.get, ops - {each.signature.name for each in functions}))
