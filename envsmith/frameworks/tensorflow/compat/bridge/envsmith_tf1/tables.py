"""What 1.15 had and the base lacks, and where each comes from. backend.py reads this file too."""

# Taken whole from 1.15's wheels.
OLD_PACKAGES = (
    "tensorflow.contrib",
    "tensorflow.examples",
    "tensorflow_estimator.contrib",
)
OLD_MODULES = (
    "tensorflow.core.framework.remote_fused_graph_execute_info_pb2",
    "tensorflow.python.distribute.all_reduce",
    "tensorflow.python.eager.execution_callbacks",
    "tensorflow.python.profiler.profile_context",
    "tensorflow.python.training.tensorboard_logging",
)

# Plain Python that the base dropped from a module. It is taken from 1.15's file when first asked for.
OLD_DEFINITIONS = {
    "tensorflow.python.keras.utils.io_utils": ("HDF5Matrix",),
    "tensorflow.python.keras.utils.layer_utils": ("convert_all_kernels_in_model",),
    "tensorflow.python.keras.utils.conv_utils": ("convert_kernel",),
}

_KERAS = "tensorflow.python.keras"

MOVED_MODULES = {
    f"{_KERAS}.engine.training_arrays": f"{_KERAS}.engine.training_arrays_v1",
    f"{_KERAS}.engine.training_distributed": f"{_KERAS}.engine.training_distributed_v1",
    f"{_KERAS}.engine.training_eager": f"{_KERAS}.engine.training_eager_v1",
    f"{_KERAS}.engine.training_generator": f"{_KERAS}.engine.training_generator_v1",
}

# For each module, its old names and what serves them now, as "module:name".
MOVED_NAMES = {
    "tensorflow.python.framework.ops": {
        "RegisterShape": "envsmith_tf1.internals:register_shape",
        "_TensorLike": "tensorflow.python.types.internal:NativeObject",
        "register_dense_tensor_like_type": "envsmith_tf1.internals:register_dense_tensor_like_type",
    },
    "tensorflow.python.framework.common_shapes": {
        "call_cpp_shape_fn": "envsmith_tf1.internals:call_cpp_shape_fn",
    },
    "tensorflow.python.framework.op_def_registry": {
        "register_op_list": "envsmith_tf1.internals:register_op_list",
    },
    "tensorflow.python.framework.op_def_library": {
        "OpDefLibrary": "envsmith_tf1.internals:OpDefLibrary",
    },
}
