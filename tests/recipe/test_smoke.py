"""`recipe test`, alone and as the generated CI runs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import envsmith as api
from envsmith.building import known_prefixes
from envsmith.recipe.team_layout import lay_out
from tests.conftest import on_linux
from tests.mirror import PYTHON, RELEASE, add_cuda_wheels

pytestmark = on_linux
HEAD = f"version: 2\ntensorflow: {RELEASE}\npython: '{PYTHON}'\n"
SMOKE = "import os, tensorflow; print('seen', os.getenv('CUDA_VISIBLE_DEVICES')); open('ran', 'a').write('x')"
TEST = ("recipe", "test", "--no-verify", "--json")


def write_recipe(name, smoke, targets="cpu: {gpu: none}"):
    Path("recipes").mkdir(exist_ok=True)
    Path(f"recipes/{name}.yml").write_text(f"{HEAD}smoke: {smoke}\ntargets: {{{targets}}}\n")


def statuses(ran):
    return {each["name"]: each["status"] for each in ran.json["locks"]}


@pytest.fixture
def team(envsmith, mirror):
    lay_out(Path())
    Path("smoke.py").write_text(SMOKE)
    write_recipe("lab", "python smoke.py")
    envsmith("lock", "--all", code=0)


def run_script(script, **variables):
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(shell, env=os.environ | variables, capture_output=True, text=True)


def test_the_generated_steps_pass_and_fail_with_the_smoke_command(team, tmp_path):
    (tmp_path / "envsmith").symlink_to(sys.prefix)
    github = yaml.safe_load(Path(".github/workflows/locks.yml").read_text())["jobs"]["test"]
    assert github["permissions"] == {"contents": "read"}
    variables = {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": "summary", "ENVSMITH_CACHE_DIR": "own"}
    ran = run_script(github["steps"][-1]["run"], OPTIONS="--no-cache --no-verify", **variables)
    assert (ran.returncode, ran.stdout) == (0, "passed: lab/cpu\n  ran python smoke.py\n"), ran.stderr
    assert Path("ran").read_text() == "x" and "<td>passed</td>" in Path("summary").read_text()
    assert [each.name for each in Path("own").rglob("*") if each.is_file()] == [".envsmith-in-use"]
    assert known_prefixes.remembered("built") == []

    # The lock stays fresh, since the commands are no part of it.
    write_recipe("lab", "['python -c \"import absent\"', python smoke.py]")
    (script,) = yaml.safe_load(Path(".gitlab-ci.yml").read_text())["test-locks"]["script"]
    ran = run_script(script, ENVSMITH_TEST_OPTIONS="--no-verify", PATH=f"{sys.prefix}/bin:{os.defpath}")
    assert ran.returncode == 1 and ran.stdout.startswith("failed: lab/cpu\n"), ran.stderr
    assert "No module named 'absent'" in ran.stdout and Path("ran").read_text() == "x"


def test_what_was_not_tested_never_passes(envsmith):
    write_recipe("unlocked", "'true'")
    Path("recipes/broken.yml").write_text("smoke: {a: b}")
    assert statuses(envsmith(*TEST, code=2)) == {"broken.yml": "failed", "unlocked/cpu": "stale"}
    assert 'did you mean "cpu"' in envsmith(*TEST, "unlocked", "--target", "cpus", code=2).stderr
    assert "not a recipe of your own" in envsmith(*TEST, "jax-flax", code=2).stderr


@pytest.mark.slow
def test_a_lock_that_does_not_train_fails(envsmith, team):
    ran = envsmith("recipe", "test", "--json", code=4)
    assert statuses(ran) == {"lab/cpu": "failed"} and not Path("ran").exists()


@pytest.mark.slow
def test_other_platforms_are_skipped_and_other_gpus_are_hidden(envsmith, team, mirror):
    add_cuda_wheels(
        mirror.packages, api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON), "V100").stack
    )
    mirror.packages.conda("python", f"{PYTHON}.0", subdir="win-64")
    mirror.packages.conda("pip", "25.0", subdir="win-64")
    write_recipe("lab", "python smoke.py", "gpu: {gpu: V100}, windows: {gpu: none, platform: win-64}")
    envsmith("lock", "--all", code=0)
    ran = envsmith(*TEST, gpus="GTX 680:3.0", code=0)
    assert statuses(ran) == {"lab/gpu": "passed", "lab/windows": "skipped"} and "seen -1" in ran.stderr
    assert "nothing was tested" in envsmith(*TEST, "--target", "windows", code=1).stderr
