"""contrib's ops that read a device's allocator.

The base has no op for this, only Python functions. They are registered under fixed names whenever
TensorFlow is imported, so that a saved graph finds them again in any process that has the bridge.
"""

from typing import Any, Optional

import tensorflow as tf
from tensorflow.python.client import device_lib
from tensorflow.python.ops import script_ops

_TOKEN = "envsmith_tf1_memory_stats"


def register() -> None:
    script_ops._py_funcs._funcs[_TOKEN] = _read


def bytes_in_use(name: Optional[str] = None) -> Any:
    return _op("BytesInUse", name)


def max_bytes_in_use(name: Optional[str] = None) -> Any:
    return _op("MaxBytesInUse", name)


def bytes_limit(name: Optional[str] = None) -> Any:
    return _op("BytesLimit", name)


def _op(kind: str, name: Optional[str]) -> Any:
    with tf.name_scope(name, kind) as scope:
        statistic = tf.constant(kind)  # It also shows which device the program asked for.
        device = tf.DeviceSpec.from_string(statistic.device)
        place = [device.device_type or "", str(device.device_index or 0)]
        with tf.device("/device:CPU:0"):
            inputs = [tf.constant(each) for each in (kind, *place)]
            (value,) = tf.raw_ops.PyFunc(input=inputs, token=_TOKEN, Tout=[tf.int64])
            return tf.ensure_shape(value, [], name=scope)


def _read(kind: bytes, device_type: bytes, index: bytes) -> Any:
    import numpy

    on_gpu = device_type == b"GPU" or (not device_type and tf.config.list_physical_devices("GPU"))
    device = f"GPU:{index.decode()}"
    if kind == b"BytesLimit":
        # The CPU's allocator has no limit, which 1.15 reports as -1.
        limits = {each.name: each.memory_limit for each in device_lib.list_local_devices()} if on_gpu else {}
        return numpy.int64(limits[f"/device:{device}"] if on_gpu else -1)
    if not on_gpu:
        raise ValueError(f"The op {kind.decode()} needs a GPU, as it did in TensorFlow 1.15")
    return numpy.int64(
        tf.config.experimental.get_memory_info(device)["current" if kind == b"BytesInUse" else "peak"]
    )
