"""The compat flavor, built for real wherever a stack can go. tests/compat compares it with 1.15."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import WITH_GPU, tool
from tests.real.support import LIST_GPUS, TF1_PROGRAM, listed_gpus, probe, run

pytestmark = pytest.mark.usefixtures("shared_cache")
A6000 = "NVIDIA RTX A6000:8.6"
COMPAT = ("--tf", "1.14", "--flavor", "compat", "--pip", "keras")
TRAINED = "1.14.0 2.2.4 True True\n"


def codes(ran):
    return {finding["code"] for finding in ran.json["findings"]}


@pytest.mark.real
def test_the_first_way_out_for_an_a6000_runs_the_program(envsmith):
    refused = envsmith("create", "--tf", "1.14", "--pip", "keras", "--json", gpus=A6000, code=3)
    way_out = shlex.split(refused.json["alternatives"][0]["command"])[1:]
    made = envsmith(*way_out, "--gpu", "A6000", "-p", "my env", "--json", code=0)
    assert codes(made) == {"trains", "bridge-works", "libraries-load", "check-remaining"}
    prefix = Path("my env").resolve()
    python = prefix / "bin/python"
    assert run(python, "-c", TF1_PROGRAM).stdout == TRAINED
    assert listed_gpus(prefix, A6000) == 1
    on_the_cpu = "import tensorflow, probe_bridge; print(probe_bridge.compare(tensorflow, '/cpu:0'))"
    assert run("env", f"PYTHONPATH={probe().parent}", python, "-c", on_the_cpu).stdout == "{}\n"

    pip = (python, "-m", "pip", "install", "--no-index")
    assert "Installing" not in run(*pip, "tensorflow==1.14.0", "tensorflow-gpu<2").stdout
    assert subprocess.run([*pip, "tensorflow>=2"], capture_output=True).returncode
    assert codes(envsmith("verify", prefix, "--json", code=0)) == codes(made) | {"libraries-found"}
    next(prefix.glob("lib/python3.7/site-packages/*tf1*.pth")).unlink()
    assert "bridge-broken" in codes(envsmith("verify", prefix, "--json", code=1))


@pytest.mark.heavy
def test_micromamba_alone_builds_its_environment_yml(envsmith, conda_forge_only):
    envsmith("lock", *COMPAT, "--gpu", "RTX 4090", "-o", "lock", code=0)
    prefix = Path("env").resolve()
    run(tool("micromamba"), "create", "--yes", "--prefix", prefix, "--file", "lock/environment.yml")
    activated = (tool("micromamba"), "run", "--prefix", prefix)
    assert run(*activated, "python", "-c", TF1_PROGRAM).stdout == TRAINED
    assert run(*activated, WITH_GPU, A6000, "python", "-c", LIST_GPUS).stdout.split()[-1] == "1"
    assert "bridge-works" in codes(envsmith("verify", prefix, "--gpu", "none", "--json", code=0))


@pytest.mark.heavy
def test_a_pack_of_it_builds_with_no_network_and_no_cache(envsmith, tmp_path):
    envsmith("pack", *COMPAT, "--gpu", "none", "-o", "tf1.pack", code=0)
    offline = ("unshare", "--net", "--map-root-user", "env", f"ENVSMITH_CACHE_DIR={tmp_path}/empty")
    run(*offline, sys.executable, "-m", "envsmith", "create", "--pack", "tf1.pack", "-p", "env")
    assert run("env/bin/python", "-c", TF1_PROGRAM).stdout == TRAINED


@pytest.mark.heavy
def test_the_ready_recipe_works_in_r_and_in_jupyter(envsmith, home):
    from jupyter_client.manager import start_new_kernel

    made = envsmith(
        "create", "--recipe", "tf1-ampere", "--target", "ampere", "--kernel", "--no-verify", code=0
    )
    chosen = next(line for line in made.stdout.splitlines() if "RETICULATE_PYTHON" in line).split(" in R")[1]
    in_r = """tf <- reticulate::import("tensorflow")
        cat(tf$Session()$run(tf$contrib$layers$flatten(tf$constant(matrix(7)))))"""
    bare = ("env", "-i", f"PATH={os.defpath}", f"HOME={home}")
    assert run(*bare, tool("Rscript"), "-e", f"{chosen}; {in_r}").stdout == "7"
    manager, client = start_new_kernel(kernel_name="tf1-ampere", startup_timeout=120)
    try:
        code = "import tensorflow as tf; assert tf.Session().run(tf.contrib.layers.flatten([[1]]))"
        assert client.execute_interactive(code, timeout=300)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
