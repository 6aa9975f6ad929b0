"""Which compiler a stack gets, and the ways out where it can have none."""

import shlex
from pathlib import Path

import pytest

import envsmith as api
from envsmith import Request, find_target
from envsmith.matrix.compilers import compiler_facts, for_version
from envsmith.recipe.recipe import parse_recipe
from envsmith.recipe.writer import render_recipe
from envsmith.system.versions import at_least
from tests.codes import raised, said
from tests.compiling.toolchains import site_toolkit
from tests.projects.support import write

EXTENDS = "from torch.utils.cpp_extension import CUDAExtension"
DEBIAN = dict.fromkeys(("programs", "cicc"), "lib/nvidia-cuda-toolkit/bin")
DEBIAN |= {"libdevice": "lib/nvidia-cuda-toolkit/libdevice"}


def resolve(gpu="8.6", driver=None, platform=None, **fields):
    target = find_target(gpu=gpu.split(), driver=driver, platform=platform)
    return api.resolve(Request(**{"compiler": True} | fields), target)


@pytest.mark.parametrize(
    ("asked", "gpu", "nvcc", "source", "gcc", "architectures"),
    [
        ({"torch": "2.1"}, "8.6 8.9", "12.1", "conda-forge", "11.4", "8.6 8.9"),
        ({"torch": "2.16"}, "12.0", "13.2", "conda-forge", "13.4", "12.0"),
        ({"tensorflow": "2.17"}, "V100", "12.2", "conda-forge", "11.4", "7.0"),
        ({"jax": "0.12.1+cuda13"}, "9.0", "13.4", "PyPI", "13.4", "9.0"),
        ({"torch": "1.13", "channels": ["nvidia"]}, "8.6 8.9", "11.7", "NVIDIA's channel", "11.4", "8.6"),
        ({"tensorflow": "2.5", "channels": ["nvidia"]}, "V100", "11.3", "NVIDIA's channel", "9.5", "7.0"),
        (
            {"tensorflow": "1.15", "flavor": "compat"},
            "8.6 12.0",
            "12.1",
            "conda-forge",
            "11.4",
            "8.6 9.0+PTX",
        ),
        ({"torch": "1.13"}, "none", None, None, "11.4", ""),
    ],
)
def test_the_compiler_suits_the_stack(asked, gpu, nvcc, source, gcc, architectures):
    stack = resolve(gpu, **asked).stack
    described = stack.to_json()["compiler"]
    assert (described["nvcc"], described["source"], described["gcc"]) == (nvcc, source, gcc)
    assert described["architectures"] == architectures.split()
    assert f"sysroot_linux-64 {stack.glibc}.*" in stack.compiler.conda


def test_every_nvcc_accepts_its_gcc(matrix):
    for cuda in (each for each in matrix.cudas if at_least(each.version, "10")):
        assert at_least(cuda.newest_gcc, for_version(compiler_facts().gcc, cuda.version)), cuda.version


def test_a_newer_nvcc_is_announced_and_needs_its_own_driver():
    answer = resolve(tensorflow="2.10")
    assert answer.stack.compiler.static_runtime and answer.stack.min_driver == "525.60.13"
    assert "none has run on a GPU" in said(answer.warnings, "newer-nvcc")
    assert "needs driver 525" in said(resolve(tensorflow="2.10", driver="470.82").reasons, "no-nvcc")
    assert "no longer supports" in said(resolve("K80", tensorflow="2.10").reasons, "no-nvcc")


def test_a_refusal_names_the_nearest_stack_that_compiles_and_each_way_out_works(envsmith):
    answer = envsmith("create", "--torch", "1.13", "--gpu", "8.6", "--compiler", "--json", code=3).json
    assert "CUDA 11.7" in said(answer["reasons"], "no-nvcc")
    commands = [way["command"] for way in answer["alternatives"]]
    assert commands[:2] == [
        "envsmith create --torch 1.13 --channel nvidia --compiler --gpu 8.6",
        "envsmith create --torch 2.1 --compiler --gpu 8.6",
    ]
    answers = [envsmith("resolve", *shlex.split(each)[2:], "--json", code=0).json for each in commands]
    assert "never installed" in said(answers[0]["warnings"], "nvcc-declared")
    assert ["compiler" in each["stack"] for each in answers] == [True, True, False]


def test_cuda_10_gets_no_newer_nvcc_and_keeps_its_code_through_compat():
    answer = resolve("V100", tensorflow="1.14")
    assert "CUDA 10.0" in said(answer.reasons, "no-nvcc")
    assert [(way.request.flavor, way.request.release) for way in answer.alternatives[:2]] == [
        ("compat", "1.14"),
        (None, "2.4"),
    ]


def test_the_ways_out_of_another_refusal_can_compile_too():
    ways = resolve("8.6", torch="1.4").alternatives
    assert any(way.target.gpus for way in ways)
    assert all(api.resolve(way.request, way.target).stack.compiler for way in ways)


