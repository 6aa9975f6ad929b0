"""Trains as a TensorFlow 1 program does, with a session and tf.contrib, where a bridge gives that API."""

import os
from importlib import import_module
from typing import Any

import numpy as np
from probe_training import check_learnt, examples

_STEPS = 20
_TOLERANCE = 0.02


def train_save_reload(tf: Any) -> "dict[str, Any]":
    """Writes into the current folder."""
    with tf.Graph().as_default():
        loss, step = _model(tf)
        saver = tf.train.Saver()
        with tf.Session() as session:
            losses = _train(tf, session, loss, step)
            before, path = session.run(loss), saver.save(session, os.path.abspath("bridge"))
        with tf.Session() as session:
            saver.restore(session, path)
            after = session.run(loss)
    check_learnt(losses[0], losses[-1])
    if not np.allclose(before, after):
        raise ArithmeticError("the restored checkpoint gives another loss than the saved one")
    base = import_module("tensorflow.python.client.pywrap_tf_session").__version__
    return {
        "runs_on": base,
        "done": "a graph with tf.contrib trains in a session, and its checkpoint restores",
    }


def compare(tf: Any, device: str = "/gpu:0") -> "dict[str, Any]":
    got, wanted = _losses_on(tf, device), _losses_on(tf, "/cpu:0")
    if not np.allclose(got, wanted, rtol=_TOLERANCE):
        raise ArithmeticError(f"wrong numbers: the loss ends at {got[-1]}, and on the CPU at {wanted[-1]}")
    return {}


def _losses_on(tf: Any, device: str) -> "list[float]":
    # A loop's counters have no GPU kernels, so placement is soft, and the weights' place is checked.
    config = tf.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    with tf.Graph().as_default(), tf.device(device):
        loss, step = _model(tf)
        with tf.Session(config=config) as session:
            losses = _train(tf, session, loss, step)
            ran = tf.RunMetadata()
            session.run(step, options=tf.RunOptions(output_partition_graphs=True), run_metadata=ran)
    places = {node.device for graph in ran.partition_graphs for node in graph.node if node.op == "VariableV2"}
    if not places or not all(place.upper().endswith(device.strip("/").upper()) for place in places):
        raise RuntimeError(f"the weights are on {sorted(places)}")
    return losses


def _model(tf: Any) -> "tuple[Any, Any]":
    inputs, wanted = examples()
    weights = np.random.RandomState(0)

    def seeded(shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        """Each device has random numbers of its own."""
        return tf.constant(weights.uniform(-0.3, 0.3, shape), tf.float32)

    with tf.variable_scope("probe", initializer=seeded):
        convolved = tf.contrib.slim.conv2d(inputs[:, :, None], 4, [3, 1], weights_initializer=seeded)
        states, _ = tf.nn.dynamic_rnn(tf.contrib.rnn.BasicLSTMCell(4), convolved[:, :, 0], dtype=tf.float32)
        predicted = tf.contrib.layers.fully_connected(states[:, -1], 1, None, weights_initializer=seeded)
    loss = tf.losses.mean_squared_error(wanted, predicted)
    return loss, tf.train.MomentumOptimizer(0.01, 0.5).minimize(loss)


def _train(tf: Any, session: Any, loss: Any, step: Any) -> "list[float]":
    session.run(tf.global_variables_initializer())
    losses = []
    for _ in range(_STEPS):
        losses.append(float(session.run(loss)))
        session.run(step)
    return losses
