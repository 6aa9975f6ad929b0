import io
import json
import shlex
import textwrap
import tracemalloc
from pathlib import Path

import pytest

from envsmith.diagnosing.diagnosis import diagnose
from envsmith.diagnosing.signatures import log_rows
from envsmith.released import FRAMEWORKS

HEAD = "2021-03-01 10:00:00.000001: I tensorflow/core/common_runtime/gpu/gpu_device.cc"
GEMM = "InternalError: Blas GEMM launch failed : a.shape=(8, 4), b.shape=(4, 2), m=8, n=2, k=4\n"
MISSING = (
    "2021-03-01 10:00:00.1: W tensorflow/stream_executor/platform/default/dso_loader.cc:59] Could "
    "not load dynamic "
    "library 'libcublas.so.10'; dlerror: libcublas.so.10: cannot open shared object file: No such "
    "file or directory\n"
)


def found(name, capability):
    major, minor = capability.split(".")
    return (
        f"{HEAD}:1640] Found device 0 with properties:\n"
        f"name: {name} major: {major} minor: {minor} memoryClockRate(GHz): 1.7\n"
    )


def causes(text, matrix):
    findings = diagnose(io.BytesIO(text if isinstance(text, bytes) else text.encode()), matrix).findings
    return " ".join(
        f"{each.code}{'?' * (each.severity == 'warning')}" for each in findings if each.severity != "info"
    )


CASES = [
    (found("GeForce RTX 3080", "8.6") + GEMM, "gpu-too-new"),
    (found("GeForce GTX 1080", "6.1") + GEMM, "gpu-memory-held"),
    (GEMM, "gpu-memory-held? gpu-too-new?"),
    ("GPU model and memory: Nvidia RTX 3090 24GB\n" + GEMM, "gpu-too-new"),
    ("TensorFlow version: 2.4.1\nGPU model and memory: RTX 3090\n" + GEMM, "gpu-memory-held"),
    (found("GeForce RTX 3080", "8.6") + "Epoch 1/10\n", "gpu-too-new"),
    (found("GeForce GT 650M", "3.0"), "gpu-too-old"),
    (MISSING, "missing-cuda-library"),
    (
        "ImportError: Could not find 'cudnn64_7.dll'. TensorFlow requires that this DLL be installed",
        "missing-cuda-library",
    ),
    (
        "Could not load dynamic library 'cudart64_110.dll'; dlerror: cudart64_110.dll not found",
        "missing-cuda-library?",
    ),
    (
        "Loaded runtime CuDNN library: 5005 (compatibility version 5000) but source was compiled with 5103",
        "cudnn-version-mismatch",
    ),
    (
        "Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.3.0.\n"
        "DNN library initialization failed.",
        "cudnn-version-mismatch",
    ),
    ("Failed to get convolution algorithm.", "gpu-memory-held? cudnn-version-mismatch? driver-too-old?"),
    (
        "### TensorFlow version\n\n2.6.0\n\n| NVIDIA-SMI 440.33.01  Driver Version: 440.33.01 |\n"
        "GPU 0: Tesla T4 (UUID: GPU-1)",
        "driver-too-old",
    ),
    ("Failed to initialize NVML: Driver/library version mismatch", "driver-library-mismatch"),
    ("ImportError: libcuda.so.1: cannot open shared object file: No such file or directory", "no-driver"),
    (
        "Op 'CudnnRNN' used by x\nRegistered devices: [CPU, XLA_CPU]\nRegistered kernels:\n"
        "  <no registered kernels>",
        "cpu-only-build",
    ),
    (
        "C:\\Users\\a\\Lib\\site-packages> pip list\ntensorflow   2.13.0\nNum GPUs Available:  0",
        "windows-native-no-gpu",
    ),
    ("INTERNAL: libdevice not found at ./libdevice.10.bc", "libdevice-not-found"),
    ("INTERNAL: Failed to launch ptxas", "ptxas-not-found"),
    ("Not found: ./bin/ptxas not found\nRelying on driver to perform ptx compilation.", "ptxas-not-found?"),
    ("Could not locate zlibwapi.dll. Please make sure it is in your library path!", "zlibwapi-missing"),
    ("TypeError: Descriptors cannot be created directly.", "protobuf-too-new"),
    ("AttributeError: module 'numpy' has no attribute 'object'.", "numpy-too-new"),
    (
        "A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.0.0 as it may crash.",
        "numpy-too-new",
    ),
    (
        'File "keras/saving/hdf5_format.py", line 160\n'
        "AttributeError: 'str' object has no attribute 'decode'",
        "h5py-too-new",
    ),
    ("File \"mine.py\", line 3\nAttributeError: 'str' object has no attribute 'decode'", "unknown-failure?"),
    ("Cause: module 'gast' has no attribute 'Num'", "gast-too-new"),
    ("ImportError: Keras requires TensorFlow 2.2 or higher.", "keras-mismatch"),
    ("ImportError: cannot import name 'model_fn' from 'tensorflow_estimator.python'", "estimator-mismatch"),
    ("AttributeError: module 'tensorflow' has no attribute 'placeholder'", "tf1-code-on-tf2"),
    (
        "ERROR: Could not find a version that satisfies the requirement tensorflow==1.15 (from "
        "versions: 2.8.0, 2.9.0)",
        "python-too-new",
    ),
    (
        "ERROR: Could not find a version that satisfies the requirement tensorflow==2.16.1 (from "
        "versions: 2.2.0, 2.13.1)",
        "python-too-old",
    ),
    ('The "tensorflow-gpu" package has been removed!', "tensorflow-gpu-stub"),
    (
        "The TensorFlow library was compiled to use AVX instructions, but these aren't available on "
        "your machine.",
        "cpu-instruction-missing",
    ),
    ("ImportError: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.21' not found", "system-libc-too-old"),
    (
        "E0000 00:00:1.2  77 cuda_dnn.cc:8310] Unable to register cuDNN factory: Attempting to "
        "register\nCould not find TensorRT",
        "",
    ),
    ("successful NUMA node read from SysFS had negative value\nKeyError: 'loss'", "unknown-failure?"),
    ("Epoch 1/1\n", ""),
    ("NotFoundError: ./op.so: undefined symbol: _ZTIN10tensorflow8OpKernelE", "extension-abi-mismatch"),
    ("This version of TensorFlow Probability requires TensorFlow version >= 2.16", "companion-mismatch"),
    ("Unrecognized keyword arguments passed to LSTM: {'time_major': False}", "keras-mismatch"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_89'", "gpu-too-new"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_30'", ""),
    (
        "No OpKernel was registered to support Op 'NcclAllReduce'\nRegistered devices: [CPU, GPU]",
        "nccl-unavailable",
    ),
    (found("GeForce RTX 2080", "7.5").replace("1640", "1212") + GEMM, "gpu-too-new"),
    (found("GeForce RTX 2080", "7.5").replace("1640", "1212"), ""),
    ("Could not find cuda drivers on your machine\nCreated device /job:localhost/device:GPU:0 with 5 MB", ""),
    ("dlerror: nvinfer64_7.dll not found\ndlerror: cupti64_112.dll not found", ""),
    (
        "compiled against API version 0xe but this version of numpy is 0xd\n"
        "numpy.core.umath failed to import",
        "numpy-too-old",
    ),
    (
        "tensorflow_estimator/python/estimator.py\nAttributeError: 'NoneType' object has no attribute 'x'",
        "unknown-failure?",
    ),
]


@pytest.mark.parametrize(
    ("text", "expected"), CASES, ids=[f"{index}-{case[1]}" for index, case in enumerate(CASES)]
)
def test_causes(matrix, text, expected):
    assert causes(text, matrix) == expected


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: b"\xff\x00junk\n" + text.replace("\n", "\r\n").encode(),
        lambda text: json.dumps(
            {"traceback": [f"\x1b[0;31m{line}\x1b[0m\n" for line in text.splitlines()]}, indent=1
        ),
        each_line(lambda line: "\x1b[1;31m" + line.replace(": ", "\x1b[0m: ")),
        each_line(lambda line: "\n".join(f" 3: {part}" for part in textwrap.wrap(line, 30))),
        each_line(lambda line: "\n".join(f"train_1  | {line[i : i + 70]}" for i in range(0, len(line), 70))),
        each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})),
    ],
    ids=["utf-16", "no-mark", "junk", "notebook", "colours", "slurm-wrapped", "compose-cut", "docker-json"],
)
def test_a_log_reads_the_same_however_it_was_saved(matrix, saved):
    assert causes(saved(found("GeForce GTX 1080", "6.1") + GEMM), matrix) == "gpu-memory-held"
    assert causes(saved(MISSING), matrix) == "missing-cuda-library"