def test_windows_is_sent_to_wsl2():
    answer = resolve(platform="win-64", tensorflow="2.10")
    assert "WSL2" in said(answer.reasons, "compiler-needs-linux")
    assert [(way.kind, way.target.platform) for way in answer.alternatives] == [("wsl", "linux-64")]


def test_one_nvcc_serves_the_framework_that_takes_no_other():
    answer = resolve("V100", tensorflow="1.15", torch="1.13", channels=["nvidia"])
    assert (answer.stack.compiler.nvcc, answer.stack.compiler.static_runtime) == ("11.7", False)
    assert "TensorFlow 1.15" in said(answer.warnings, "compiler-for-one-framework")


def test_asking_conda_for_nvcc_points_to_the_option():
    answer = resolve(torch="2.1", compiler=None, conda=["nvidia::cuda-nvcc=12.4"])
    assert "--compiler" in said(answer.warnings, "nvcc-by-hand") and answer.stack.compiler is None


@pytest.mark.parametrize(("layout", "given"), [({}, ""), ({}, "bin/nvcc"), ({}, "bin"), (DEBIAN, "bin/nvcc")])
def test_a_sites_toolkit_is_taken_in_its_own_version(tmp_path, layout, given):
    root = site_toolkit(tmp_path / "cuda", "11.8", **layout)
    if layout:
        (root / "bin").mkdir()
        (root / "bin/nvcc").write_text("#!/bin/sh\n")
    compiler = resolve(torch="1.13", compiler=None, nvcc=root / given).stack.compiler
    assert (compiler.nvcc, compiler.root, compiler.wheels) == ("11.8", str(root), ())


def test_a_sites_toolkit_of_another_cuda_or_without_its_parts_is_refused(tmp_path):
    answer = resolve(torch="2.1", nvcc=(root := site_toolkit(tmp_path / "cuda", "13.0")))
    assert "CUDA 13.0, but PyTorch 2.1.2 needs the nvcc of CUDA 12.1" in said(answer.reasons, "wrong-nvcc")
    assert answer.alternatives[0].command == "envsmith create --torch 2.1 --compiler --gpu 8.6"
    (root / "include/cuda_runtime.h").unlink()
    assert "lacks cuda_runtime.h" in raised("bad-toolkit", resolve, torch="2.1", nvcc=root)
    assert "no toolkit" in raised("bad-toolkit", resolve, torch="2.1", nvcc=tmp_path / "none")


@pytest.mark.parametrize(("word", "wanted"), [("true", True), ("Yes", True), ("false", False), ("", False)])
def test_the_recipe_key(word, wanted):
    request = parse_recipe(f"tensorflow: 2.17\ncompiler: {word}", Path("a.yml"), shown="a.yml").request
    written = render_recipe(request, {}, Path())
    assert ("compiler: true" in written, "version: 2" in written) == (wanted, wanted)


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"ops/bias.cu": ""}, "the project has CUDA source"),
        ({"requirements.txt": "torch==2.1.2\nflash_attn==2.5.0"}, "flash-attn compiles"),
        (
            {"requirements.txt": "torch==2.1.2\ngit+https://example.org/a/pytorch3d.git@v1"},
            "pytorch3d compiles",
        ),
        (
            {"requirements.txt": "torch==2.1.2\n./third_party/op", "third_party/op/setup.py": EXTENDS},
            "op compiles",
        ),
    ],
)
def test_a_project_that_needs_it_gets_it(envsmith, files, why):
    write({f"app/{name}": text for name, text in ({"requirements.txt": "torch==2.1.2"} | files).items()})
    answer = envsmith("resolve", "--from", "app", "--gpu", "8.6", "--json", code=0).json
    assert why in said(answer["warnings"], "compiler-added") and answer["stack"]["compiler"]["nvcc"] == "12.1"


def test_a_project_goes_without_it_when_told_or_when_there_is_none(envsmith):
    write({"app/requirements.txt": "torch==1.13.1", "app/op.cu": ""})
    asked = ("resolve", "--from", "app", "--gpu", "8.6", "--json")
    answer = envsmith(*asked, code=0).json
    (note,) = (each for each in answer["warnings"] if each["code"] == "compiler-left-out")
    assert "compiler" not in answer["stack"] and "--channel nvidia" in note["evidence"][0]
    way_out = envsmith("resolve", *shlex.split(note["evidence"][0])[2:], "--json", code=0).json
    assert way_out["stack"]["compiler"]["nvcc"] == "11.7"
    assert "compiler" not in envsmith(*asked, "--torch", "2.1", "--no-compiler", code=0).json["stack"]
    envsmith(*asked, "--compiler", code=3)


def test_a_version_is_no_value_for_it():
    text = "torch: 2.1\ncompiler: 12.1"
    assert "a.yml:2" in raised("bad-recipe", parse_recipe, text, Path("a.yml"), shown="a.yml")
    assert "Request.compiler" in raised("bad-input", resolve, compiler="12.1")
