"""Pasted threads, fixes that differ from what failed, and findings that agree with the log's release."""

import io
import shlex

import pytest

from envsmith.diagnosing.diagnosis import diagnose
from tests.diagnosing.test_diagnose import GEMM, MISSING, causes, found

NO_ATTRIBUTE = "AttributeError: module '{}' has no attribute '{}'\n"
OF_1_14 = (
    '  File "/e/lib/python3.7/site-packages/tensorflow/python/client/session.py", line 1356, in _do_call\n'
)


def diagnosed(text, matrix, **options):
    return diagnose(io.BytesIO(text.encode()), matrix, **options)


@pytest.mark.parametrize(
    "around",
    [
        "I had Illegal instruction once on a VM, is it that?",
        "Maybe this is CUDA_ERROR_OUT_OF_MEMORY in disguise.",
        "Did you see Driver/library version mismatch in nvidia-smi?",
        "config.allow_growth = True  # avoids CUBLAS_STATUS_ALLOC_FAILED",
        '    print("OOM when allocating tensor, so halving the batch")',
        "We moved from torch, where my run said torch.cuda.OutOfMemoryError: CUDA out of memory.",
    ],
)
def test_prose_and_code_do_not_outweigh_the_log(matrix, around):
    assert causes(f"{around}\n\n{MISSING}\n{around}\n", matrix) == "missing-cuda-library"
    assert causes(f"{around}\n\nKeyError: 'labels'\n", matrix) == "unknown-failure?"


def test_a_programs_own_message_may_address_the_reader(matrix):
    warning = "/e/torch/cuda.py:9: UserWarning: Did you call? Error 802: system not yet initialized"
    assert causes(f"{warning}\nCUDA available: False", matrix) == "fabric-manager-not-running"


def test_prose_counts_where_it_is_all_there_is(matrix):
    text = "I get 'Blas GEMM launch failed' with TF 1.14 on my 3090.\n\nTry TF 2.5, it works on my GTX 1080."
    diagnosis = diagnosed(text, matrix)
    assert (diagnosis.findings[0].code, diagnosis.circumstances.release_text) == ("gpu-too-new", "1.14")
    assert "RTX 3090" in diagnosis.findings[0].fix and "compat" in diagnosis.findings[0].fix


@pytest.mark.parametrize(
    ("prose", "gpu"),
    [
        ("We have an A100 on the cluster.", "A100"),
        ("rtx3080ti here", "3080 Ti"),
        ("It works fine on a V100, but not on my RTX 4090.", "4090"),
        ("It stops on 3060 steps or so.", None),
    ],
)
def test_the_gpu_that_the_text_names(matrix, prose, gpu):
    names = [each.name for each in diagnosed(f"{prose}\n{GEMM}", matrix).circumstances.target.gpus]
    assert [gpu in name for name in names] == ([True] if gpu else [])


@pytest.mark.parametrize(
    ("text", "release"),
    [
        ("This is tensorflow-gpu 1.13.\n" + GEMM + "You should upgrade to tensorflow==2.4.1\n" * 3, "1.13"),
        (OF_1_14 + GEMM + "Same here with tensorflow 2.3.0\n", "1.14"),
        ("Running on tf2.3 at the moment\n" + GEMM, "2.3"),
        (found("GeForce GTX 1080", "6.1") + GEMM + "TensorFlow 2.4 works for me\n", "1.14"),
    ],
)
def test_the_release_that_the_text_names(matrix, text, release):
    assert diagnosed(text, matrix).circumstances.release_text == release


