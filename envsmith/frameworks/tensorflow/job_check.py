"""The end of a job script's check. It runs in the environment's own Python, where `stop` ends the job."""

CODE = """\
import tensorflow as tf  # noqa: E402 (slow, so it comes last)

# Releases without this call link their libraries, so the import was the proof.
list_devices = getattr(
    getattr(getattr(tf, "config", None), "experimental", None), "list_physical_devices", None
)
if list_devices and not list_devices("GPU"):
    stop("TensorFlow does not list the GPU")
"""
