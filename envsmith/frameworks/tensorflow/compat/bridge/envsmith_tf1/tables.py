"""What 1.15 had and the base lacks, and where each comes from. backend.py reads this file too."""

_PYTHON = "tensorflow.python"
_KERAS = f"{_PYTHON}.keras"
_KERAS_API = f"{_KERAS}.api._v1.keras"
_OURS = "envsmith_tf1.internals"

# Taken whole from 1.15's wheels.
OLD_PACKAGES = (
    "tensorflow.contrib",
    "tensorflow.examples",
    "tensorflow.tools.graph_transforms",
    "tensorflow_estimator.contrib",
)
OLD_MODULES = (
    "tensorflow.core.framework.remote_fused_graph_execute_info_pb2",
    f"{_PYTHON}.distribute.all_reduce",
    f"{_PYTHON}.eager.execution_callbacks",
    f"{_PYTHON}.profiler.profile_context",
    f"{_PYTHON}.training.tensorboard_logging",
)

# Plain Python that the base dropped from a module. It is taken from 1.15's file when first asked for.
OLD_DEFINITIONS = {
    f"{_PYTHON}.framework.common_shapes": "get2d_conv_output_size get_conv_output_size "
    "has_fully_defined_shape rank scalar_shape unchanged_shape unknown_shape",
    f"{_PYTHON}.framework.tensor_shape": "matrix scalar vector",
    f"{_PYTHON}.layers.utils": "get_reachable_from_inputs object_list_uid static_shape",
    f"{_PYTHON}.ops.linalg.linear_operator_util": "cholesky_solve_with_broadcast "
    "matrix_triangular_solve_with_broadcast",
    f"{_PYTHON}.training.tracking.layer_utils": "gather_non_trainable_weights gather_trainable_weights",
    f"{_KERAS}.utils.conv_utils": "convert_kernel",
    f"{_KERAS}.utils.generic_utils": "object_list_uid",
    f"{_KERAS}.utils.io_utils": "HDF5Matrix",
    f"{_KERAS}.utils.layer_utils": "convert_all_kernels_in_model gather_non_trainable_weights "
    "gather_trainable_weights",
    f"{_KERAS}.utils.tf_utils": "constant_value smart_cond",
    "tensorflow_estimator.python.estimator.canned.boosted_trees": "_HOLD_FOR_MULTI_CLASS_SUPPORT "
    "_HOLD_FOR_MULTI_DIM_SUPPORT",
}

MOVED_MODULES = {
    # Programs that find a release before 1.13 in `tf.__version__` look for these two in contrib.
    "tensorflow.contrib.lite": "tensorflow._api.v2.compat.v1.lite",
    "tensorflow.contrib.nccl": f"{_PYTHON}.ops.nccl_ops",
    f"{_PYTHON}.autograph.core.naming": f"{_PYTHON}.autograph.pyct.naming",
    f"{_PYTHON}.autograph.pyct.compiler": f"{_PYTHON}.autograph.pyct.loader",
    f"{_PYTHON}.feature_column.dense_features": f"{_KERAS}.feature_column.dense_features",
    f"{_PYTHON}.feature_column.dense_features_v2": f"{_KERAS}.feature_column.dense_features_v2",
    f"{_KERAS}.engine.network": f"{_KERAS}.engine.functional",
    f"{_KERAS}.engine.training_arrays": f"{_KERAS}.engine.training_arrays_v1",
    f"{_KERAS}.engine.training_distributed": f"{_KERAS}.engine.training_distributed_v1",
    f"{_KERAS}.engine.training_eager": f"{_KERAS}.engine.training_eager_v1",
    f"{_KERAS}.engine.training_generator": f"{_KERAS}.engine.training_generator_v1",
}

