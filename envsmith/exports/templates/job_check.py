"""Ends the job now, and not after a day on the CPU, unless the environment has code for its GPU."""

import ctypes
import sys


def stop(why: str) -> None:
    sys.exit(
        "error: " + why + "; the job stops before its command.\nhint: run `envsmith verify` on this node"
    )


try:
    cuda = ctypes.CDLL("libcuda.so.1")
except OSError:
    stop("this node has no NVIDIA driver")
count = ctypes.c_int()
if cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
    stop("this job has no GPU")
for device in range(count.value):
    major, minor = ctypes.c_int(), ctypes.c_int()
    # These attributes are the compute capability.
    cuda.cuDeviceGetAttribute(ctypes.byref(major), 75, device)
    cuda.cuDeviceGetAttribute(ctypes.byref(minor), 76, device)
    if f"{major.value}.{minor.value}" not in sys.argv[1:]:
        stop(
            f"this environment has no code for GPU {device}, of compute capability "
            f"{major.value}.{minor.value}"
        )
