"""How the probe imports TensorFlow, and has it open a library."""

from typing import Any


def imported() -> Any:
    import tensorflow

    return tensorflow


def load_library(tf: Any, name: str) -> None:
    tf.load_op_library(name)


def load_extension(tf: Any, path: str) -> None:
    tf.load_op_library(path)
