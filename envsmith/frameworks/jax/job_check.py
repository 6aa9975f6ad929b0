"""The end of a job script's check. It runs in the environment's own Python, where `stop` ends the job."""

CODE = """\
import jax  # noqa: E402 (slow, so it comes last)

try:
    jax.devices("gpu")
except RuntimeError as error:
    stop("JAX does not list the GPU (" + str(error) + ")")
"""
