import platform
from pathlib import Path

import pytest

import envsmith as api
from tests.codes import posix_only, raised, said


@pytest.mark.parametrize(
    ("gpu", "code", "words"),
    [
        ("RTX A600", "unknown-gpu", 'unknown GPU "RTX A600"; did you mean'),
        ("11.2", "unknown-gpu", "none has compute capability 11.2"),
        ("Ampere", "ambiguous-gpu", '"Ampere" is ambiguous'),
    ],
)
def test_a_name_that_tells_no_one_gpu(gpu, code, words):
    assert words in raised(code, api.find_target, gpu=gpu)


def test_a_gpu_that_does_not_answer_is_left_out():
    Path("smi.txt").write_text(
        "GPU 0: Tesla T4 (UUID: GPU-1)\n"
        "Unable to determine the device handle for GPU 0000:02:00.0: Unknown Error\n"
    )
    target = api.find_target(machine="smi.txt")
    assert len(target.gpus) == 1 and "does not answer" in said(target.warnings, "gpu-lost")


@pytest.mark.parametrize(
    ("gpus", "env", "code", "words"),
    [
        ("Tesla T4:7.5,Tesla V100:7.0", {"CUDA_VISIBLE_DEVICES": 1}, "device-order", "PCI_BUS_ID"),
        ("NVIDIA A100-SXM4-40GB:8.0", {"STANDIN_MIG": 0}, "mig-no-instance", "shows no instance"),
    ],
)
def test_gpus_that_cuda_may_not_show_as_expected(envsmith, gpus, env, code, words):
    ran = envsmith("resolve", "--tf", "2.10", "--json", gpus=gpus, env=env, code=0)
    assert words in said(ran.json["warnings"], code)


@posix_only
def test_a_machine_for_which_there_are_no_builds(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "ppc64le")
    target = api.find_target()
    assert target.platform == "linux-64" and "ppc64le" in said(target.warnings, "unsupported-host")
