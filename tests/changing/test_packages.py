"""add, drop and upgrade, through the real solvers and installers."""

import json
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock
from tests.changing.support import SITE, change, create, installed, pip_install, stock
from tests.fatbins import wheel
from tests.faults.support import contents, start, tree
from tests.mirror import CPU, PYTHON, RELEASE
from tests.projects_on_disk import repository


@pytest.fixture(autouse=True)
def stocked(mirror):
    stock(mirror.packages)


def test_adding_and_dropping_moves_only_those_files(envsmith):
    create()
    (SITE / "mine.py").write_text("mine")
    before, at_first = tree(SITE), contents()
    assert change("add", "plots", "--dry-run")["changes"] == ["+ fonts 1.0", "+ plots 1.0"]
    assert contents() == at_first

    assert change("add", "plots")["changes"] == ["+ fonts 1.0", "+ plots 1.0"]
    assert tree(SITE).items() > before.items()
    envsmith("run", "./env", "python", "-c", "import plots, fonts", code=0)
    envsmith("lock", *CPU, "--pip", "plots", "-o", "lock", "--check", code=0)
    shown = envsmith("show", "./env", "--json", code=0).json
    why = {each["name"]: each["why"] for each in shown["packages"]}
    assert (why["tensorflow"], why["plots"], why["fonts"]) == (
        "part of the stack",
        "asked for",
        "needed by plots",
    )
    assert (shown["request"]["pip"], shown["stack"]["tensorflow"]) == (["plots"], RELEASE)
    assert shown["command"] == f"envsmith create --tf {RELEASE} --python {PYTHON} --gpu none -p env"
    assert (shown["later_commands"], shown["verification"]) == (["envsmith add ./env plots"], None)
    assert shown["this_machine"]["fits"] and shown["drift"] == {"added": [], "changed": []}

    error = change("drop", "fonts", code=2)["error"]
    assert error["code"] == "not-asked-for" and "plots needs it" in error["message"]
    assert change("drop", "plot", code=2)["error"]["code"] == "unknown-package"
    assert change("drop", "plots")["changes"] == ["- fonts 1.0", "- plots 1.0"]
    assert tree(SITE) == before and not (SITE / "plots").exists()
    assert envsmith("remove", "./env", "--json", code=0).json["kept"] == [
        str(SITE.relative_to("env") / "mine.py")
    ]


def test_a_package_that_would_break_the_stack_is_refused_with_the_version_that_would_not(envsmith):
    create()
    before = contents(), contents("lock")
    error = change("add", "bar>=3", code=4)["error"]
    assert error["hint"] == "the nearest that works is bar 2.0: envsmith add ./env bar==2.0"
    for words in (["tensorflow==2.10"], ["--conda", "python=3.9"]):
        assert change("add", *words, code=2)["error"]["code"] == "stack-would-move"
    error = envsmith("create", "-p", "env", "--gpu", "none", "--pip", "bar", "--json", code=2).json["error"]
    assert error["code"] == "environment-exists" and "`envsmith add env bar`" in error["hint"]
    assert (contents(), contents("lock")) == before


def test_upgrading_takes_the_latest_that_works_and_leaves_the_rest(mirror):
    create("--pip", "bar", "--pip", "plots", "--pip", "h5py==3.0.0")
    mirror.packages.wheel("plots", "1.1")
    mirror.packages.wheel("h5py", "3.1.0")
    upgraded = change("upgrade", "bar", "h5py")
    assert upgraded["changes"] == ["~ absl-py 2.0.0 -> 3.0.0", "~ bar 1.1 -> 2.0"]
    assert upgraded["remarks"][0].startswith("h5py stays at 3.0.0, because it is pinned as h5py==3.0.0")
    assert change("upgrade")["changes"] == ["- fonts 1.0", "~ plots 1.0 -> 1.1"]
    assert installed().items() >= {"bar": "2.0", "plots": "1.1", "numpy": "2.1.0"}.items()


