"""Which GPU is checked, and what its answers mean. The arithmetic itself is tested in tests/real."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fatbins import cuda_config, kernels, library
from tests.verifying.test_verify import cuda, install

EIGHT = ",".join(["Tesla T4:7.5"] * 8)
# It takes the place of the two modules that need NumPy and a GPU, and notes which GPU it was given.
TENSORFLOW = """
import ctypes, json, os, sys, types

__version__ = os.environ.get("RELEASE", "1.15.0")
faults = json.loads(os.environ.get("FAULTS", "{}"))


def load_op_library(name):
    ctypes.CDLL(os.path.join(sys.prefix, "lib", name))


def list_gpus(tf):
    with open(os.path.join(os.environ["HOME"], "given"), "a") as given:
        print(os.environ["CUDA_VISIBLE_DEVICES"], file=given)
    return [] if "list" in faults else ["/gpu:0"]


def compare(tf, step):
    exec(faults.get(step, ""))
    return {}


sys.modules["probe_gpu"] = types.SimpleNamespace(list_gpus=list_gpus, compare=compare)
sys.modules["probe_training"] = types.SimpleNamespace(train_save_reload=lambda tf: {})
"""


@pytest.fixture
def verify(envsmith, home):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    rpath = ["-Wl,-rpath,$ORIGIN/../../..,--enable-new-dtags"]
    framework = library(Path("built/libtensorflow_framework.so.1"), kernels("70", "70", "6.3"), flags=rpath)
    files = {
        "tensorflow/__init__.py": TENSORFLOW,
        f"tensorflow/{framework.name}": framework.read_bytes(),
        "tensorflow/include/cuda_config.h": cuda_config("10.0", cudnn="7"),
    }
    install("tensorflow-gpu", "1.15.0", files)
    cuda("venv/lib")

    def run(*, code, gpus="Tesla T4:7.5", faults=None, **env):
        env["FAULTS"] = json.dumps(faults or {})
        ran = envsmith("verify", "./venv", "--json", gpus=gpus, env=env, code=code)
        given = (home / "given").read_text().split() if (home / "given").exists() else []
        return {each["code"]: each for each in ran.json["findings"]}, given

    return run


def uuid(index, kind="GPU"):
    return f"{kind}-{index:08x}-0000-0000-0000-000000000000"


def test_a_gpu_that_computes(verify):
    findings, given = verify(code=0)
    assert "RNN, training, a step compiled by XLA" in findings["gpu-computes"]["message"]
    assert given == [uuid(0)]


@pytest.mark.parametrize(
    ("faults", "release", "code", "said"),
    [
        ({"list": ""}, "1.15.0", "gpu-not-listed", "does not list Tesla T4"),
        ({"rnn": "raise ArithmeticError('wrong numbers')"}, "1.15.0", "gpu-wrong-numbers", "numbers at RNN"),
        ({"convolution": "os.abort()"}, "1.15.0", "gpu-compute-failed", "fails at convolution"),
        ({"compiled": "raise OSError('no ptxas')"}, "2.22.0", "gpu-compute-failed", "compiled by XLA"),
    ],
)
def test_a_gpu_that_does_not(verify, faults, release, code, said):
    findings, _ = verify(code=1, faults=faults, RELEASE=release)
    assert said in findings[code]["message"] and "gpu-computes" not in findings


def test_broken_xla_is_a_warning_where_training_does_not_use_it(verify):
    findings, _ = verify(code=0, faults={"compiled": "os.abort()"}, RELEASE="2.4.4")
    assert findings["xla-failed"]["severity"] == "warning"
    assert "XLA" not in findings["gpu-computes"]["message"]


@pytest.mark.parametrize(
    ("env", "chosen"),
    [
        ({"STANDIN_HELD": "16000,9000,100,9000"}, uuid(2)),
        ({"STANDIN_HELD": "0,16000,0"}, uuid(0)),
        ({"STANDIN_HELD": "100,0", "STANDIN_MODE": 3}, uuid(1)),
        ({"SLURM_JOB_GPUS": "2,3"}, uuid(2)),
        ({"SLURM_JOB_GPUS": "2,3", "STANDIN_HELD": "0,0,16000,5000,0"}, uuid(3)),
        ({"CUDA_VISIBLE_DEVICES": "5,5,4", "STANDIN_HELD": "0,0,0,0,0,16000"}, uuid(4)),
        ({"STANDIN_DENIED": 0}, uuid(1)),
        ({"CUDA_VISIBLE_DEVICES": uuid(1, "MIG"), "STANDIN_MIG": 2, "STANDIN_HELD": 16000}, uuid(1, "MIG")),
    ],
)
def test_on_a_shared_server_it_takes_a_gpu_that_is_free_and_ours(verify, env, chosen):
    findings, given = verify(code=0, gpus=EIGHT, **env)
    assert given == [chosen] and "gpu-computes" in findings


def test_a_full_card_is_named_with_a_free_one(verify):
    held = verify(code=0, gpus=EIGHT, STANDIN_HELD="16000,0")[0]["gpu-memory-held"]
    assert (held["severity"], "GPU 0" in held["message"], uuid(1) in held["fix"]) == ("warning", True, True)


def test_where_all_of_ours_are_full_nothing_is_run_on_them(verify):
    findings, given = verify(code=1, gpus=EIGHT, SLURM_JOB_GPUS="1", STANDIN_HELD="0,16000,0")
    assert (findings["gpu-memory-held"]["severity"], given) == ("error", [])


def test_one_card_of_each_model_is_checked(verify):
    _, given = verify(code=0, gpus="Tesla T4:7.5,Tesla T4:7.5,Tesla V100:7.0")
    assert given == [uuid(0), uuid(2)]


BRIDGE = """
def bridged(tf):
    exec(faults.get("bridge", ""))
    return {"runs_on": "2.5.3", "done": "it trains"}


sys.modules["probe_bridge"] = types.SimpleNamespace(
    train_save_reload=bridged, compare=lambda tf: compare(tf, "bridge-on-gpu")
)
"""


def test_a_bridge_must_give_its_release_and_train_on_the_cpu_and_the_gpu(verify):
    install("envsmith-tf1", "1", {"envsmith_tf1/__init__.py": ""})
    (start,) = Path("venv").rglob("tensorflow/__init__.py")
    start.write_text(TENSORFLOW + BRIDGE)
    found, _ = verify(code=0)
    assert "TensorFlow 1.15.0, on 2.5.3" in found["bridge-works"]["message"]
    assert "training through the TF 1 API" in found["gpu-computes"]["message"]
    assert "2.5.3" in verify(code=1, RELEASE="2.5.3")[0]["bridge-broken"]["evidence"][0]
    assert "bridge-broken" in verify(code=1, faults={"bridge": "import tensorflow.contrib"})[0]
    assert "gpu-wrong-numbers" in verify(code=1, faults={"bridge-on-gpu": "raise ArithmeticError"})[0]
