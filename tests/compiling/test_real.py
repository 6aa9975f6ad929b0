"""Real nvccs and frameworks, while this machine's own nvcc and compilers fail. Nothing computes on a GPU."""

import os
import shutil
from pathlib import Path

import pytest

from envsmith.binaries.fatbin import find_kernels
from tests.codes import said
from tests.real.support import run

pytestmark = pytest.mark.heavy
EXTENSIONS = Path(__file__).with_name("extensions")
SITES_OWN = os.environ.get("NVCC11")
AT_RUN_TIME = """
import sys, torch, torch.utils.cpp_extension as extensions
module = extensions.load("loaded", sys.argv[1:], build_directory=".")
print(module.scale(torch.tensor([1.0, 2.0]), 2.0).tolist())
"""


@pytest.fixture
def create(envsmith, shared_cache, tmp_path, monkeypatch):
    (other := tmp_path / "other" / "bin").mkdir(parents=True)
    for name in ("nvcc", "gcc", "g++", "cc", "c++", "as", "ld", "ninja"):
        (other / name).symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", f"{other}:{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_HOME", str(other.parent))

    def build(*options):
        answer = envsmith("create", *options, "--compiler", "-p", "env", "--json", code=0).json
        said(answer["findings"], "compiler-works")
        return answer

    yield build
    shutil.rmtree("env", ignore_errors=True)


def check_op(answer, code):
    assert "loads" in said(answer["findings"], "extension-fits")
    (library,) = {each.resolve() for each in Path("env/lib").glob("python3.*/site-packages/scale_op/*.so")}
    assert [group.code for group in find_kernels(library.read_bytes())] == [code]
    assert run("env/bin/python", "-c", "import scale_op; print(scale_op.doubled())").stdout == "[2.0, 4.0]\n"


@pytest.mark.parametrize(
    ("stack", "op"),
    [
        ("--torch 2.1", "torch_op"),
        ("--torch 2.16", "torch_op"),
        ("--tf 2.10", "tensorflow_op"),
        ("--tf 2.17", "tensorflow_op"),
        ("--tf 1.15 --flavor compat", "tensorflow_op"),
    ],
)
def test_an_extension_builds_and_loads(create, envsmith, stack, op):
    before = sorted((EXTENSIONS / op).rglob("*"))
    check_op(create(*stack.split(), "--gpu", "8.6,8.9", "--pip", EXTENSIONS / op), ("86", "89"))
    assert sorted((EXTENSIONS / op).rglob("*")) == before
    assert "scale-op has code" in said(
        envsmith("verify", "./env", "--json", code=0).json["findings"], "extension-fits"
    )


@pytest.mark.skipif(not SITES_OWN, reason="NVCC11 names no toolkit of that version")
def test_a_sites_cuda_11(create):
    options = ("--torch", "1.13", "--gpu", "8.6", "--nvcc", SITES_OWN)
    check_op(create(*options, "--pip", EXTENSIONS / "torch_op"), ("86",))


def test_compiling_at_run_time(create):
    create("--torch", "2.7", "--gpu", "8.6")
    sources = [EXTENSIONS / "torch_op" / name for name in ("scale.cpp", "scale_kernel.cu")]
    assert run("env/bin/python", "-c", AT_RUN_TIME, *sources).stdout.splitlines()[-1] == "[2.0, 4.0]"
    compiled = "import torch; print(torch.compile(lambda x: x * 2 + 1)(torch.ones(2)).tolist())"
    assert run("env/bin/python", "-c", compiled).stdout == "[3.0, 3.0]\n"
