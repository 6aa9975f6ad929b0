"""Trains a small convolutional and recurrent model, saves it, and loads it again."""

import os
from typing import Any

import numpy as np

STEPS, FEATURES = 8, 4
_FIRST_WITH_WHOLE_KERAS = (1, 13)


def release(tf: Any) -> "tuple[int, ...]":
    return tuple(int(part) for part in tf.__version__.split(".")[:2])


def examples() -> "tuple[Any, Any]":
    inputs = np.random.RandomState(0).normal(size=(64, STEPS, FEATURES)).astype("float32")
    return inputs, inputs[:, -2:, :1].mean(axis=1) + 1


def train_save_reload(tf: Any) -> "dict[str, Any]":
    """Writes into the current folder."""
    train = _with_keras if release(tf) >= _FIRST_WITH_WHOLE_KERAS else _with_a_graph
    first, last, before, after = train(tf)
    check_learnt(first, last)
    if not np.allclose(before, after, atol=1e-5):
        raise ArithmeticError("the model that was loaded predicts other values than the one that was saved")
    return {"losses": [float(first), float(last)]}


def check_learnt(first: float, last: float) -> None:
    if not last < first:  # Also true of NaN.
        raise ArithmeticError(f"training did not lower the loss: {first} became {last}")


def fit(tf: Any) -> "tuple[Any, float, float]":
    keras = tf.keras
    start = keras.Input((STEPS, FEATURES))
    convolved = keras.layers.Conv1D(4, 3, activation="tanh")(start)
    model = keras.Model(start, keras.layers.Dense(1)(keras.layers.LSTM(4)(convolved)))
    # TensorFlow 1.14 cannot reload a model that was compiled with a loss object.
    model.compile(optimizer="adam", loss="mse")
    losses = model.fit(*examples(), batch_size=16, epochs=5, verbose=0).history["loss"]
    return model, losses[0], losses[-1]


def _with_keras(tf: Any) -> "tuple[float, float, Any, Any]":
    model, first, last = fit(tf)
    # Only Keras 3 has `ops`, and its own format is the one that its users save in.
    path = "model.keras" if hasattr(tf.keras, "ops") else "model.h5"
    model.save(path)
    inputs, reloaded = examples()[0], tf.keras.models.load_model(path)
    return first, last, model.predict_on_batch(inputs), reloaded.predict_on_batch(inputs)


def _with_a_graph(tf: Any) -> "tuple[float, float, Any, Any]":
    inputs, wanted = examples()
    convolved = tf.layers.conv1d(tf.constant(inputs), 4, 3, activation=tf.tanh)
    cells = tf.nn.rnn_cell if hasattr(tf.nn, "rnn_cell") else tf.contrib.rnn
    states, _ = tf.nn.dynamic_rnn(cells.BasicLSTMCell(4), convolved, dtype=tf.float32)
    predicted = tf.layers.dense(states[:, -1], 1)
    loss = tf.reduce_mean(tf.square(predicted - wanted))
    step, saver = tf.train.AdamOptimizer().minimize(loss), tf.train.Saver()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        losses = [session.run([loss, step])[0] for _ in range(20)]
        before, path = session.run(predicted), saver.save(session, os.path.abspath("model"))
    with tf.Session() as session:
        saver.restore(session, path)
        return losses[0], losses[-1], before, session.run(predicted)
