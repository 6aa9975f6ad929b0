"""The eras of packaging, built for real."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.real.support import V100, listed_gpus, probe, run

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("shared_cache")]


def codes(ran):
    return {finding["code"] for finding in ran.json["findings"]}


def create(envsmith, release, cudnn):
    ran = envsmith("create", "--tf", release, "--gpu", "V100", "-p", "my env", "--json", code=0)
    assert codes(ran) == {"trains", "libraries-load", "check-remaining"}
    assert f"cuDNN {cudnn}" in ran.stdout
    prefix = Path("my env").resolve()
    assert listed_gpus(prefix) == 1
    tools = "import shutil, os; print(shutil.which('ptxas'), os.environ['XLA_FLAGS'])"
    assert run("env", "-i", prefix / "bin/python", "-c", tools).stdout.count(str(prefix)) == 2
    return prefix


def ops_of_the_gpu_probe(prefix):
    script = Path(__file__).with_name("gpu_probe_on_the_cpu.py")
    return run("env", f"PYTHONPATH={probe().parent}", prefix / "bin/python", "-B", script).stdout.split()


def test_1_14(envsmith):
    prefix = create(envsmith, "1.14", "7.6")
    assert "CudnnRNN" in ops_of_the_gpu_probe(prefix)
    assert "FutureWarning" not in run(prefix / "bin/python", "-c", "import tensorflow").stderr
    # The stand-in lists a GPU and computes nothing, which must not pass for a yes.
    again = envsmith("create", "--tf", "1.14", "--gpu", "auto", "-p", prefix, "--json", gpus=V100, code=1)
    assert ("gpu-compute-failed" in codes(again), again.json["environment"]["changed"]) == (True, False)
    assert "gpu-too-new" in codes(envsmith("verify", prefix, "--gpu", "RTX 3090", "--json", code=1))
    refused = subprocess.run(
        [prefix / "bin/python", "-m", "pip", "install", "--dry-run", "protobuf>=4"],
        capture_output=True,
        text=True,
    )
    assert refused.returncode and "protobuf<3.21" in refused.stdout


@pytest.mark.slow
def test_2_10(envsmith):
    assert "CudnnRNN" in ops_of_the_gpu_probe(create(envsmith, "2.10", "8.1"))


@pytest.mark.slow
def test_2_12_opens_all_of_cudnn_and_an_older_environment_is_repaired(envsmith):
    like_wsl = {"gpus": V100, "env": {"CUDA_VISIBLE_DEVICES": ""}}
    made = envsmith("create", "--tf", "2.12", "--gpu", "V100", "-p", "env", "--json", code=0, **like_wsl)
    assert codes(made) == {"trains", "libraries-load", "check-remaining"}
    assert "without NVIDIA's driver" not in made.stdout
    # As 0.1.0 left it.
    for link in [*Path("env").rglob("libnvrtc.so"), *Path("env").rglob("libcuda.so")]:
        link.unlink()
    findings = envsmith("verify", "./env", "--json", code=1, **like_wsl).json["findings"]
    (error,) = (each for each in findings if each["severity"] == "error")
    assert "libcuda.so: cannot open" in error["evidence"][0]
    repaired = envsmith(*shlex.split(error["fix"])[1:], "--json", code=0, **like_wsl)
    assert repaired.json["environment"]["changed"] and "libraries-load" in codes(repaired)


def test_2_22_from_an_installed_wheel(tmp_path):
    run(sys.executable, "-m", "uv", "venv", "--python", sys.executable, "installed")
    run(sys.executable, "-m", "uv", "pip", "install", "--python", "installed", ROOT)
    program = tmp_path / "installed" / "bin" / "envsmith"
    done = run(program, "create", "--tf", "2.22", "--gpu", "V100", "-p", "env")
    assert "trains, saves and reloads" in done.stdout and "cuDNN 9.10" in done.stdout
    assert listed_gpus(tmp_path / "env") == 1
    # cuDNN 9 refuses the older op, and Keras 3 no longer uses it.
    assert {"CudnnRNN", "CudnnRNNV3"} & set(ops_of_the_gpu_probe(tmp_path / "env")) == {"CudnnRNNV3"}
    assert "tf1-ampere" in run(program, "recipe", "list").stdout
