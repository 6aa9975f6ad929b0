"""Compiling TensorFlow: the variables that answer ./configure's questions, and the script that runs it."""

from envsmith.system.resources import filled


def answers(*, python: str, avx: bool, gpu: bool) -> dict[str, str]:
    return {
        # Never -march=native: the machine that compiles is often not the one that runs.
        "CC_OPT_FLAGS": "-mavx" if avx else "-march=x86-64",
        "TF_NEED_CUDA": str(int(gpu)),
        "TF_PYTHON_VERSION": python,
        "HERMETIC_PYTHON_VERSION": python,
    }


def cuda_answers(cuda: str, cudnn: str, gpus: str, hermetic: bool, xla: bool) -> dict[str, str]:
    start = "HERMETIC" if hermetic else "TF"
    return {
        "TF_ENABLE_XLA": str(int(xla)),
        f"{start}_CUDA_VERSION": cuda,
        f"{start}_CUDNN_VERSION": cudnn,
        f"{start}_CUDA_COMPUTE_CAPABILITIES": gpus,
    }


def script(values: dict[str, str]) -> str:
    return filled(__file__, "build.sh", values)
