"""GPUs as people name them, and machines as they paste them."""

import pytest

from envsmith.errors import InputError
from envsmith.hardware.machine_file import parse_machine
from envsmith.hardware.target import find_target

OLD_TABLE = """\
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 418.87.00    Driver Version: 418.87.00    CUDA Version: 10.1     |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
|===============================+======================+======================|
|   0  {name:<19} Off | 00000000:00:04.0 Off |                    0 |
| N/A   35C    P0    25W / 250W |      0MiB / 16280MiB |      0%      Default |
+-------------------------------+----------------------+----------------------+
"""
NEW_TABLE = """\
| NVIDIA-SMI 550.54.10              Driver Version: 551.61         CUDA Version: 12.4     |
|=========================================+========================+======================|
|   0  NVIDIA GeForce RTX 4070 ...    On  |   00000000:01:00.0  On |                  N/A |
"""
LISTED = """\
GPU 0: NVIDIA A30 (UUID: GPU-11111111-2222-3333-4444-555555555555)
  MIG 1g.6gb      Device  0: (UUID: MIG-11111111-2222-3333-4444-555555555556)
GPU 1: Tesla T4 (UUID: GPU-11111111-2222-3333-4444-555555555557)
"""


def capabilities(target):
    return " ".join(str(gpu.compute_capability) for gpu in target.gpus)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("V100", "7.0"),
        ("rtx3090", "8.6"),
        ("NVIDIA RTX A6000", "8.6"),
        ("Quadro RTX 6000", "7.5"),
        ("RTX 6000 Ada", "8.9"),
        ("1080ti", "6.1"),
        ("A10", "8.6"),
        ("A100", "8.0"),
        ("Tesla V100-SXM2-32GB", "7.0"),
        ("8.6", "8.6"),
        ("sm_120", "12.0"),
        ("g4dn.xlarge", "7.5"),
        ("T4, p3.2xlarge", "7.5 7.0"),
        ("none", ""),
    ],
)
def test_names(typed, expected):
    assert capabilities(find_target(gpu=typed)) == expected


@pytest.mark.parametrize(
    ("typed", "said"), [("A600", "A6000"), ("GT 730", "3.5"), ("none,T4", "none"), ("8.5", "8.6")]
)
def test_a_name_that_does_not_tell_gets_suggestions(typed, said):
    with pytest.raises(InputError) as caught:
        find_target(gpu=typed)
    assert said in caught.value.message + caught.value.hint


@pytest.mark.parametrize(
    ("text", "expected", "driver"),
    [
        (OLD_TABLE.format(name="Tesla P100-PCIE..."), "6.0", "418.87.00"),
        (NEW_TABLE, "8.9", "551.61"),
        (LISTED, "8.0 7.5", None),
        ("driver_version, name\n535.104.05, NVIDIA L4\n", "8.9", "535.104.05"),
        ("NVIDIA Future 9000, 9.0, 570.86.15\n", "9.0", "570.86.15"),
        ('name, compute_cap\n"V100, rack 2", 7.0\nTesla T4, 7.5\n', "7.0 7.5", None),
        ("name, compute_cap\nV100; rack 2, 7.0\nTesla T4, 7.5\n", "7.0 7.5", None),
        ("name;compute_cap\nmine;7,0\nTesla T4;7,5\n", "7.0 7.5", None),
    ],
)
def test_pasted_nvidia_smi(text, expected, driver):
    target = parse_machine(text, "pasted")
    assert (capabilities(target), target.driver) == (expected, driver)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (OLD_TABLE.format(name="NVIDIA GeForce ..."), "nvidia-smi -L"),
        ("Failed to initialize NVML: Driver/library version mismatch\n", "driver-library-mismatch"),
        ("hello\n", "nvidia-smi"),
        ('{"gpus": [{"name": 3}]}', "pasted"),
    ],
)
def test_a_paste_that_does_not_tell_is_an_error(text, said):
    with pytest.raises(InputError) as caught:
        parse_machine(text, "pasted")
    assert said in caught.value.message + caught.value.hint + caught.value.code
