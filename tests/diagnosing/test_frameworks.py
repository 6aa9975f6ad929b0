"""The logs of PyTorch and JAX, and logs in which several frameworks speak."""

import io
import shlex

import pytest

from envsmith.diagnosing.diagnosis import diagnose
from tests.diagnosing.test_diagnose import GEMM, MISSING, causes

IN_TORCH = '  File "/env/lib/python3.9/site-packages/torch/nn/functional.py", line 9, in linear\n'
IN_TENSORFLOW = (
    '  File "/env/lib/python3.9/site-packages/tensorflow/python/eager/execute.py", line 9, in run\n'
)
IN_JAX = '  File "/env/lib/python3.11/site-packages/jax/_src/compiler.py", line 9, in compile\n'
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
NO_PLUGIN = "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.\n"


def report(release, cuda, gpu, available=True):
    return (
        f"PyTorch version: {release}\nCUDA used to build PyTorch: {cuda}\nIs CUDA available: {available}\n"
        f"GPU models and configuration: GPU 0: {gpu}\n"
    )


def unsupported(name, capability, kernels):
    return (
        f"{name} with CUDA capability sm_{capability} is not compatible with the current PyTorch "
        f"installation.\nThe current PyTorch install supports CUDA capabilities {kernels}.\n"
    )