def test_an_earlier_version_is_taken_where_the_latest_would_move_a_pin(mirror):
    create()
    mirror.packages.wheel("absl-py", "2.5.0")
    mirror.packages.wheel("needy", "1.0")
    mirror.packages.wheel("needy", "2.0", requires=["absl-py>=2.5"])
    assert change("add", "needy")["changes"] == ["+ needy 1.0"]


def test_what_pip_installed_is_kept_until_it_is_adopted_and_then_survives_a_rebuild(mirror):
    create()
    pip_install(mirror, "plots")
    assert "add ./env --installed" in change("add", "bar")["remarks"][0]
    assert change("add", "--conda", "tool", code=2)["error"]["code"] == "would-lose-packages"
    assert change("add", "--installed")["changes"] == ["+ fonts 2.0", "+ plots 1.0"]
    assert read_lock(Path("lock")).inputs["pip"] == ["bar", "plots>=1.0"]
    assert change("add", "--conda", "tool")["changes"] == ["+ tool (conda) 1.0"]
    assert installed().items() >= {"plots": "1.0", "fonts": "2.0", "bar": "1.1"}.items()
    assert Path("env/share/tool.txt").exists()


def test_a_failed_check_undoes_the_change(envsmith):
    create("--pip", "bar==1.0")
    before = contents(), contents("lock")
    # The mirror's tensorflow cannot train.
    error = envsmith("add", "./env", "bar==1.1", "plots", "--json", code=4).json["error"]
    assert error["code"] == "training-failed" and "bar 1.0" in error["hint"]
    assert (contents(), contents("lock")) == before and not (SITE / "plots").exists()


def test_the_checks_are_repeated_only_for_a_module_that_they_look_for(envsmith, mirror):
    mirror.packages.wheel(
        "tensorflow", RELEASE, {"tensorflow.py": "try: import fonts\nexcept ImportError: 0"}
    )
    mirror.packages.wheel("hook", "1.0", {"hook.pth": "import os"})
    create()
    envsmith("create", "--lock", "lock", "-p", "env", code=1)
    Path("env/.envsmith/verified").touch()
    assert envsmith("add", "./env", "bar", "--json", code=0).json["findings"] == []
    for package in ("fonts", "hook"):
        assert "Checking that it trains" in envsmith("add", "./env", package, code=4).stderr


@pytest.mark.slow
def test_files_of_the_users_survive_in_a_package_that_is_replaced_and_where_a_new_one_writes():
    create("--pip", "bar==1.0")
    edited = SITE / "bar/__init__.py"
    edited.unlink()
    edited.write_text("my patch")
    assert [each["code"] for each in change("add", "bar==1.1")["findings"]] == ["file-set-aside"]
    (SITE / "fonts").mkdir()
    (SITE / "fonts/__init__.py").write_text("my fonts")
    change("add", "fonts")
    assert [(SITE / name / "__init__.py.kept").read_text() for name in ("bar", "fonts")] == [
        "my patch",
        "my fonts",
    ]


@pytest.mark.slow
def test_a_file_that_two_packages_bring_outlives_one_of_them(mirror):
    for name in ("left", "right"):
        mirror.packages.wheel(name, "1.0", {"space/__init__.py": "", f"space/{name}.py": ""})
    create("--pip", "left", "--pip", "right")
    change("drop", "left")
    assert sorted(path.name for path in (SITE / "space").glob("*.py")) == ["__init__.py", "right.py"]


@pytest.mark.slow
def test_two_changes_at_once_both_land():
    create()
    children = [start("add", "./env", name, "--no-verify") for name in ("bar", "plots")]
    assert [(child.communicate(timeout=120), child.returncode)[1] for child in children] == [0, 0]
    assert read_lock(Path("lock")).inputs["pip"] == ["bar", "plots"] and installed().keys() >= {
        "bar",
        "plots",
    }


