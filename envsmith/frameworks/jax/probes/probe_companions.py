"""Uses the packages that go with JAX, each of which suits only the releases of its own time."""

from typing import Any

import probe_numbers


def scipy(jax: Any) -> None:
    """jax.scipy borrows names from SciPy, and jaxlib its LAPACK."""
    from jax.scipy.linalg import cholesky

    root = cholesky(4 * jax.numpy.eye(2))
    probe_numbers.check_close(abs(root - 2 * jax.numpy.eye(2)).max(), 2)


def optax(jax: Any) -> None:
    import optax

    optimizer, weights = optax.adam(0.1), jax.numpy.ones(2)
    updates, _ = optimizer.update(2 * weights, optimizer.init(weights))
    probe_numbers.check_learnt(2, float((optax.apply_updates(weights, updates) ** 2).sum()))


def flax(jax: Any) -> None:
    from flax import linen

    layer, inputs = linen.Dense(1), jax.numpy.ones((1, 2))
    layer.apply(layer.init(jax.random.PRNGKey(0), inputs), inputs)