def test_a_long_log_streams(matrix):
    class Long(io.RawIOBase):
        left = 24

        def read(self, size):
            self.left -= 1
            return (
                b""
                if self.left < 0
                else MISSING.encode()
                if self.left == 0
                else b"step 1 loss 0.5 " * (size // 16)
            )

    tracemalloc.start()
    codes = [finding.code for finding in diagnose(Long(), matrix).findings]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (codes, peak < 24 << 20) == (["missing-cuda-library"], True)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_cause_that_may_be_in_doubt_names_its_check(matrix, framework):
    rows = log_rows(matrix.of(framework).framework)
    for row in rows.signatures:
        assert all(code in rows.causes for code in (*row.causes, *row.also))
        assert len(row.causes) == 1 or all(rows.causes[code].check for code in row.causes)


def test_what_users_read_and_that_its_command_resolves(envsmith, snapshot):
    Path("job.log").write_text(found("NVIDIA A100-SXM4-40GB", "8.0") + "Could not find TensorRT\n" + GEMM)
    assert envsmith("diagnose", "job.log", code=1).stdout == snapshot
    fix = envsmith("diagnose", "-", "--json", stdin=Path("job.log").read_text(), code=1).json["findings"][0][
        "fix"
    ]
    envsmith("resolve", *shlex.split(fix)[2:], code=0)
    assert (
        envsmith("diagnose", "-", "--gpu", "P100", "--json", stdin=GEMM, code=1).json["findings"][0]["code"]
        == "gpu-memory-held"
    )


CONTRIB = "ModuleNotFoundError: No module named 'tensorflow.contrib'\n"


@pytest.mark.parametrize(
    ("text", "release"),
    [
        (CONTRIB, "1.15"),
        ("TensorFlow version: 2.4.1\nGPU model and memory: RTX 3090\n" + MISSING + CONTRIB, "1.15"),
        ("TensorFlow version: 1.14.0\n" + found("GeForce RTX 3080", "8.6") + GEMM, "1.14"),
    ],
)
def test_tensorflow_1_code_is_offered_the_compat_flavor_by_every_fix(matrix, text, release):
    findings = diagnose(io.BytesIO(text.encode()), matrix).findings
    fixes = {each.fix.partition(" --gpu")[0] for each in findings if each.fix.startswith("envsmith create")}
    assert fixes == {f"envsmith create --tf {release} --flavor compat"}
