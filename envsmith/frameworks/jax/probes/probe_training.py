"""Trains a small convolutional and recurrent model, saves it, and loads it again."""

from typing import Any

import numpy as np
import probe_numbers

_STEPS, _FEATURES, _UNITS = 8, 4, 4


def train_save_reload(jax: Any) -> "dict[str, Any]":
    """Writes into the current folder."""
    weights, first, last = fit(jax, jax.devices("cpu")[0])
    probe_numbers.check_learnt(first, last)
    np.savez("model.npz", *map(np.asarray, weights))
    with np.load("model.npz") as saved:
        reloaded = [jax.numpy.asarray(saved[f"arr_{index}"]) for index in range(len(weights))]
    predict = jax.jit(lambda each: _predict(jax, each, _examples()[0]))
    probe_numbers.check_reloaded(np.abs(np.asarray(predict(weights)) - np.asarray(predict(reloaded))).max())
    return {"losses": [first, last]}


def fit(jax: Any, device: Any) -> "tuple[list[Any], float, float]":
    """JAX computes where its arguments are, so putting them on the device is enough."""

    def loss_of(weights: Any, inputs: Any, wanted: Any) -> Any:
        return ((_predict(jax, weights, inputs) - wanted) ** 2).mean()

    def descend(weights: Any, inputs: Any, wanted: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(weights, inputs, wanted)
        return [each - 0.05 * gradient for each, gradient in zip(weights, gradients)], loss

    shapes = (_UNITS, _FEATURES, 3), (_UNITS, _UNITS), (_UNITS, 1), (1,)
    weights = jax.device_put([0.3 * random(*shape) for shape in shapes], device)
    step, examples, losses = jax.jit(descend), jax.device_put(_examples(), device), []
    for _ in range(20):
        weights, loss = step(weights, *examples)
        losses.append(float(loss))
    return weights, losses[0], losses[-1]


def random(*shape: int) -> Any:
    return np.random.RandomState(sum(shape)).normal(size=shape).astype("float32")


def recur(jax: Any, weights: Any, time_first: Any) -> Any:
    """Every state of a plain RNN. The layers of Flax and Haiku are such scans too."""

    def advance(state: Any, features: Any) -> Any:
        state = jax.numpy.tanh(state @ weights + features)
        return state, state

    return jax.lax.scan(advance, jax.numpy.zeros_like(time_first[0]), time_first)[1]


def _examples() -> "tuple[Any, Any]":
    inputs = random(64, _FEATURES, _STEPS)
    return inputs, inputs[:, :1, -2:].mean(axis=2) + 1


def _predict(jax: Any, weights: Any, inputs: Any) -> Any:
    filters, recurrent, dense, bias = weights
    convolved = jax.lax.conv(inputs, filters, (1,), "VALID")
    return recur(jax, recurrent, convolved.transpose(2, 0, 1))[-1] @ dense + bias
