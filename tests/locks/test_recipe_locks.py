import shlex
import subprocess
from pathlib import Path

import pytest

from envsmith.hardware.target import find_target
from envsmith.recipe.recipe import read_recipe
from envsmith.workflows.asking import Asked
from envsmith.workflows.fitting import fitting_aim
from tests.mirror import PYTHON, RELEASE
from tests.projects_on_disk import repository
from tests.resolver.asking import ask

RECIPE = f"""\
version: 1
tensorflow: {RELEASE}
python: "{PYTHON}"
pip: [pandas]
variables: {{GREETING: "it's $HOME"}}
targets:
  cluster: {{gpu: [V100, A100]}}
  laptop: {{gpu: none}}
"""
BUILD = ("--no-verify", "--json")


@pytest.fixture
def lab(mirror, matrix, tmp_path):
    for gpus in ("V100,A100", "RTX 5090"):
        for package in ask(f"--tf {RELEASE} --gpu '{gpus}'", matrix).stack.packages:
            mirror.packages.wheel(package.name, package.version)
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes" / "seg.yml").write_text(RECIPE)
    return tmp_path / "recipes" / "seg.yml"


def statuses(ran):
    return {each["name"]: each["status"] for each in ran.json["locks"]}


def test_each_target_gets_a_lock_which_comments_do_not_make_stale(envsmith, lab):
    assert statuses(envsmith("lock", "--recipe", "seg", "--json", code=0)) == {
        "seg/cluster": "locked",
        "seg/laptop": "locked",
    }
    lab.write_text(
        "# Reordered.\n"
        + RECIPE.replace("version: 1\n", "").replace("V100, A100", "A100, V100")
        + "version: 1\n"
    )
    envsmith("lock", "--all", "--check", cwd="locks/seg", code=0)
    lab.write_text(RECIPE.replace("A100", "T4"))
    assert statuses(envsmith("lock", "--all", "--check", "--json", code=1)) == {
        "seg/cluster": "stale",
        "seg/laptop": "fresh",
    }


def test_targets_with_one_stack_are_solved_once(envsmith, lab):
    lab.write_text(RECIPE.replace("laptop: {gpu: none}", "desk: {gpu: T4}"))
    assert envsmith("lock", "--all", code=0).stderr.count("Solving") == 1
    assert "Tesla T4" in Path("locks/seg/desk/environment.yml").read_text()


def test_all_reports_every_failure_and_writes_a_job_summary(envsmith, lab):
    lab.with_name("broken.yml").write_text("version: 1\ntensorflow: 2.10\n<b>: 1\n")
    lab.with_name("old.yml").write_text("version: 1\ntensorflow: 1.14\ntargets: {new: {gpu: A100}}\n")
    ran = envsmith("lock", "--all", "--json", env={"GITHUB_STEP_SUMMARY": "summary.md"}, code=3)
    assert statuses(ran) == {
        "broken.yml": "failed",
        "old/new": "incompatible",
        "seg/cluster": "locked",
        "seg/laptop": "locked",
    }
    summary = Path("summary.md").read_text()
    assert "Blas GEMM" in summary and "&lt;b&gt;" in summary


def test_a_member_builds_the_committed_lock_of_the_target_that_fits(
    envsmith, lab, mirror, tmp_path, tmp_path_factory
):
    envsmith("lock", "--all", code=0)
    commit = repository(tmp_path)
    mirror.packages.wheel("pandas", "2.5.0")
    member = {"env": {"HOME": tmp_path_factory.mktemp("member")}, "cwd": tmp_path_factory.mktemp("elsewhere")}
    envsmith("recipe", "add", "lab", tmp_path, code=0, **member)
    ran = envsmith("create", "--recipe", "lab/seg", *BUILD, gpus="", code=0, **member)
    assert "committed lock" in ran.stderr and "laptop" in ran.stderr
    assert [ran.json["environment"][key] for key in ("name", "recipe", "commit")] == [
        "seg",
        "lab/seg",
        commit,
    ]
    code = "import os, pandas; print(pandas.__version__, os.environ['GREETING'])"
    assert envsmith("run", "seg", "--", "python", "-c", code, code=0, **member).stdout == "2.0.0 it's $HOME\n"
    assert not list(member["cwd"].iterdir())


def test_a_gpu_that_no_target_serves_hears_why_for_each(envsmith, lab):
    said = envsmith("create", "--recipe", "seg", *BUILD, gpus="Tesla K80:3.7", code=3).json["error"][
        "message"
    ]
    assert "cluster: It needs CUDA 12" in said and "laptop: it is for a machine with no GPU" in said


def test_native_wins_over_the_files_order(envsmith, tmp_path):
    Path("r.yml").write_text(
        "version: 1\ntensorflow: latest\ntargets:\n  old: {gpu: K80}\n  new: {gpu: A100}\n"
        "  newer: {gpu: H100}\n"
    )
    recipe = read_recipe(Path("r.yml"))
    chosen = [
        fitting_aim(Asked(request=recipe.request, recipe=recipe), find_target(gpu=gpu)).name
        for gpu in ("H100", "T4")
    ]
    assert chosen == ["new", "old"]


def test_options_beside_a_recipe_leave_its_locks_alone(envsmith, lab):
    envsmith("lock", "--all", code=0)
    repository(Path())
    envsmith("create", "--recipe", "seg", "--target", "laptop", "--pip", "h5py", *BUILD, code=0)
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
    assert "-o" in envsmith("lock", "--recipe", "seg", "--target", "laptop", "--pip", "h5py", code=2).stderr


def test_an_alternative_keeps_the_recipe(envsmith):
    Path("old.yml").write_text("version: 1\ntensorflow: 1.14\npython: 3.7\ntargets: {new: {gpu: A100}}\n")
    for alternative in envsmith("resolve", "--recipe", "old.yml", "--json", code=3).json["alternatives"]:
        if alternative["kind"] != "source-build":
            assert "--recipe old.yml" in alternative["command"]
            envsmith("resolve", *shlex.split(alternative["command"])[2:], code=0)


def test_every_ready_recipe_resolves_for_each_target(envsmith):
    for recipe in envsmith("recipe", "list", "--json", code=0).json["recipes"]:
        envsmith("resolve", "--recipe", recipe["reference"], code=0)