@pytest.mark.parametrize(
    ("release", "text", "code", "fix"),
    [
        ("2.20", "CUDA_ERROR_NO_BINARY_FOR_GPU", "gpu-too-new", "--tf latest"),
        ("1.14", "CUDA_ERROR_NO_BINARY_FOR_GPU", "gpu-too-new", "--tf 1.14 --flavor compat"),
        ("2.3", "The minimum required Cuda capability is 3.5", "gpu-too-old", "--tf <2.3"),
        ("2.12", "CUDA driver version is insufficient", "driver-too-old", "--tf <2.12"),
        ("2.17", NO_ATTRIBUTE.format("tensorflow", "estimator"), "estimator-mismatch", "--tf 2.15"),
        ("2.17", "ModuleNotFoundError: No module named 'keras.engine'", "keras-mismatch", "--tf 2.12"),
        ("1.12", NO_ATTRIBUTE.format("tensorflow", "function"), "code-needs-other-release", "--tf 1.14"),
        (
            "2.3",
            NO_ATTRIBUTE.format("tensorflow._api.v2.data", "AUTOTUNE"),
            "code-needs-other-release",
            "--tf 2.4",
        ),
        ("2.21", "TypeError: Descriptors cannot be created directly.", "protobuf-too-new", "--tf 2.21"),
    ],
)
def test_a_fix_is_not_what_failed_nor_what_the_release_refuses(matrix, release, text, code, fix):
    findings = {
        each.code: each for each in diagnosed(text, matrix, releases={"tensorflow": release}).findings
    }
    assert shlex.split(findings[code].fix) == ["envsmith", "create", *fix.split()]


@pytest.mark.parametrize(
    ("release", "gpu", "error", "cause", "fix"),
    [
        ("1.10.1+cu113", "4090", "nvrtc: error: invalid value for --gpu-architecture", "fuser", "1.13"),
        ("1.7.0+cu110", "3090", "nvrtc: error: invalid value for --gpu-architecture", "fuser", "1.7"),
        ("1.12.1+cu116", "4090", "cuFFT error: CUFFT_INTERNAL_ERROR", "torch.fft", "2.0"),
        ("1.7.1", "4090", "CUDA error: no kernel image is available for execution", "newer than", "1.7"),
    ],
)
def test_a_known_issue_explains_only_its_own_symptom_and_its_fix_is_free_of_it(
    matrix, release, gpu, error, cause, fix
):
    (finding,) = diagnosed(f"I use torch {release} on an RTX {gpu}.\nRuntimeError: {error}", matrix).findings
    assert cause in finding.message
    assert shlex.split(finding.fix)[2:4] == ["--torch", fix]


def test_where_no_release_is_left_or_the_stack_is_sound_nothing_is_built(matrix):
    newest = diagnosed(
        "CUDA_ERROR_NO_BINARY_FOR_GPU", matrix, releases={"tensorflow": list(matrix.builds)[-1]}
    )
    assert "matrix show" in next(each.fix for each in newest.findings if each.code == "gpu-too-new")
    (memory,) = diagnosed(found("GeForce GTX 1080", "6.1") + GEMM, matrix).findings
    assert "envsmith create" not in memory.fix


@pytest.mark.parametrize(
    "text",
    [
        OF_1_14 + NO_ATTRIBUTE.format("tensorflow", "Session"),
        "TensorFlow version: 2.12.0\nkeras\nAttributeError: 'str' object has no attribute 'decode'\n",
    ],
)
def test_no_finding_contradicts_the_logs_release(matrix, text):
    assert causes(text, matrix) == "unknown-failure?"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "ValueError: File format not supported: filepath=m/. Keras 3 only supports V3 `.keras` files",
            "keras-mismatch",
        ),
        (
            "TypeError: Could not locate function 'mse'. Make sure custom classes are decorated",
            "keras-mismatch",
        ),
        ("TypeError: Unrecognized keyword arguments: ['batch_shape']", "keras-mismatch"),
        ("Could not load library cudnn_cnn_infer64_8.dll. Error code 126", "zlibwapi-missing"),
        ("Could not load library cudnn_ops_infer64_8.dll. Error code 126", "missing-cuda-library"),
        ("SyntaxError: Missing parentheses in call to 'print'. Did you mean print(x)?", "python2-code"),
        ("ModuleNotFoundError: No module named 'cPickle'", "python2-code"),
        ("ModuleNotFoundError: No module named 'cv2'", "import-unmet"),
        ("error: these conda packages cannot be installed together with X:", "conda-package-unavailable"),
        ("exr.cpp:36:10: fatal error: ImathBox.h: No such file or directory", "system-library-missing"),
    ],
)
def test_failures_of_models_projects_and_builds(matrix, text, expected):
    assert causes(text, matrix) == expected
