"""Internal functions of 1.15 that the base has no successor for, and that contrib or programs call."""

from typing import Any, Callable, Dict, List

from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import config, op_def_library, ops
from tensorflow.python.util import _pywrap_transform_graph

from .refusing import refusal

create_db_writer = refusal("The database writer of summaries")


def list_devices() -> List[str]:
    return [f"/job:localhost/replica:0/task:0{device.name}" for device in config.list_logical_devices()]


def transform_graph(graph: bytes, inputs: bytes, outputs: bytes, transforms: bytes, status: Any) -> Any:
    """The base raises its errors, where 1.15 wrote them into `status`."""
    return _pywrap_transform_graph.TransformGraphWithStringInputs(graph, inputs, outputs, transforms)


def delete_stat_summarizer(summarizer: Any) -> None:
    """The base frees one with its last reference."""


def get_registered_ops() -> Dict[str, Any]:
    buffer = pywrap_tf_session.TF_GetAllOpList()
    try:
        return {op.name: op for op in op_def_pb2.OpList.FromString(pywrap_tf_session.TF_GetBuffer(buffer)).op}
    finally:
        pywrap_tf_session.TF_DeleteBuffer(buffer)


def register_shape(op_type: str) -> Callable[[Any], Any]:
    """Shapes come from C++, as they already did in 1.15."""
    return lambda function: function


def call_cpp_shape_fn(op: Any, require_shape_fn: bool = True) -> Any:
    return [output.shape for output in op.outputs]


def register_op_list(op_list: Any) -> None:
    """The base reads the C++ registry, and has none in Python to add to."""


def register_dense_tensor_like_type(tensor_type: Any) -> None:
    """The base knows its tensors by a base class, which cannot be added to a class that exists."""
    known = ops.is_dense_tensor_like
    ops.is_dense_tensor_like = lambda value: isinstance(value, tensor_type) or known(value)
    tensor_type.is_tensor_like = True


class OpDefLibrary:
    """The ops of one generated module of wrappers."""

    def __init__(self) -> None:
        self.op_defs: Dict[str, Any] = {}

    def add_op(self, op_def: Any) -> None:
        self.op_defs[op_def.name] = op_def

    def add_op_list(self, op_list: Any) -> None:
        for op_def in op_list.op:
            self.add_op(op_def)

    apply_op = staticmethod(op_def_library.apply_op)
    _apply_op_helper = staticmethod(op_def_library._apply_op_helper)
