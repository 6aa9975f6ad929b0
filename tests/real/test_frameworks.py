"""PyTorch and JAX, built for real from the package index and conda-forge."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from envsmith.binaries.linkage import executable_stack_flag
from tests.conftest import ROOT, WITH_GPU, tool
from tests.real.support import V100, probe, run

pytestmark = pytest.mark.usefixtures("shared_cache")
A100 = "NVIDIA A100:8.0"
LISTING = {"STANDIN_RUNTIME": "1"}
"""With it PyTorch lists the stand-in's GPU, and still computes nothing there."""
COMPARED = ("matmul", "convolution", "fft", "rnn")


def codes(ran):
    return {finding["code"] for finding in ran.json["findings"]}


def on_the_standin(gpus, *command):
    command = [WITH_GPU, gpus, *command]
    return subprocess.run(command, env=os.environ | LISTING, capture_output=True, text=True)


def assert_the_gpu_probe_agrees_and_notices(framework):
    script = Path(__file__).with_name(f"{framework}_probe_on_the_cpu.py")
    said = run("env", f"PYTHONPATH={probe(framework).parent}", "env/bin/python", "-B", script).stdout
    assert all(f"{step} {verb}" in said for step in COMPARED for verb in ("agrees", "notices")), said
    assert "skipped" not in said


def job_script(envsmith, gres):
    sinfo = Path("slurm/sinfo").absolute()
    sinfo.parent.mkdir()
    sinfo.write_text(f"#!/bin/sh\necho 'gpu*|localhost|localhost|idle|gpu:{gres}:1|'\n")
    sinfo.chmod(0o755)
    path = {"PATH": f"{sinfo.parent}{os.pathsep}{os.environ['PATH']}"}
    envsmith("export", "sbatch", "./env", "-o", "job.sh", "--", "echo", "started", env=path, code=0)
    return "bash", "job.sh"


def images_check(envsmith):
    """The script that an image runs last, pointed at this environment and its own folder."""
    envsmith("export", "docker", "./env", "-o", "image", code=0)
    script = Path("image/checks/check.sh").read_text()
    for folder in ("env", "image/checks"):
        script = script.replace(f"/opt/{Path(folder).name}", shlex.quote(str(Path(folder).resolve())))
    return "env", "-i", f"PATH={os.defpath}", "sh", "-c", script


@pytest.mark.real
def test_torch_1_12(envsmith):
    """One of the smallest builds. Unaided it gets a NumPy that it cannot use, and an executable stack."""
    ran = envsmith(
        "create", "--torch", "1.12", "--gpu", "V100", "--pip", "torchvision", "-p", "env", "--json", code=0
    )
    assert codes(ran) - {"libraries-load"} == {"trains", "companions-work", "check-remaining"}
    (library,) = Path("env").glob("lib/python3.10/site-packages/torch/lib/libtorch_cpu.so")
    assert executable_stack_flag(library) is None
    # What the matrix says of this build is what the build says of itself.
    asked = "import torch; print(torch.__version__, torch._C._cuda_getArchFlags())"
    said = run("env", "-i", "env/bin/python", "-c", asked).stdout.split()
    assert said == ["1.12.1+cu102", "sm_37", "sm_50", "sm_60", "sm_70"]
    assert_the_gpu_probe_agrees_and_notices("torch")
    assert '"losses"' in run(*images_check(envsmith)).stdout

    # This release has CUDA's runtime linked in, so it never lists the stand-in's GPU.
    job = job_script(envsmith, "v100")
    for gpu, words in ((V100, "PyTorch does not list the GPU"), (A100, "no code for GPU 0")):
        refused = on_the_standin(gpu, *job)
        assert not refused.stdout and words in refused.stderr


@pytest.mark.heavy
def test_a_gpu_that_torch_lists_starts_a_job_but_does_not_pass_verify(envsmith):
    envsmith("create", "--torch", "2.1", "--gpu", "V100", "-p", "env", "--no-verify", code=0)
    assert on_the_standin(V100, *job_script(envsmith, "v100")).stdout == "started\n"
    ran = envsmith("verify", "./env", "--json", gpus=V100, env=LISTING, code=1)
    assert "gpu-compute-failed" in codes(ran)


@pytest.mark.heavy
def test_a_pack_of_torch_builds_with_no_network_and_make_test_gpu_runs_against_it(envsmith, tmp_path_factory):
    envsmith("pack", "--torch", "1.12", "--gpu", "V100", "--pip", "torchvision", "-o", "one.pack", code=0)
    offline = ("unshare", "--net", "--map-root-user", "env", "-i", f"HOME={tmp_path_factory.mktemp('empty')}")
    assert (
        "trains, saves" in run(*offline, tool("envsmith"), "create", "--pack", "one.pack", "-p", "env").stdout
    )

    done = on_the_standin(A100, sys.executable, ROOT / "tests/on_gpu.py", "env/bin/python")
    outcomes = [line for line in done.stdout.splitlines() if line.startswith(("ok", "FAIL"))]
    assert done.returncode == 1 and "gpu-too-new" in done.stdout, done.stdout + done.stderr
    assert [line.split()[0] for line in outcomes] == ["ok", "FAIL", "FAIL"], outcomes


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["torch1-ampere", "torch-pascal-volta", "jax-flax"])
def test_a_ready_recipe_builds(envsmith, name):
    first = next(iter(envsmith("recipe", "show", name, "--json", code=0).json["targets"]))
    ran = envsmith("create", "--recipe", name, "--target", first, "-p", "env", "--json", code=0)
    assert codes(ran) == {"trains", "companions-work", "libraries-load", "check-remaining"}
    (build,) = ran.json["stack"]["frameworks"]
    assert_the_gpu_probe_agrees_and_notices(build["name"])
    assert '"losses"' in run(*images_check(envsmith)).stdout


@pytest.mark.heavy
@pytest.mark.parametrize("other", ["torch", "jax"])
def test_beside_tensorflow(envsmith, other):
    asked = ("--tf", "2.15", f"--{other}", "latest", "--gpu", "A100")
    assert "libraries-load" in codes(envsmith("create", *asked, "-p", "env", "--json", code=0))
    for order in (f"tensorflow, {other}", f"{other}, tensorflow"):
        run("env", "-i", "env/bin/python", "-c", f"import {order}")
