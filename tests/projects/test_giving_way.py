"""Pins that give way when locking."""

from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock
from tests.mirror import PYTHON, RELEASE


@pytest.fixture
def lock(envsmith, mirror):
    def run(conda="", pip="", *options, code=0):
        Path("environment.yml").write_text(
            f"dependencies: [python={PYTHON}, tensorflow={RELEASE}, {conda} pip: [{pip}]]\n"
        )
        ran = envsmith(
            "lock", "--from", "environment.yml", "--gpu", "none", "-o", "lock", "--json", *options, code=code
        )
        if code:
            return ran.json["error"]["message"]
        return read_lock(Path("lock")).versions(), "\n".join(each["message"] for each in ran.json["warnings"])

    return run


def test_only_the_pin_at_fault_moves_and_by_the_smallest_step(lock, mirror):
    for version in range(1, 9):
        mirror.packages.wheel("plots", f"{version}.0", requires=["numpy<1.20"] if version < 4 else ["numpy"])
    versions, said = lock(pip="plots==1.0, numpy==1.26.0")
    assert (versions["plots"], versions["numpy"]) == ("4.0", "1.26.0")
    assert "plots==1.0 becomes 4.0" in said and "numpy==1.26.0 becomes" not in said
    assert "plots==1.0 becomes 4.0" in lock("", "plots==1.0", "--strict", code=4)


def test_a_pin_that_breaks_tensorflow_or_has_no_wheel(lock, mirror):
    mirror.packages.wheel("numpy", "1.10.0")
    mirror.packages.wheel("fast", "1.0", tag="cp27-cp27m-manylinux1_x86_64")
    for version in ("2.0", "3.0"):
        mirror.packages.wheel("fast", version)
    versions, said = lock(pip="numpy==1.10.0, fast==1.0")
    assert (versions["numpy"], versions["fast"]) == ("1.26.0", "2.0")
    assert "requires numpy" in said and "cannot be had" in said


def test_what_conda_lacks_comes_from_pypi_only_by_a_known_name(lock, mirror):
    mirror.packages.wheel("opencv-python", "4.0.0")
    mirror.packages.wheel("unheard-of", "1.0")
    for version in ("3.0", "5.0", "6.0"):
        mirror.packages.conda("ffmpeg", version)
    versions, said = lock(conda="py-opencv, ffmpeg=4.1,")
    assert (versions["opencv-python"], versions["ffmpeg (conda)"]) == ("4.0.0", "5.0")
    assert "py-opencv comes from PyPI" in said
    assert "no channel has the conda package unheard-of" in lock(conda="unheard-of,", code=4)


def test_a_requirement_that_cannot_be_fetched_is_named(lock, mirror):
    assert "lost.git" in lock(pip=f"'git+{mirror.url}/lost.git'", code=4)
