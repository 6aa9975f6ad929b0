"""Internal functions of 1.15 that the base has no successor for, and that contrib or programs call."""

from typing import Any, Callable, Dict

from tensorflow.python.framework import op_def_library, ops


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
