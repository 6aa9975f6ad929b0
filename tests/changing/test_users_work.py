"""What users did to an environment, or do to its recipe meanwhile, is never lost in a change."""

import os
import shutil
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock
from tests.changing.support import SITE, change, create, installed, pip_install, stock
from tests.changing.test_packages import RECIPE
from tests.fatbins import wheel
from tests.mirror import RELEASE


@pytest.fixture(autouse=True)
def stocked(mirror):
    stock(mirror.packages)


@pytest.fixture
def recipe():
    Path("recipes").mkdir()
    Path("recipes/lab.yml").write_text(RECIPE)
    return Path("recipes/lab.yml")


@pytest.mark.slow
@pytest.mark.parametrize("words", [("drop", "bar"), ("add", "bar==1.1")])
def test_a_checkout_that_is_linked_in_place_of_a_package_stays(words):
    create("--pip", "bar==1.0")
    shutil.copytree(SITE / "bar", "checkout")
    shutil.rmtree(SITE / "bar")
    (SITE / "bar").symlink_to(Path("checkout").absolute())
    change(*words)
    assert Path("checkout/__init__.py").read_text() == "__version__ = '1.0'\n"


@pytest.mark.slow
def test_a_patch_that_is_older_than_the_build_stays():
    create("--pip", "bar==1.0")
    Path("patch").write_text("my patch")
    os.utime("patch", (1, 1))
    Path("patch").replace(SITE / "bar/__init__.py")
    change("add", "bar==1.1")
    assert (SITE / "bar/__init__.py.kept").read_text() == "my patch"


def test_a_recipe_that_is_saved_during_the_download_stays(envsmith, mirror, recipe):
    envsmith("create", "--recipe", "lab", "-p", "env", "--no-verify", code=0)
    mirror.fault = lambda _, path: "tool-1.0" in path and not recipe.write_text(f"{RECIPE}# Saved meanwhile.")
    assert change("add", "--conda", "tool", code=2)["error"]["code"] == "file-changed"
    assert recipe.read_text().endswith("# Saved meanwhile.") and not Path("env/share/tool.txt").exists()


@pytest.mark.slow
def test_a_pin_does_not_follow_pip_unless_it_is_adopted(mirror):
    create()
    pip_install(mirror, "numpy==1.26.0")
    assert change("add", "h5py")["changes"] == ["+ h5py 3.0.0"]
    assert "That would undo" in change("add", "--conda", "tool", "--dry-run")["remarks"][0]
    assert change("add", "--installed")["changes"] == ["~ numpy 2.1.0 -> 1.26.0"]
    assert read_lock(Path("lock")).inputs["pip"] == ["h5py", "numpy==1.26.0"]


@pytest.mark.slow
def test_a_fork_of_the_locked_version_is_seen_and_can_be_adopted(envsmith, mirror):
    create("--pip", "bar==1.0")
    fork = wheel(Path("fork").absolute(), "bar", "1.0", {"bar/__init__.py": "# Forked."})
    pip_install(mirror, "--reinstall", str(fork))
    drift = envsmith("show", "./env", "--json", code=0).json["drift"]
    assert drift["added"] == ["bar 1.0, from another source"]
    assert change("add", "--conda", "tool", code=2)["error"]["code"] == "would-lose-packages"
    change("add", "--installed", "--conda", "tool")
    assert (SITE / "bar/__init__.py").read_text() == "# Forked."


@pytest.mark.slow
def test_a_project_takes_the_place_of_the_pin_of_its_name():
    create("--pip", "bar==1.1")
    Path("fork").mkdir()
    wheel(Path("fork").absolute(), "bar", "1.0")
    build = "build_wheel = lambda to, *_, **__: os.path.basename(shutil.copy(*glob.glob('*.whl'), to))"
    Path("fork/backend.py").write_text(f"import glob, os, shutil\n{build}")
    system = 'requires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    Path("fork/pyproject.toml").write_text(f"[build-system]\n{system}")
    change("add", "./fork")
    assert read_lock(Path("lock")).inputs["pip"] == ["./fork"] and installed()["bar"] == "1.0"
    shutil.rmtree("fork")
    assert change("add", "plots", code=2)["error"]["hint"] == "put it back, or run `envsmith drop ./env bar`"
    change("drop", "bar")


@pytest.mark.slow
def test_a_framework_that_pip_has_moved_is_neither_adopted_nor_said_to_fit(envsmith, mirror):
    mirror.packages.wheel("tensorflow", "2.21.0")
    create()
    pip_install(mirror, "tensorflow==2.21.0")
    hint = change("add", "--installed", code=2)["error"]["hint"]
    assert f"`envsmith run ./env -- pip install tensorflow=={RELEASE}`" in hint
    assert not envsmith("show", "./env", "--json", code=0).json["this_machine"]["fits"]
    envsmith("resolve", "--lock", "env", "--gpu", "none", code=3)


@pytest.mark.slow
def test_a_kernel_stays_out_of_the_recipe(envsmith, mirror, recipe):
    mirror.packages.wheel("ipykernel", "6.0")
    envsmith("create", "--recipe", "lab", "-p", "env", "--kernel", "--no-verify", code=0)
    assert "envsmith lock --recipe" in change("add", "plots")["remarks"][0]
    assert recipe.read_text() == RECIPE.replace("# Why.\n", "# Why.\n  - plots\n")
    change("drop", "ipykernel")
    assert not list(Path.home().rglob("kernel.json"))
    assert change("add", "--kernel")["environment"]["kernel"] == "env"
