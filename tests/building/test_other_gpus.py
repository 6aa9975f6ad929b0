"""A lock for one GPU, built on a machine that has another."""

import hashlib
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import envsmith as api
from envsmith.locks import side_files
from envsmith.locks.folder import read_lock, read_lock_and_edits, write_lock
from tests.mirror import PYTHON, RELEASE, V100, add_cuda_wheels

BUILD = ("create", "--lock", "lock", "-p", "env", "--no-verify", "--json")


@pytest.fixture
def lock(envsmith, mirror):
    add_cuda_wheels(
        mirror.packages, api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON), "V100").stack
    )
    envsmith("lock", *V100, "-o", "lock", code=0)
    return read_lock(Path("lock"))


def test_it_gets_the_verdict_and_warnings_that_resolve_gives_there(envsmith, lock):
    same_stack = ("resolve", "--tf", RELEASE, "--python", PYTHON, "--cuda", lock.stack.cuda, "--json")
    verdicts = []
    for gpus in ("Tesla V100:7.0", "RTX 4090:8.9", "RTX 5090:12.0", "GTX 980:5.2"):
        built, resolved = envsmith(*BUILD, gpus=gpus, code=0).json, envsmith(*same_stack, gpus=gpus).json
        assert built["verdict"] == resolved["verdict"]
        if resolved["stack"]:
            assert built["warnings"] == resolved["warnings"]
        assert [each["code"] for each in built["reasons"]] == [each["code"] for each in resolved["reasons"]]
        verdicts.append(built["verdict"])
    assert verdicts == ["native", "native", "jit", "incompatible"]


def test_a_gpu_that_was_asked_for_by_name_keeps_its_verdict(envsmith, lock):
    built = envsmith("create", *V100, *BUILD[3:], gpus="RTX 5090:12.0", code=0).json
    assert built["verdict"] == "native"
    assert "jit-compilation" in [each["code"] for each in built["warnings"]]


def test_environment_yml_brings_the_names_that_cudnn_8_aborts_without(lock):
    folder = Path("lock")
    write_lock(replace(lock, stack=replace(lock.stack, cuda="11.8", cudnn="8.7")), folder)
    wheel = folder / side_files.LINKS
    line = f"./{wheel.name} --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}"
    assert line in (folder / "environment.yml").read_text()
    with zipfile.ZipFile(wheel) as archive:
        assert b"\0libnvrtc.so.11.2\0" in archive.read("nvidia/cudnn/lib/libnvrtc.so")
        assert b"\0libcuda.so.1\0" in archive.read("nvidia/cudnn/lib/libcuda.so")
    wheel.rename("away")
    assert read_lock_and_edits(folder)[1] == [f"{wheel.name} is missing"]
    Path("away").rename(wheel)
    write_lock(lock, folder)
    assert not wheel.exists()
