"""What programs use on GPUs. The graphs are built and compared, and run only where the CPU can stand in."""

from unittest import mock

import tensorflow as tf


def _described(*kinds):
    """The graph's ops of these kinds, with their devices, their shapes and the settings that cuDNN gets."""
    settings = ("rnn_mode", "direction", "input_mode", "is_training", "dropout", "num_params", "reduction")
    found = [
        [op.type, op.device, [str(each.shape) for each in op.outputs]]
        + [op.get_attr(name) for name in settings if name in op.node_def.attr]
        for op in tf.get_default_graph().get_operations()
        if op.type.startswith(kinds)
    ]
    assert found
    return str(found)


def cudnn_layers(turn):
    cudnn, inputs = tf.contrib.cudnn_rnn, tf.constant(turn.floats(5, 3, 4))
    outputs = [
        cudnn.CudnnLSTM(2, 4, direction="bidirectional", dropout=0.25)(inputs)[0],
        cudnn.CudnnGRU(1, 4)(inputs, sequence_lengths=tf.constant([5, 2, 3]))[0],
        cudnn.CudnnRNNTanh(1, 4)(inputs)[0],
    ]
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(tf.concat(outputs, 2)))
    tf.train.Saver()
    saved = [spec.name for each in tf.get_collection(tf.GraphKeys.SAVEABLE_OBJECTS) for spec in each.specs]
    return {"ops": _described("Cudnn"), "saved": saved}


def cudnn_in_keras(turn):
    import keras

    for each in (keras, tf.keras):
        first = each.layers.Bidirectional(each.layers.CuDNNLSTM(3, return_sequences=True))
        output = each.layers.CuDNNGRU(2)(first(each.layers.Input((5, 4))))
        assert None not in tf.gradients(output, first.weights)
    return {"ops": _described("Cudnn")}


def nccl(turn):
    from tensorflow.python.ops import nccl_ops

    parts = []
    for number in range(2):
        with tf.device(f"/gpu:{number}"):
            parts.append(tf.identity(turn.floats(3)))
    tf.gradients(nccl_ops.all_sum(parts), parts, parts, colocate_gradients_with_ops=True)
    return {"ops": _described("Nccl")}


def multi_gpu_model(turn):
    import keras

    results = {}
    tf.keras.backend.set_session(tf.Session(config=tf.ConfigProto(allow_soft_placement=True)))
    keras.backend.set_session(tf.keras.backend.get_session())
    for each in (keras, tf.keras):
        model = each.Sequential([each.layers.Dense(2, input_shape=(3,))])
        model.set_weights([turn.floats(3, 2), turn.floats(2)])
        spread = each.utils.multi_gpu_model
        devices = ["/device:CPU:0", "/device:GPU:0", "/device:GPU:1"]
        with mock.patch(f"{spread.__module__}._get_available_devices", lambda found=devices: found):
            model = spread(model, gpus=2)
        model.compile("sgd", "mse")
        batch = turn.floats(4, 3), turn.floats(4, 2)
        results[str(len(results))] = [model.train_on_batch(*batch) for _ in range(3)]
    return {**results, "devices": sorted({op.device for op in tf.get_default_graph().get_operations()})}


def session_options(turn):
    from tensorflow.python.client import device_lib

    options = tf.GPUOptions(allow_growth=True, per_process_gpu_memory_fraction=0.5, visible_device_list="")
    config = tf.ConfigProto(gpu_options=options, allow_soft_placement=True, device_count={"CPU": 2})
    config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1
    with tf.device("/gpu:0"):
        square = tf.square(turn.floats(3))
    with tf.Session(config=config) as session:
        devices = [*session.list_devices(), *device_lib.list_local_devices()]
        return {
            "square": session.run(square),
            "devices": [each.name for each in devices if "XLA" not in each.name],
            "limit": session.run(tf.contrib.memory_stats.BytesLimit()),
            "config": str(config),
        }
