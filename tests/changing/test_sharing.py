"""A lock on another machine."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import envsmith as api
from envsmith.locks.folder import read_lock, write_lock
from tests.changing.support import stock
from tests.conftest import ROOT
from tests.mirror import CPU, LATE, add_cuda_wheels

STORED = ROOT / "tests/compatibility/stored"
TOOLKIT = STORED / "0.1.0-gpu/locks/conda-toolkit/lab"


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("--gpu A100", "gpu-too-new"),
        ("--gpu V100 --driver 390.12", "driver-too-old"),
        ("--gpu V100 --platform win-64", "wrong-platform"),
        ("--gpu V100 --glibc 2.12", "system-libc-too-old"),
    ],
)
def test_a_lock_is_refused_for_what_its_own_files_cannot_do(envsmith, target, reason):
    shutil.copytree(TOOLKIT, "my lock")
    answer = envsmith("resolve", "--lock", "my lock", *target.split(), "--json", code=3).json
    assert (answer["verdict"], answer["stack"], answer["reasons"][0]["code"]) == (
        "incompatible",
        None,
        reason,
    )
    for way in (each for each in answer["alternatives"] if each["kind"] != "source-build"):
        assert shlex.split(way["command"])[:4] == ["envsmith", "lock", "--from-lock", "my lock"]


def test_a_lock_that_fits_is_a_yes_and_takes_no_request(envsmith):
    answer = envsmith("resolve", "--lock", TOOLKIT, "--gpu", "T4", "--json", code=0).json
    assert (answer["verdict"], answer["stack"]["cuda"]) == ("native", read_lock(TOOLKIT).stack.cuda)
    envsmith("resolve", "--lock", TOOLKIT, "--tf", "2.10", code=2)
    assert "holds no conda-lock.yml" in envsmith("resolve", "--lock", "nowhere", code=2).stderr


def test_the_way_out_locks_for_that_gpu_and_keeps_the_other_pins(envsmith, mirror):
    stock(mirror.packages)
    envsmith("lock", *CPU, "--pip", "bar", "-o", "lock", code=0)
    mirror.packages.wheel("bar", "1.2")
    (way,) = envsmith("resolve", "--lock", "lock", "--gpu", "V100", "--json", code=3).json["alternatives"]
    add_cuda_wheels(mirror.packages, api.resolve(api.Request(tensorflow=CPU[1], python=CPU[3]), "V100").stack)
    locked = envsmith(*shlex.split(way["command"])[1:], "--json", code=0).json["lock"]
    assert locked["changes"] and all(
        line.startswith(("+ nvidia-", "+ $", "- $")) for line in locked["changes"]
    )
    envsmith("resolve", "--lock", locked["folder"], "--gpu", "V100", code=0)
    assert not read_lock(Path("lock")).target.gpus


@pytest.mark.slow
def test_on_another_release_only_its_own_needs_move(envsmith, mirror):
    stock(mirror.packages)
    mirror.packages.wheel("tensorflow", "2.21.0", requires=["numpy", "absl-py"])
    mirror.packages.wheel("newcomer", "1.0", requires=["fonts>=2"], day=LATE)
    envsmith("lock", *CPU, "--tf", "2.21", "--pip", "bar", "--pip", "newcomer", "-o", "lock", code=0)
    mirror.packages.wheel("bar", "1.2")
    mirror.packages.wheel("absl-py", "2.1.0")
    again = ("lock", "--from-lock", "lock", "--tf", "2.22", "--gpu", "none", "-o", "new", "--json")
    shutil.rmtree(Path.home() / ".cache")
    changes = envsmith(*again, code=0).json["lock"]["changes"]
    assert changes == ["~ absl-py 2.0.0 -> 2.1.0", "~ tensorflow 2.21.0 -> 2.22.0"]


def test_extensions_serve_only_the_gpus_that_they_are_compiled_for(envsmith):
    lock = read_lock(STORED / "compiler/locks/header-wheels/lab")
    assert lock.stack.compiler.architectures == ("8.0",)
    write_lock(replace(lock, compiled=("op",)), Path("lock"))
    envsmith("resolve", "--lock", "lock", "--gpu", "A10", code=0)
    answer = envsmith("resolve", "--lock", "lock", "--gpu", "H100", "--json", code=3).json
    assert answer["reasons"][0]["code"] == "extension-lacks-gpu-code" and answer["alternatives"]


def test_a_lock_is_judged_without_its_authors_wheel(envsmith):
    (folder,) = (each for each in STORED.glob("0.1.0-gpu/locks/*/lab") if read_lock(each).stack.own_wheel)
    shutil.copytree(folder, "far/away/from/it")
    answer = envsmith("resolve", "--lock", "far/away/from/it", "--gpu", "K80", "--json", code=3).json
    assert answer["reasons"] and "No way out" in answer["warnings"][-1]["message"]
