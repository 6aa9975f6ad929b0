"""Changes to single modules of the base, made as each loads, where a name alone is not enough."""

from types import ModuleType
from typing import Any, Callable, Dict

from . import base, keras_mends
from .wrapping import around


def apply(module: ModuleType) -> None:
    if module.__name__ in _MENDS:
        _MENDS[module.__name__](module)
    elif module.__name__.startswith("tensorflow_estimator.python.") and "tf" in vars(module):
        vars(module)["tf"] = base()  # The base's Estimator is written for TensorFlow 2's names.


def _read_old_graphs(module: ModuleType) -> None:
    from . import portable

    @around(module, "_import_graph_def_internal")
    def read(own: Any, graph_def: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(graph_def, module.graph_pb2.GraphDef):
            portable.drop_disputed_shapes(graph_def)
            if portable.has_unknown_ops(graph_def):
                from .saved_graphs import rewritten

                graph_def = rewritten(graph_def)
        return own(graph_def, *args, **kwargs)


def _write_portable_meta_graphs(module: ModuleType) -> None:
    from . import portable

    @around(module, "create_meta_graph_def")
    def create(own: Any, *args: Any, **kwargs: Any) -> Any:
        meta_graph = own(*args, **kwargs)
        portable.drop_disputed_shapes(meta_graph.graph_def)
        return meta_graph


def _freeze_portable_graphs(module: ModuleType) -> None:
    from . import portable

    @around(module, "convert_variables_to_constants_from_session_graph")
    def freeze(own: Any, *args: Any, **kwargs: Any) -> Any:
        graph_def = own(*args, **kwargs)
        portable.drop_gained_attributes(graph_def)
        return graph_def


def _serve_old_strategies(module: ModuleType) -> None:
    module.StrategyBase.experimental_run_v2 = lambda self, *args, **kwargs: self.run(*args, **kwargs)
    module.StrategyBase._collective_key_base = 0  # contrib's strategies do not set it.


def _take_old_collective_options(module: ModuleType) -> None:
    @around(module.CollectiveAllReduceExtended, "__init__")
    def start(own: Any, *args: Any, **kwargs: Any) -> None:
        if "communication" in kwargs:
            options = module.collective_util.Options(implementation=kwargs.pop("communication"))
            kwargs["communication_options"] = options
        own(*args, **kwargs)


def _infer_batch_of_transposed_convolutions(module: ModuleType) -> None:
    """1.15 took the size of the batch from the shape that was asked for, and the base from the input."""
    from tensorflow.python.framework import tensor_util

    @around(module, "conv2d_backprop_input")
    def convolve(own: Any, *args: Any, **kwargs: Any) -> Any:
        output = own(*args, **kwargs)
        if not output.shape.is_fully_defined():
            asked = tensor_util.constant_value_as_shape(output.op.inputs[0])
            if asked.is_compatible_with(output.shape):
                output.set_shape(asked)
        return output


def _keep_names_of_the_base(module: ModuleType) -> None:
    """contrib deletes names from `nest`, which the base's own code still calls."""

    @around(module, "remove_undocumented")
    def remove(own: Any, module_name: str, *args: Any, **kwargs: Any) -> None:
        if not module_name.startswith("tensorflow.python."):
            own(module_name, *args, **kwargs)


def _serve_old_gast(module: ModuleType) -> None:
    """Probability 0.8 names these as it loads. The base has told gast's release by their absence by now."""
    for name in ("Bytes", "Ellipsis", "NameConstant", "Num", "Str"):
        vars(module.gast).setdefault(name, module.gast.Constant)


def _pickle_states_as_before(module: ModuleType) -> None:
    module.LSTMStateTuple.__module__ = module.__name__


_MENDS: Dict[str, Callable[[ModuleType], None]] = {
    "tensorflow.python.autograph.pyct.gast_util": _serve_old_gast,
    "tensorflow.python.distribute.collective_all_reduce_strategy": _take_old_collective_options,
    "tensorflow.python.distribute.distribute_lib": _serve_old_strategies,
    "tensorflow.python.framework.convert_to_constants": _freeze_portable_graphs,
    "tensorflow.python.framework.importer": _read_old_graphs,
    "tensorflow.python.framework.meta_graph": _write_portable_meta_graphs,
    "tensorflow.python.ops.gen_nn_ops": _infer_batch_of_transposed_convolutions,
    "tensorflow.python.ops.rnn_cell_impl": _pickle_states_as_before,
    "tensorflow.python.util.all_util": _keep_names_of_the_base,
    **keras_mends.MENDS,
}
