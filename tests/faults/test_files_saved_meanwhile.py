"""Files that are saved in a prefix while it is being built, and then a fault."""

import os
import signal
from pathlib import Path

import pytest

from tests.building.test_users_files import MINE, holding, put
from tests.faults.support import BUILD_NEW, assert_new_is_whole, build_old, start, tree
from tests.faults.test_kills import UNDONE, strike

SAVED = ["etc/conda/activate.d/later.sh", "notes.txt"]


@pytest.mark.parametrize("replacing", [False, True], ids=["new", "replacing"])
@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGKILL], ids=["whole", "ctrl-c", "kill"])
def test_they_are_the_users(envsmith, locks, replacing, number):
    before = build_old() if replacing else {}

    def save(handler, path):
        if "tool-" in path:
            put(*SAVED)
            if number:
                (os.killpg if number == signal.SIGINT else os.kill)(child.pid, number)

    locks.fault = save
    child = start(*BUILD_NEW)
    child.communicate(timeout=120)
    locks.fault = None
    envsmith("list", code=0)
    if number:
        assert sorted(tree("env")) == sorted([*before, *(f"env/{path}" for path in SAVED)])
        envsmith(*BUILD_NEW, code=0)
    assert envsmith("remove", "./env", "--json", code=0).json["kept"] == SAVED + ["thesis.tex"] * replacing


def test_a_package_that_was_cut_off_before_its_list_of_files_is_ours(envsmith, locks):
    strike(signal.SIGKILL, UNDONE["wiring"])
    for listing in (*Path("env").glob("conda-meta/*.json"), *Path("env").rglob("RECORD")):
        listing.unlink()
    put("share/tool/mine", ".refprobe-0CmjZ1/src", "conda-meta/prefix_record_NpQgVi")
    envsmith("list", code=0)
    assert list(tree("env")) == ["env/share/tool/mine"]


def test_a_kill_before_the_plan_leaves_no_file(envsmith, locks):
    strike(signal.SIGKILL, r"os.(listdir|scandir) .*env'")
    envsmith("list", code=0)
    assert tree("env") == {}


def test_a_kill_while_they_are_carried_over(envsmith, locks):
    build_old()
    put(*MINE)
    strike(signal.SIGKILL, r"os.rename .*old/etc/conda")
    envsmith("list", code=0)
    assert_new_is_whole()
    assert holding() == list(MINE)
    strike(signal.SIGKILL, r"os.rename .*trash/etc/conda", ["remove", "./env"])
    envsmith("list", code=0)
    assert holding() == list(MINE) and len(tree("env")) == len(MINE) + 1
