"""Recipes, locks and packs of format 2 stay fresh, read whole, are written back unchanged, and build."""

import shutil
from importlib.metadata import distributions
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock, write_lock
from tests.compatibility.test_stored_gpu import contents

STORED = Path(__file__).with_name("stored") / "format-2"
BUILDS = {
    "aarch64": "linux-aarch64: torch 2.11.0 cu130 pypi 13.0",
    "conda-forge": "linux-64: torch 1.10.2 cu112 conda 11.2",
    "own-index": "linux-64: torch 2.7.1 cu118 index 11.8",
    "plugin": "linux-64: jax 0.6.2 cuda12 pypi 12.8",
    "together": "linux-64: tensorflow 2.15.1 None pypi 12.2, torch 2.1.2 cu121 pypi 12.2",
}


def test_they_are_fresh(envsmith):
    locks = envsmith("lock", "--all", "--check", "--json", cwd=shutil.copytree(STORED, "team"), code=0)
    assert [each["status"] for each in locks.json["locks"]] == ["fresh"] * len(BUILDS)


@pytest.mark.parametrize("name", BUILDS)
def test_it_reads_whole_and_is_written_back_byte_for_byte(name):
    copy = Path(shutil.copytree(STORED / "locks" / name / "lab", "lab")).absolute()
    lock = read_lock(copy)
    builds = (f"{b.framework} {b.release} {b.variant} {b.origin} {b.cuda}" for b in lock.stack.builds)
    assert f"{lock.target.platform}: {', '.join(builds)}" == BUILDS[name]
    shutil.rmtree(copy)
    write_lock(lock, copy)
    assert contents(copy) == contents(STORED / "locks" / name / "lab")


@pytest.mark.parametrize(
    ("name", "package"), [("own-index", ("torch", "2.7.1+cu118")), ("plugin", ("jax-cuda12-pjrt", "0.6.2"))]
)
def test_its_pack_builds(envsmith, any_python, name, package):
    envsmith("create", "--pack", STORED / f"{name}.pack", "-p", "env", "--no-verify", code=0)
    installed = distributions(path=["env/lib/python3.11/site-packages"])
    assert package in [(each.name, each.version) for each in installed]


def test_those_with_a_compiler_stay_fresh_and_whole(envsmith):
    stored = STORED.with_name("compiler")
    team = Path(shutil.copytree(stored, "team")).absolute()
    locks = envsmith("lock", "--all", "--check", "--json", cwd=team, code=0).json["locks"]
    assert [each["status"] for each in locks] == ["fresh", "fresh"]
    for name, wanted in {
        "header-wheels": ("nvcc 12.8 from conda-forge and g++ 11.4, for 8.0", False, 4),
        "newer-nvcc": ("nvcc 12.1 from conda-forge and g++ 11.4, for 9.0+PTX", True, 0),
    }.items():
        lock = read_lock(folder := team / "locks" / name / "lab")
        compiler = lock.stack.compiler
        assert (compiler.describe(), compiler.static_runtime, len(lock.for_compiler)) == wanted
        shutil.rmtree(folder)
        write_lock(lock, folder)
        assert contents(folder) == contents(stored / "locks" / name / "lab")
