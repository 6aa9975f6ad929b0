"""Computes on a GPU and compares with the CPU, since a wrong stack can give wrong numbers silently.

The CPU's numbers are NumPy's, as JAX_PLATFORMS may leave JAX without a CPU.
"""

from typing import Any

import numpy as np
import probe_numbers
import probe_training
from probe_training import random


def list_gpus(jax: Any) -> "list[str]":
    # Asked for by name, a backend that did not start raises the reason.
    return [device.device_kind for device in jax.devices("gpu")]


def compare(jax: Any, step: str, backend: str = "gpu") -> "dict[str, Any]":
    device = jax.devices(backend)[0]
    if step == "fit":
        probe_numbers.check_learnt(*probe_training.fit(jax, device)[1:])
        return {}
    work = {"matmul": _matmul, "convolution": _convolution, "fft": _fft, "rnn": _rnn}
    function, values, wanted = work[step](jax)
    # As arguments, the values fix where it runs, and nothing is folded away.
    for got, right in zip(jax.jit(function)(*jax.device_put(values, device)), wanted):
        probe_numbers.check_close(np.abs(np.asarray(got) - right).max(), np.abs(right).max())
    return {}


def _matmul(jax: Any) -> "tuple[Any, Any, Any]":
    left, right = random(256, 192), random(192, 128)
    # XLA compiles the tanh with ptxas and libdevice.
    wanted = left.astype("float64").dot(right), np.tanh(left)
    return lambda a, b: (a @ b, jax.numpy.tanh(a)), (left, right), wanted


def _convolution(jax: Any) -> "tuple[Any, Any, Any]":
    def with_gradients(images: Any, filters: Any) -> Any:
        output, backwards = jax.vjp(lambda *both: jax.lax.conv(*both, (1, 1), "VALID"), images, filters)
        return (output, *backwards(output))

    images, filters = random(4, 8, 16, 16), random(16, 8, 3, 3)
    windows = {(y, x): np.s_[:, :, y : y + 14, x : x + 14] for y in range(3) for x in range(3)}
    output = sum(
        np.einsum("nihw,oi->nohw", images[window], filters[:, :, y, x]) for (y, x), window in windows.items()
    )
    by_images, by_filters = np.zeros_like(images), np.zeros_like(filters)
    for (y, x), window in windows.items():
        by_images[window] += np.einsum("nohw,oi->nihw", output, filters[:, :, y, x])
        by_filters[:, :, y, x] = np.einsum("nohw,nihw->oi", output, images[window])
    return with_gradients, (images, filters), (output, by_images, by_filters)


def _fft(jax: Any) -> "tuple[Any, Any, Any]":
    signal = random(1000)
    return lambda values: [jax.numpy.fft.rfft(values)], [signal], [np.fft.rfft(signal)]


def _rnn(jax: Any) -> "tuple[Any, Any, Any]":
    weights, inputs = 0.2 * random(8, 8), random(6, 4, 8)
    states = [np.zeros((4, 8))]
    for features in inputs:
        states.append(np.tanh(states[-1].dot(weights) + features))
    return lambda *both: [probe_training.recur(jax, *both)], (weights, inputs), [np.array(states[1:])]
