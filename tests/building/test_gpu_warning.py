"""`run` and `shell` on a machine whose GPU the environment cannot use. Its lock is from release 0.1.0."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT, WITH_GPU

STORED = ROOT / "tests/compatibility/stored"
V100, GTX_680 = "Tesla V100:7.0", "GTX 680:3.0"
RUN = ("run", "./env", "--", "sh", "-c", "echo ran; exit 7")
WARNING = "warning: This environment cannot use this machine's"


def with_lock(folder):
    shutil.copy(folder / "conda-lock.yml", "env/.envsmith")


@pytest.fixture(autouse=True)
def environment():
    shutil.copytree(STORED / "0.1.0/environment", "env/.envsmith")
    with_lock(STORED / "0.1.0-gpu/locks/cuda-wheels/lab")
    Path("env/bin").mkdir()
    Path("env/bin/activate").touch()


def warning(envsmith, gpus, **variables):
    ran = envsmith(*RUN, gpus=gpus, env=variables, code=7)
    assert ran.stdout == "ran\n"
    return ran.stderr


def test_it_warns_as_resolve_would_and_the_command_still_runs(envsmith):
    said = warning(envsmith, GTX_680)
    assert said.startswith(f"{WARNING} GTX 680.") and f"resolve --lock {Path('env').absolute()}\n" in said
    assert warning(envsmith, GTX_680) == said
    assert said in envsmith("shell", "./env", "--shell", "sh", gpus=GTX_680, code=0).stderr
    assert warning(envsmith, GTX_680, ENVSMITH_NO_GPU_CHECK=1) == ""


def test_a_kept_answer_is_not_used_for_another_gpu_driver_or_lock(envsmith):
    assert warning(envsmith, V100) == ""
    assert WARNING in warning(envsmith, GTX_680)
    assert "the target has 418.40" in warning(envsmith, V100, STANDIN_DRIVER="418.40")
    with_lock(STORED / "0.1.0/environment")  # It is for the CPU.
    assert warning(envsmith, GTX_680) == ""


def test_only_the_gpus_that_the_command_will_see_count(envsmith):
    both = f"{V100},{GTX_680}"
    assert "It can use the Tesla V100" in warning(envsmith, both)
    assert warning(envsmith, both, CUDA_VISIBLE_DEVICES=0) == ""
    assert warning(envsmith, both, SLURM_JOB_GPUS=0) == ""


def test_it_needs_nothing_to_be_writable_and_survives_damage(envsmith):
    Path("file").touch()
    assert WARNING in warning(envsmith, GTX_680, ENVSMITH_CACHE_DIR="file/cache")
    Path("env/.envsmith/conda-lock.yml").write_text("[")
    assert warning(envsmith, GTX_680) == ""


def test_a_driver_that_hangs_holds_up_neither_the_command_nor_its_pipes(monkeypatch):
    monkeypatch.setenv("STANDIN_INIT", "hang")
    monkeypatch.setenv("ENVSMITH_DETECT_TIMEOUT", "600")
    command = [WITH_GPU, GTX_680, sys.executable, "-m", "envsmith", *RUN]
    ran = subprocess.run(command, input="", capture_output=True, text=True, timeout=120)
    assert (ran.returncode, ran.stdout, ran.stderr) == (7, "ran\n", "")


def test_a_slow_check_speaks_while_the_command_runs():
    script = (
        "import os, sys; from envsmith.system.aside import run_aside\n"
        "def check(safe): open('pipe').read(); print('late', file=sys.stderr, flush=True)\n"
        "run_aside(check, 0.01, to_the_end=True)\n"
        "os.execlp('sh', 'sh', '-c', 'sleep 0.5; echo > pipe; read line')"
    )
    subprocess.run(["mkfifo", "pipe"], check=True)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as command:
        assert command.stderr.readline() == b"late\n"
