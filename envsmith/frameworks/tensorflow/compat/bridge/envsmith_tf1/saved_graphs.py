"""Reading a graph that 1.15 saved with contrib's compiled ops in it."""

import ast
import functools
import glob
import os
from typing import Any, Callable, Dict, Iterator

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import op_def_registry

from .compiled import SERVED
from .originals import ORIGINALS
from .refusing import lacking

_ATTRIBUTE_VALUES: Dict[str, Callable[[Any], Any]] = {
    "bool": lambda value: value.b,
    "int": lambda value: value.i,
    "shape": lambda value: tf.TensorShape(value.shape),
    "string": lambda value: value.s,
    "type": lambda value: tf.as_dtype(value.type),
}


def rewritten(graph_def: Any) -> Any:
    """A copy in which the base's ops stand where each of contrib's did, under the same name."""
    result = tf.GraphDef(versions=graph_def.versions, library=graph_def.library)
    for node in graph_def.node:
        op_def = None if op_def_registry.get(node.op) else _contrib_ops().get(node.op)
        result.node.extend(_replacement(node, op_def) if op_def else [node])
    for function in graph_def.library.function:
        for node in function.node_def:
            if not op_def_registry.get(node.op) and node.op in _contrib_ops():
                raise lacking(f"The op {node.op}, which this graph has in a function,")
    return result


def _replacement(node: Any, op_def: Any) -> Iterator[Any]:
    if node.op not in SERVED or any(each.is_ref or each.type_list_attr for each in op_def.input_arg):
        raise lacking(f"The op {node.op}, which this graph has at {node.name},")
    values = {each.name: node.attr.get(each.name, each.default_value) for each in op_def.attr}
    types = [each.type or values[each.type_attr].type for each in op_def.input_arg]
    inferred = {each.type_attr for each in op_def.input_arg}
    attributes = {
        each.name: _ATTRIBUTE_VALUES[each.type](values[each.name])
        for each in op_def.attr
        if each.name not in inferred
    }
    with tf.Graph().as_default() as graph, tf.device(node.device):
        with tf.name_scope(f"{node.name}/bridge/"):
            inputs = [tf.placeholder(each) for each in types]
            outputs = SERVED[node.op](*inputs, **attributes)
        if isinstance(outputs, tuple):
            tf.identity_n(outputs, name=node.name)
        else:
            tf.identity(outputs, name=node.name)
    sources = {placeholder.op.name: source for placeholder, source in zip(inputs, node.input)}
    # A node without inputs must still run in the loop or the branch that the op was in.
    after = [f"^{name}" for name in list(sources)[:1]] or node.input
    for part in graph.as_graph_def().node:
        if part.name in sources:
            part.op, part.attr["T"].type = "Identity", part.attr["dtype"].type
            del part.attr["dtype"], part.attr["shape"]
            part.input.extend([sources[part.name], *node.input[len(inputs) :]])
        elif not part.input:
            part.input.extend(after)
        yield part


@functools.lru_cache(maxsize=None)
def _contrib_ops() -> Dict[str, Any]:
    """Each generated module ends with the definitions of its ops."""
    found = {}
    for path in glob.glob(os.path.join(glob.escape(ORIGINALS), "**", "gen_*.py"), recursive=True):
        with open(path, encoding="utf-8") as file:
            for line in file:
                if line.startswith("_op_def_lib = "):
                    listed = ast.literal_eval(line[line.index("(") :])
                    found.update({op.name: op for op in op_def_pb2.OpList.FromString(listed).op})
    return found