@pytest.mark.slow
def test_a_local_wheel_is_found_again_from_another_folder(envsmith, mirror, tmp_path):
    own = wheel(Path("wheels").absolute(), "own", "1.0")
    create("--pip", f"./wheels/{own.name}")
    Path("env/.envsmith/origin.json").unlink()
    (tmp_path / "far/away").mkdir(parents=True)
    envsmith("add", tmp_path / "env", "bar", "--no-verify", cwd="far/away", code=0)
    assert read_lock(Path("env/.envsmith")).inputs["pip"][0].startswith(f"./wheels/{own.name} #")
    assert change("drop", "own")["changes"] == ["- own 1.0"]


@pytest.mark.slow
def test_a_projects_pins_stay_as_they_were_settled(envsmith, mirror):
    Path("requirements.txt").write_text(f"tensorflow=={RELEASE}\nnumpy==1.16.0\nbar==1.0\n")
    envsmith(
        "create", "--from", "requirements.txt", *CPU[2:], "-p", "env", "-o", "lock", "--no-verify", code=0
    )
    assert installed()["numpy"] == "1.26.0"
    assert change("add", "plots")["changes"] == ["+ fonts 1.0", "+ plots 1.0"]
    envsmith(
        "lock", "--from", "requirements.txt", *CPU[2:], "--pip", "plots", "-o", "lock", "--check", code=0
    )
    mirror.packages.wheel("needy", "1.0", requires=["bar>=1.1"])
    assert change("add", "needy", code=4)["error"]["hint"] == (
        "your pin bar==1.0 is in the way, and bar 1.1 would work: envsmith add ./env needy bar==1.1"
    )


@pytest.mark.slow
def test_the_stack_moves_only_when_it_is_named(mirror):
    mirror.packages.wheel("tensorflow", "2.21.0", requires=["numpy", "absl-py"])
    mirror.packages.wheel("fonts", "1.5", day="2026-02-01")
    create("--tf", "2.21", "--pip", "fonts")
    assert change("upgrade", "tensorflow")["changes"] == []
    moved = change("upgrade", "--tf", "2.22")
    assert moved["changes"] == [f"~ tensorflow 2.21.0 -> {RELEASE}"] and installed()["tensorflow"] == RELEASE
    assert read_lock(Path("lock")).inputs["tensorflow"] == "2.22"


RECIPE = f"""\
# The lab's.
tensorflow: {RELEASE}  # The paper's.
python: "{PYTHON}"
pip:
  - bar==1.0  # Why.
targets: {{cpu: {{gpu: none}}}}
"""


def test_a_local_recipe_follows_with_its_comments(envsmith):
    recipe = Path("recipes/lab.yml")
    recipe.parent.mkdir()
    recipe.write_text(RECIPE)
    envsmith("create", "--recipe", "lab", "-p", "env", "--no-verify", code=0)
    assert change("add", "bar==1.1", "plots")["recipe"] == str(recipe.absolute())
    assert recipe.read_text() == RECIPE.replace("1.0  # Why.\n", "1.1  # Why.\n  - plots\n")
    envsmith("lock", "--all", "--check", code=0)

    recipe.write_text(edited := RECIPE.replace("bar==1.0", "h5py"))
    before = contents("locks")
    assert "make it in recipes/lab.yml, which was left as it is" in change("drop", "plots")["remarks"][0]
    assert (recipe.read_text(), contents("locks")) == (edited, before)


@pytest.mark.slow
def test_a_teams_recipe_is_never_changed(envsmith, tmp_path):
    Path("team/recipes").mkdir(parents=True)
    Path("team/recipes/seg.yml").write_text(RECIPE)
    envsmith("lock", "--all", cwd="team", code=0)
    repository(tmp_path / "team")
    envsmith("recipe", "add", "lab", tmp_path / "team", code=0)
    envsmith("create", "--recipe", "lab/seg", "-p", "env", "--no-verify", code=0)
    changed = change("add", "plots")
    assert "make it in the recipe lab/seg, in the git repository behind lab" in changed["remarks"][0]
    assert changed["lock"]["folder"] == str(Path("env/.envsmith").absolute())
    assert json.loads(Path("env/.envsmith/record.json").read_text())["recipe"] == "lab/seg"
