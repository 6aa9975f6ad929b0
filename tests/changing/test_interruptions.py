"""A change that is cut off at any step leaves the environment, its lock and its recipe as they were."""

import signal
from pathlib import Path

import pytest

from tests.changing.support import installed, stock
from tests.changing.test_packages import RECIPE
from tests.conftest import slow
from tests.faults.support import contents
from tests.faults.test_kills import strike

IN_PLACE = {
    "staging": r"subprocess.Popen .*'install'.*staged",
    "taking the old package out": r"os.rename .*bar/__init__\.py.*replaced",
    "moving the new ones in": r"os.rename .*staged.*plots/__init__",
    "writing its own lock": r"os.rename .*\.envsmith/conda-lock\.yml",
    "writing the recipe's lock": r"os.rename .*locks/lab/cpu/conda-lock\.yml",
    "completing": r"os.remove .*swap\.json'",
}
REBUILDING = {"recording": r"os.rename .*record\.json"}


@pytest.fixture
def before(envsmith, mirror):
    stock(mirror.packages)
    Path("recipes").mkdir()
    Path("recipes/lab.yml").write_text(RECIPE)
    envsmith("create", "--recipe", "lab", "-p", "env", "--no-verify", code=0)
    return state()


def state():
    return [contents(folder) for folder in ("env", "locks", "recipes")]


@pytest.mark.parametrize(
    ("number", "stages"),
    [
        (signal.SIGKILL, ["completing"]),
        pytest.param(signal.SIGKILL, [*IN_PLACE, *REBUILDING], marks=pytest.mark.slow),
        pytest.param(signal.SIGINT, [*IN_PLACE, *REBUILDING], marks=pytest.mark.slow),
    ],
)
def test_it_is_undone(envsmith, before, number, stages):
    add = ("add", "./env", "bar==1.1", "plots", "--no-verify")
    for stage in stages:
        strike(number, (IN_PLACE | REBUILDING)[stage], (*add, *["--conda", "tool"] * (stage in REBUILDING)))
        envsmith("list", code=0)
        assert state() == before, stage
    envsmith(*add, code=0)
    assert installed()["bar"] == "1.1"


@pytest.mark.parametrize(
    "moment", slow(r"os.rename .*env/.*bar/__init__.*staged", r"os.rename .*replaced/.*bar")
)
def test_undoing_may_be_cut_off_too_and_spares_a_recipe_that_was_saved_meanwhile(envsmith, before, moment):
    strike(signal.SIGKILL, IN_PLACE["completing"], ("add", "./env", "bar==1.1", "--no-verify"))
    Path("recipes/lab.yml").write_text("# Saved meanwhile.")
    strike(signal.SIGKILL, moment, ("list",))
    envsmith("list", code=0)
    assert state()[:2] == before[:2] and Path("recipes/lab.yml").read_text() == "# Saved meanwhile."
