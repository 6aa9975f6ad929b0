"""The lock files, built by the tools that they are for."""

import sys
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock
from tests.conftest import ROOT, WITH_GPU, tool
from tests.real.support import LIST_GPUS, V100, probe, probe_results, run, trains

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("shared_cache")]


@pytest.mark.parametrize("release", ["1.14", "2.10", "2.12", "2.14", "2.22"])
def test_micromamba_alone_builds_environment_yml(envsmith, conda_forge_only, release):
    envsmith("lock", "--tf", release, "--gpu", "V100", "-o", "lock", code=0)
    run(
        tool("micromamba"),
        "create",
        "--yes",
        "--prefix",
        Path("env").resolve(),
        "--file",
        "lock/environment.yml",
    )
    activated = (tool("micromamba"), "run", "--prefix", Path("env").resolve())
    assert trains(*activated, "python")
    assert run(*activated, WITH_GPU, V100, "python", "-c", LIST_GPUS).stdout.split()[-1] == "1"
    names = read_lock(Path("lock")).stack.libraries
    found = probe_results(run(*activated, WITH_GPU, V100, "python", probe(), "libraries", "--", *names))
    assert (found["libraries"]["failed"], found["libraries"]["parts"]["aborted"]) == ({}, {})


@pytest.mark.parametrize("installer", ["conda", "conda-lock", "micromamba"])
def test_the_other_installers(envsmith, conda_forge_only, installer):
    envsmith("lock", "--tf", "1.14", "--gpu", "none", "-o", "lock", code=0)
    prefix = Path("env").resolve()
    if installer == "conda":
        run(tool("conda"), "env", "create", "--prefix", prefix, "--file", "lock/environment.yml")
    elif installer == "conda-lock":
        run(
            sys.executable,
            "-m",
            "conda_lock",
            "install",
            "--conda",
            tool("micromamba"),
            "--prefix",
            prefix,
            "lock/conda-lock.yml",
        )
    else:
        run(tool("micromamba"), "create", "--yes", "--prefix", prefix, "--file", "lock/conda-lock.yml")
    assert trains(prefix / "bin/python")


def test_envsmith_installs_from_git_and_by_a_wheelhouse_with_no_network():
    run(sys.executable, "-m", "venv", "online")
    run("online/bin/pip", "wheel", "--wheel-dir", "wheelhouse", f"git+{ROOT.as_uri()}")
    offline = ("unshare", "--net", "--map-root-user")
    run(*offline, sys.executable, "-m", "venv", "tools")
    run(*offline, "tools/bin/pip", "install", "--no-index", "--find-links", "wheelhouse", "envsmith")
    assert (
        "trains" in run("tools/bin/envsmith", "create", "--tf", "1.14", "--gpu", "none", "-p", "env").stdout
    )
