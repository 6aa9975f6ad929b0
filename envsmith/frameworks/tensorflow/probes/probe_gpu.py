"""Computes on a GPU and compares with the CPU, since a wrong stack can give wrong numbers silently."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import probe_training

_TOLERANCE = 0.02  # Of the largest value. Ampere and later round products to ten bits.
LSTM_WEIGHT, LSTM_UNITS = 0.05, 8
# Releases that changed TensorFlow's API. They are not in matrices/, since an image runs the probe without it.
_FIRST_WITH_COMPILED_FUNCTIONS = (2, 1)
_FIRST_WITH_JIT_COMPILE = (2, 5)
_FIRST_WITH_KERAS_3 = (2, 16)


def list_gpus(tf: Any) -> "list[str]":
    experimental = getattr(getattr(tf, "config", None), "experimental", None)
    if experimental is not None and hasattr(experimental, "list_physical_devices"):
        return [device.name for device in experimental.list_physical_devices("GPU")]
    # The first session decides how memory is taken, and cuDNN cannot start if it takes all.
    with _session(tf) as session:
        return [device.name for device in session.list_devices() if device.device_type == "GPU"]


def compare(tf: Any, step: str, device: str = "/gpu:0") -> "dict[str, Any]":
    if step == "fit":
        if not hasattr(tf, "keras"):
            return {"skipped": True}
        probe_training.check_learnt(*probe_training.fit(tf)[1:])
        return {}
    work = {"matmul": _matmul, "convolution": _convolution, "rnn": _rnn, "compiled": _compiled}
    pairs = work[step](tf, device)
    if not pairs:
        return {"skipped": True}
    for got, wanted in pairs:
        difference = float(np.abs(got - wanted).max() / np.abs(wanted).max())
        if not difference < _TOLERANCE:  # Also true of NaN.
            raise ArithmeticError(f"wrong numbers: they differ from the CPU's by {difference:.0%}")
    return {}


def _random(*shape: int) -> Any:
    return np.random.RandomState(sum(shape)).normal(size=shape).astype("float32")


def _v1(tf: Any) -> Any:
    return getattr(getattr(tf, "compat", None), "v1", tf)


def _session(tf: Any) -> Any:
    config = _v1(tf).ConfigProto(allow_soft_placement=False)
    config.gpu_options.allow_growth = True
    return _v1(tf).Session(config=config)


def _compute(tf: Any, device: str, graph_of: Any, *values: Any) -> Any:
    """A graph with strict placement and fed inputs, so that nothing moves to the CPU or is folded away."""
    with tf.Graph().as_default():
        fed = [_v1(tf).placeholder(tf.float32, value.shape) for value in values]
        with tf.device(device):
            outputs = graph_of(*fed)
        with _session(tf) as session:
            return session.run(outputs, dict(zip(fed, values)))


def _matmul(tf: Any, device: str) -> "list[tuple[Any, Any]]":
    left, right = _random(256, 192), _random(192, 128)
    # The tanh is one of TensorFlow's own kernels, while the product is cuBLAS's.
    got = _compute(tf, device, lambda a, b: [tf.matmul(a, b), tf.tanh(a)], left, right)
    return list(zip(got, (left.astype("float64").dot(right), np.tanh(left))))


def _convolution(tf: Any, device: str) -> "list[tuple[Any, Any]]":
    def graph_of(images: Any, filters: Any) -> Any:
        convolved = tf.nn.conv2d(images, filters, [1, 1, 1, 1], "SAME")
        return [convolved, *tf.gradients(convolved, [images, filters], grad_ys=convolved)]

    values = _random(4, 16, 16, 8), _random(3, 3, 8, 16)
    return list(zip(_compute(tf, device, graph_of, *values), _compute(tf, "/cpu:0", graph_of, *values)))


def _compiled(tf: Any, device: str) -> "list[tuple[Any, Any]]":
    """XLA, which needs ptxas and libdevice. Keras 3 compiles users' models with it, but none with an LSTM."""
    release = probe_training.release(tf)
    if release < _FIRST_WITH_COMPILED_FUNCTIONS:
        return []

    def gradients(images: Any, filters: Any, weights: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch([filters, weights])
            features = tf.tanh(0.1 * tf.nn.conv2d(images, filters, 1, "SAME"))
            scores = 0.1 * tf.matmul(tf.reshape(features, [4, -1]), weights)
            loss = tf.reduce_sum(tf.math.log1p(tf.exp(scores)))
        return [scores, *tape.gradient(loss, [filters, weights])]

    values = _random(4, 8, 8, 8), _random(3, 3, 8, 8), _random(512, 16)
    option = "jit_compile" if release >= _FIRST_WITH_JIT_COMPILE else "experimental_compile"
    with tf.device(device):
        got = tf.function(gradients, **{option: True})(*map(tf.constant, values))
    if not got[0].device.upper().endswith(device.strip("/").upper()):
        raise RuntimeError(f"the compiled function ran on {got[0].device}")
    with tf.device("/cpu:0"):
        wanted = gradients(*map(tf.constant, values))
    return [(one.numpy(), other.numpy()) for one, other in zip(got, wanted)]


def _rnn(tf: Any, device: str) -> "list[tuple[Any, Any]]":
    if not find_spec("tensorflow.python.ops.gen_cudnn_rnn_ops"):
        return []
    inputs, hidden, cell = lstm_inputs()
    # Equal weights make the answer the same however cuDNN lays them out.
    weights = np.full(4 * LSTM_UNITS * (inputs.shape[2] + LSTM_UNITS + 2), LSTM_WEIGHT, "float32")
    got = _compute(tf, device, lambda *fed: cudnn_lstm(tf, *fed), inputs, hidden, cell, weights)
    return [(got, lstm_on_the_cpu(inputs, hidden[0], cell[0]))]


def cudnn_lstm(tf: Any, inputs: Any, hidden: Any, cell: Any, weights: Any) -> Any:
    """The op that this release's Keras uses. Its layer would hide a failure by computing without cuDNN."""
    from tensorflow.python.ops import gen_cudnn_rnn_ops as ops

    if probe_training.release(tf) < _FIRST_WITH_KERAS_3:
        return ops.cudnn_rnn(inputs, hidden, cell, weights, rnn_mode="lstm")[0]
    # cuDNN 9 has no call for sequences whose lengths are not given.
    steps, batch, _ = inputs.shape
    lengths = tf.constant([steps] * batch)
    return ops.cudnn_rnnv3(inputs, hidden, cell, weights, lengths, rnn_mode="lstm", time_major=True)[0]


def lstm_inputs() -> "tuple[Any, Any, Any]":
    """Time, batch and features; then the first hidden and cell states."""
    state = _random(1, 4, LSTM_UNITS)
    return _random(6, 4, 5), state, -state


def lstm_on_the_cpu(inputs: Any, hidden: Any, cell: Any) -> Any:
    outputs = []
    for features in inputs:
        # cuDNN adds two biases.
        level = LSTM_WEIGHT * (features.sum(axis=1) + hidden.sum(axis=1) + 2)[:, None]
        gate = 1 / (1 + np.exp(-level))
        cell = gate * (cell + np.tanh(level))
        hidden = gate * np.tanh(cell)
        outputs.append(hidden)
    return np.array(outputs)