# For each module, the modules that have its old names now. `old=new` is a name that changed too.
MOVED_NAMES = {
    "tensorflow._api.v2.compat.v1": {_PYTHON: "pywrap_tensorflow"},
    "tensorflow._api.v2.compat.v1.config": {_OURS: "experimental_list_devices=list_devices"},
    f"{_PYTHON}.data.ops.iterator_ops": {f"{_PYTHON}.data.ops.iterator_ops": "IteratorV2=OwnedIterator"},
    f"{_PYTHON}.distribute.parameter_server_strategy": {
        f"{_PYTHON}.distribute.parameter_server_strategy": "ParameterServerStrategy=ParameterServerStrategyV1"
    },
    f"{_PYTHON}.eager.context": {_OURS: "list_devices"},
    f"{_PYTHON}.feature_column.feature_column_v2": {
        "tensorflow_estimator.python.estimator.canned.linear": "LinearModel"
    },
    f"{_PYTHON}.feature_column.sequence_feature_column": {f"{_KERAS_API}.experimental": "SequenceFeatures"},
    f"{_PYTHON}.framework.common_shapes": {_OURS: "call_cpp_shape_fn"},
    f"{_PYTHON}.framework.op_def_library": {_OURS: "OpDefLibrary"},
    f"{_PYTHON}.framework.op_def_registry": {_OURS: "get_registered_ops register_op_list"},
    f"{_PYTHON}.framework.ops": {
        _OURS: "RegisterShape=register_shape register_dense_tensor_like_type",
        f"{_PYTHON}.types.internal": "_TensorLike=NativeObject",
    },
    f"{_PYTHON}.ops.math_ops": {f"{_PYTHON}.ops.bincount_ops": "bincount bincount_v1"},
    f"{_PYTHON}.ops.nn_impl": {f"{_PYTHON}.ops.nn_impl": "l2_normalize_v2=l2_normalize"},
    f"{_PYTHON}.ops.summary_ops_v2": {_OURS: "create_db_writer"},
    f"{_PYTHON}.pywrap_tensorflow": {
        _OURS: "DeleteStatSummarizer=delete_stat_summarizer TransformGraphWithStringInputs=transform_graph",
        f"{_PYTHON}.client.pywrap_tf_session": "TF_GetAllOpList TF_GetBuffer TF_TryEvaluateConstant_wrapper",
        f"{_PYTHON}.pywrap_tfe": "TFE_Py_Execute TFE_Py_FastPathExecute",
        f"{_PYTHON}.training.py_checkpoint_reader": "CheckpointReader NewCheckpointReader",
        f"{_PYTHON}.util._pywrap_stat_summarizer": "NewStatSummarizer=StatSummarizer StatSummarizer",
        f"{_PYTHON}.util._pywrap_tfprof": "DeleteProfiler",
        f"{_PYTHON}.util._pywrap_util_port": "GpuSupportsHalfMatMulAndConv IsGoogleCudaEnabled IsMklEnabled",
    },
    f"{_KERAS}.applications": {
        f"{_KERAS_API}.applications": "DenseNet121 DenseNet169 DenseNet201 InceptionResNetV2 InceptionV3 "
        "MobileNet MobileNetV2 NASNetLarge NASNetMobile ResNet101 ResNet101V2 ResNet152 ResNet152V2 ResNet50 "
        "ResNet50V2 VGG16 VGG19 Xception",
        f"{_KERAS}.applications.imagenet_utils": "decode_predictions preprocess_input",
    },
    f"{_KERAS}.engine": {
        f"{_KERAS}.layers": "Input InputLayer InputSpec Layer",
        f"{_KERAS}.utils.layer_utils": "get_source_inputs",
    },
    f"{_KERAS}.engine.functional": {f"{_KERAS}.engine.functional": "Network=Functional"},
    f"{_KERAS}.engine.training_utils": {
        f"{_KERAS}.engine.training_utils_v1": "batch_shuffle check_num_samples has_symbolic_tensors "
        "standardize_input_data standardize_weights"
    },
    f"{_KERAS}.initializers": {f"{_PYTHON}.ops.init_ops": "Initializer"},
    f"{_KERAS}.losses": {f"{_KERAS}.losses": "cosine_proximity=cosine_similarity"},
    f"{_KERAS}.optimizers": {
        f"{_KERAS}.optimizer_v1": "Adadelta Adagrad Adam Adamax Nadam RMSprop SGD "
        "adadelta adagrad adam adamax nadam rmsprop sgd"
    },
    f"{_KERAS}.saving": {
        f"{_KERAS}.saving.hdf5_format": "load_attributes_from_hdf5_group load_model_from_hdf5 "
        "load_weights_from_hdf5_group load_weights_from_hdf5_group_by_name preprocess_weights_for_loading "
        "save_attributes_to_hdf5_group save_model_to_hdf5 save_weights_to_hdf5_group",
        f"{_KERAS}.saving.saved_model_experimental": "export_saved_model load_from_saved_model",
        f"{_KERAS}.saving.saving_utils": "trace_model_call",
        f"{_KERAS_API}.models": "load_model model_from_config model_from_json model_from_yaml save_model",
    },
    f"{_KERAS}.utils": {
        f"{_KERAS}.utils.layer_utils": "print_summary",
        f"{_KERAS_API}.utils": "CustomObjectScope GeneratorEnqueuer HDF5Matrix OrderedEnqueuer Progbar "
        "Sequence SequenceEnqueuer convert_all_kernels_in_model custom_object_scope deserialize_keras_object "
        "get_custom_objects get_file get_source_inputs model_to_dot multi_gpu_model normalize plot_model "
        "serialize_keras_object to_categorical",
    },
    f"{_KERAS_API}.experimental": {
        f"{_KERAS}.optimizer_v2.learning_rate_schedule": "LinearCosineDecay NoisyLinearCosineDecay",
    },
    f"{_KERAS_API}.mixed_precision.experimental": {
        f"{_KERAS}.mixed_precision.policy": "Policy=PolicyV1 global_policy set_policy",
    },
    f"{_KERAS_API}.utils": {
        f"{_KERAS}.utils.io_utils": "HDF5Matrix",
        f"{_KERAS}.utils.layer_utils": "convert_all_kernels_in_model",
        f"{_KERAS}.utils.multi_gpu_utils": "multi_gpu_model",
    },
}
