"""Run by an environment's own Python: all of the GPU probe that can be tested where there is no GPU."""

import numpy as np
import probe_gpu as probe
import probe_training
import tensorflow as tf
from tensorflow.python.framework import kernels

release = probe_training.release(tf)
for step in ("matmul", "convolution", "compiled"):
    skipped = step == "compiled" and release < (2, 1)
    assert probe.compare(tf, step, "/cpu:0") == ({"skipped": True} if skipped else {}), step

# Wrong numbers are noticed.
tanh, tf.tanh = tf.tanh, tf.sigmoid
try:
    probe.compare(tf, "matmul", "/cpu:0")
    raise AssertionError("wrong numbers passed")
except ArithmeticError:
    tf.tanh = tanh

# Placement is strict, so each op that is pinned to the GPU must have a kernel there.
pinned = set()


def note_the_ops(tf, device, build, *values):
    with tf.Graph().as_default() as graph:
        fed = [tf.compat.v1.placeholder(tf.float32, value.shape) for value in values]
        with tf.device(device):
            build(*fed)
    pinned.update(op.type for op in graph.get_operations() if "GPU" in op.device)
    return []


probe._compute = note_the_ops
for work in (probe._matmul, probe._convolution, probe._rnn):
    work(tf, "/gpu:0")
for name in pinned:
    assert "GPU" in {each.device_type for each in kernels.get_registered_kernels_for_op(name).kernel}, name
print(*sorted(pinned))

# What the GPU's RNN is compared with is itself right.
if release >= (2, 0):
    inputs, hidden, cell = probe.lstm_inputs()
    lstm = tf.keras.layers.LSTM(probe.LSTM_UNITS, return_sequences=True)
    lstm.build(inputs.shape)
    lstm.set_weights([np.full(w.shape, probe.LSTM_WEIGHT * (3 - w.ndim)) for w in lstm.get_weights()])
    got = lstm(inputs.swapaxes(0, 1), initial_state=[tf.constant(hidden[0]), tf.constant(cell[0])])
    wanted = probe.lstm_on_the_cpu(inputs, hidden[0], cell[0])
    np.testing.assert_allclose(got, wanted.swapaxes(0, 1), atol=1e-5)