TORCH = [
    (unsupported("GeForce RTX 3070", 86, "sm_37 sm_50 sm_60 sm_70"), "gpu-too-new"),
    (unsupported("NVIDIA A40", 86, "sm_37 sm_50 sm_60 sm_61 sm_70 sm_75 compute_37"), "gpu-too-new"),
    (unsupported("Tesla P40", 61, "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120"), "gpu-too-old"),
    (NO_KERNEL, "gpu-too-new? gpu-too-old?"),
    (NO_KERNEL + "GPU: RTX 3090\n", "gpu-too-new"),
    (NO_KERNEL + "GPU: GTX 1080 Ti\n", "gpu-too-old"),
    # The variant decides, and not the release.
    (report("1.10.1", "10.2", "NVIDIA A100-PCIE-40GB"), "gpu-too-new"),
    (report("1.10.1", "11.3", "NVIDIA A100-PCIE-40GB"), ""),
    (report("1.10.1+cu113", "11.3", "NVIDIA A100-PCIE-40GB") + OUT_OF_MEMORY, "gpu-memory-held"),
    (report("2.3.1+cpu", "None", "NVIDIA GeForce RTX 3060", available=False), "cpu-only-build"),
    (report("2.3.1+cu121", "12.1", "Tesla T4", False) + "Nvidia driver version: 470.82.01", "driver-too-old"),
    (report("2.3.1+cu121", "12.1", "Tesla T4", available=False), "driver-too-old? no-driver?"),
    (report("1.13.1+cu117", "11.7", "NVIDIA L4") + "cuFFT error: CUFFT_INTERNAL_ERROR", "gpu-too-new"),
    (report("2.4.1+cu121", "12.1", "NVIDIA L4") + "cuFFT error: CUFFT_INTERNAL_ERROR", "gpu-memory-held"),
    ("AssertionError: Torch not compiled with CUDA enabled", "cpu-only-build"),
    (IN_TORCH + "RuntimeError: Found no NVIDIA driver on your system.", "no-driver"),
    ("UserWarning: The NVIDIA driver on your system is too old (found version 11040).", "driver-too-old"),
    (IN_TORCH + "Error 802: system not yet initialized", "fabric-manager-not-running"),
    (
        IN_TORCH + "CUDA unknown error - this may be due to an incorrectly set up environment",
        "uvm-not-loaded? no-driver? driver-library-mismatch?",
    ),
    (IN_TORCH + "ImportError: libcudnn.so.9: cannot open shared object file", "missing-cuda-library"),
    (
        "import torch\nCould not load library libcudnn_cnn_infer.so.8. "
        "Error: libcuda.so: cannot open shared object",
        "wsl-libcuda-not-found",
    ),
    (
        IN_TORCH + "undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
        "ld-library-path-shadows",
    ),
    ("ImportError: libtorch_cpu.so: cannot enable executable stack as shared object", "executable-stack"),
    ("libtorch_cpu.so: undefined symbol: iJIT_IsProfilingActive", "mkl-too-new"),
    (IN_TORCH + "RuntimeError: Numpy is not available", "numpy-too-new"),
    (IN_TORCH + "ModuleNotFoundError: No module named 'pkg_resources'", "setuptools-too-new"),
    ("ImportError: cannot import name 'PILLOW_VERSION' from 'PIL'", "pillow-too-new"),
    ("RuntimeError: operator torchvision::roi_align does not exist", "companion-mismatch"),
    ("torchaudio/lib/libtorchaudio.so: undefined symbol: _ZN2at4_ops5zeros", "companion-mismatch"),
    ("ImportError: fused.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "extension-abi-mismatch"),
    (
        "The detected CUDA version (11.8) mismatches the version that was used to compile\nPyTorch",
        "nvcc-mismatch",
    ),
    (IN_TORCH + "#error -- unsupported GNU version! gcc versions later than 12", "compiler-too-new"),
    ("Microsoft Visual C++ Redistributable is not installed, this may lead to", "vc-runtime-missing"),
    ("ERROR: No matching distribution found for torch==1.7.1+cu110", "variant-not-on-pypi? python-too-new?"),
    (
        "(from versions: 2.2.0, 2.3.1)\nERROR: No matching distribution found for torch==1.9.0",
        "python-too-new",
    ),
    ("torch/nn/modules/conv.py:456: UserWarning: Plan failed with a cudnnException: x", ""),
    (IN_TORCH + "RuntimeError: mat1 and mat2 shapes cannot be multiplied", "unknown-failure?"),
    # TensorBoard imports TensorFlow, whose complaints are not this program's.
    (MISSING + IN_TORCH + OUT_OF_MEMORY, "gpu-memory-held"),
    (MISSING + "AssertionError: Torch not compiled with CUDA enabled", "cpu-only-build"),
    (
        IN_TORCH + "CUBLAS_STATUS_NOT_INITIALIZED\ntensorflow 1.14.0\nGPU: RTX 4090",
        "gpu-memory-held? gpu-too-new?",
    ),
]
JAX = [
    (NO_PLUGIN, "cpu-only-build"),
    (
        "Jax plugin configuration error: Exception when calling jax_plugins.xla_cuda12.initialize()\n"
        "RuntimeError: Unable to load cuSPARSE. Is it installed?\n" + NO_PLUGIN,
        "ld-library-path-shadows? missing-cuda-library?",
    ),
    (
        "JAX plugin version 0.6.0 is not compatible with the installed jaxlib version\n" + NO_PLUGIN,
        "jaxlib-mismatch",
    ),
    ("jaxlib is version 0.4.20, but this version of jax requires version >= 0.4.27.", "jaxlib-mismatch"),
    (
        "Found cuDNN version 8500, but JAX was built against version 8900\n" + NO_PLUGIN,
        "cudnn-version-mismatch",
    ),
    ("Found cuBLAS version 120103, but JAX was built against version 120304", "toolkit-too-old"),
    (
        IN_JAX + "Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.8.0.",
        "cudnn-version-mismatch",
    ),
    ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate", "gpu-memory-held"),
    (
        "external/org_tensorflow/tensorflow/compiler/xla/x.cc:1] ptxas does not support CC 9.0",
        "ptxas-too-old",
    ),
    ("Program with .target 'sm_90a' cannot be compiled to future architecture", "gpu-too-new"),
    ("jax:    0.4.30\njaxlib: 0.4.30\nGPU: RTX 5090\n", "gpu-too-new"),
    ("module 'scipy.linalg' has no attribute 'triu'", "scipy-too-new"),
    ("ERROR: No matching distribution found for jaxlib==0.1.69+cuda111", "release-withdrawn"),
    (
        "site-packages/flax/core/meta.py\", line 3\nAttributeError: module 'jax' has no attribute 'tree_map'",
        "companion-mismatch",
    ),
    (
        "C:\\Users\\a\\Lib\\site-packages\\jax\nNo GPU/TPU found, falling back to CPU.",
        "windows-native-no-gpu",
    ),
    ("xla_bridge.py:1] Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so", ""),
]
TENSORFLOW = [
    (OUT_OF_MEMORY + IN_TENSORFLOW + "module 'tensorflow' has no attribute 'Session'", "tf1-code-on-tf2"),
    ("/home/a/envs/pytorch/bin/python\n" + GEMM, "gpu-memory-held? gpu-too-new?"),
    (MISSING + "torch 2.1.2\ntorchvision 0.16.2\ntorchaudio 2.1.2\n", "missing-cuda-library"),
]
CASES = [
    (name, text, expected)
    for name, cases in {"torch": TORCH, "jax": JAX, "tensorflow": TENSORFLOW}.items()
    for text, expected in cases
]


@pytest.mark.parametrize(
    ("framework", "text", "expected"), CASES, ids=[f"{n}-{case[0]}-{case[2]}" for n, case in enumerate(CASES)]
)
def test_the_framework_and_the_causes(matrix, framework, text, expected):
    diagnosis = diagnose(io.BytesIO(text.encode()), matrix)
    assert (diagnosis.circumstances.framework.name, causes(text, matrix)) == (framework, expected)
    said = " ".join(f"{each.message} {each.fix}" for each in diagnosis.findings if each.severity != "info")
    assert framework == "tensorflow" or not ("TensorFlow" in said or "--tf" in said)


def test_the_last_traceback_decides_across_a_long_log(matrix):
    text = IN_TENSORFLOW + "step 1 loss 0.5\n" * 100_000 + IN_JAX
    assert diagnose(io.BytesIO(text.encode()), matrix).circumstances.framework.name == "jax"


def test_the_json_names_the_framework_and_the_fix_resolves(envsmith):
    answer = envsmith(
        "diagnose", "-", "--json", stdin=report("1.13.1", "11.7", "RTX 5090") + NO_KERNEL, code=1
    )
    log, (finding,) = answer.json["log"], answer.json["findings"]
    assert [log[key] for key in ("framework", "tensorflow", "torch", "jax")] == ["torch", None, "1.13", None]
    assert "PyTorch 1.13 (cu117) cannot run" in finding["message"]
    assert envsmith("resolve", *shlex.split(finding["fix"])[2:], "--json", code=0).json["stack"]["torch"]


def test_a_log_that_tells_no_framework_says_so_and_an_option_tells_it(envsmith):
    def first(*options):
        ran = envsmith(
            "diagnose", "-", "--json", *options, stdin="CUDA driver version is insufficient", code=1
        )
        return ran.json["log"]["framework"], ran.json["findings"][0]

    framework, finding = first()
    assert framework is None and "give --torch or --jax" in finding["message"]
    framework, finding = first("--jax", "0.4.30")
    assert (framework, finding["fix"]) == ("jax", "envsmith create --jax 0.4.30")
