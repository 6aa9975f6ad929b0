"""A notebook or a service locks many times, and each time must see what the servers have by then."""

import os
from pathlib import Path

import pytest

import envsmith as api
from envsmith.errors import SolveError
from envsmith.system.settings import load_settings
from tests.mirror import LATE, PYTHON, RELEASE


def resolved(**more):
    return api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON, **more), "none")


def test_a_second_upgrade_sees_a_new_conda_package(mirror):
    for version in ("1.0", "2.0"):
        mirror.packages.conda("tool", version)
        assert api.lock(resolved(conda=("tool",)), "lock", upgrade=True).versions()["tool (conda)"] == version


def test_a_second_upgrade_sees_a_release_from_after_the_cut_off(mirror):
    mirror.packages.wheel("late", "1.0")
    with pytest.raises(SolveError):
        api.lock(resolved(pip=("late>=2",)), "lock", upgrade=True)
    mirror.packages.wheel("late", "2.0", day=LATE)
    mirror.packages.wheel("late", "3.0", day="2029-01-01")
    assert api.lock(resolved(pip=("late>=2",)), "lock", upgrade=True).versions()["late"] == "2.0"


def test_a_plain_lock_asks_again_after_ten_minutes(mirror):
    for version in ("1.0", "2.0"):
        mirror.packages.conda("tool", version)
        assert api.lock(resolved(conda=("tool",))).versions()["tool (conda)"] == version
        for mark in Path(load_settings().cache_dir, "asked").iterdir():
            os.utime(mark, (0, 0))


def test_the_jobs_of_one_run_share_a_channels_listing(envsmith, mirror):
    Path("recipes").mkdir()
    for name in ("pandas", "h5py"):
        recipe = (
            f"tensorflow: '{RELEASE}'\npython: '{PYTHON}'\npip: [{name}]\ntargets:\n  cpu: {{gpu: none}}\n"
        )
        Path(f"recipes/{name}.yml").write_text(f"name: {name}\n{recipe}")
    envsmith("lock", "--recipe", "h5py", "--upgrade", code=0)
    alone = mirror.requests.count("/conda/linux-64/repodata.json")
    envsmith("lock", "--all", "--upgrade", code=0)
    assert mirror.requests.count("/conda/linux-64/repodata.json") == 2 * alone > 0
