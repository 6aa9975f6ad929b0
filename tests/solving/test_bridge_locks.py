"""Locks of the compat flavor, from small packages on loopback. tests/compat builds the real ones."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from envsmith.locks import side_files
from envsmith.locks.folder import read_lock
from tests.resolver.asking import ask

COMPAT = ("--tf", "1.14", "--flavor", "compat", "--gpu", "none", "-o", "lock")
PROGRAMS_TIME, BASES_TIME = "2019-06-01", "2022-01-01"


@pytest.fixture
def index(mirror, matrix):
    packages = mirror.packages
    packages.conda("python", "3.7.12", {"bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    for needed in map(Requirement, ask("--flavor compat --gpu none", matrix).stack.requirements):
        lowest = next(each.version for each in needed.specifier if each.operator != "<")
        packages.wheel(needed.name, lowest, day=BASES_TIME)
    requires = ["keras-nightly~=2.5.0.dev", "h5py~=3.1.0", "numpy~=1.19.2"]
    packages.wheel("tensorflow", "2.5.3", requires=requires, day=BASES_TIME)
    packages.wheel("tensorflow", "1.15.5", tag="cp37-cp37m-manylinux2010_x86_64")
    packages.wheel("tensorflow-estimator", "1.15.1", tag="py2.py3-none-any")
    for version, day in (("2.2.4", PROGRAMS_TIME), ("2.2.5", BASES_TIME)):
        packages.wheel("keras", version, requires=["h5py", "numpy"], day=day)
    packages.wheel("gast", "0.2.2", day=PROGRAMS_TIME)
    packages.wheel("needs-1-x", "1.0", requires=["tensorflow<2", "tensorflow-gpu==1.14.0"], day=PROGRAMS_TIME)
    packages.wheel("needs-old-gast", "1.0", requires=["gast<0.3"], day=PROGRAMS_TIME)
    return mirror


def versions():
    return {each.name: each.version for each in read_lock(Path("lock")).pypi}


def pip_lines():
    return yaml.safe_load(Path("lock/environment.yml").read_text())["dependencies"][-1]["pip"]


def test_the_base_is_of_its_own_time_and_the_users_packages_of_theirs(envsmith, index):
    envsmith("lock", *COMPAT, "--pip", "keras", code=0)
    found = versions()
    assert [found[name] for name in ("tensorflow", "numpy", "h5py", "keras")] == [
        "2.5.3",
        "1.19.2",
        "2.10",
        "2.2.4",
    ]
    assert "keras-nightly" not in found
    lock = read_lock(Path("lock"))
    assert [each.requirement for each in lock.bridge_sources] == [
        "tensorflow==1.15.5",
        "tensorflow-estimator==1.15.1",
    ]
    assert not lock.beyond_pip
    assert (
        yaml.safe_load(Path("lock/conda-lock.yml").read_text())["metadata"]["custom_metadata"][
            "envsmith_format"
        ]
        == "2"
    )

    envsmith("lock", "--check", *COMPAT, "--pip", "keras", code=0)
    Path("lock", side_files.BRIDGE).unlink()
    assert f"{side_files.BRIDGE} is missing" in str(
        envsmith("lock", "--check", *COMPAT, "--pip", "keras", code=1)
    )


def test_other_packages_find_1_x_and_the_bases_gast_holds(envsmith, index):
    envsmith("lock", *COMPAT, "--pip", "needs-1-x", "--pip", "needs-old-gast", code=0)
    assert (versions()["tensorflow"], versions()["gast"]) == ("2.5.3", "0.4.0")
    assert read_lock(Path("lock")).beyond_pip == ("needs-1-x", "needs-old-gast")
    assert any(line.startswith("gast==0.4.0") for line in pip_lines())


@pytest.mark.parametrize("pin", ["gast==0.2.2", "h5py==3.0.0", "tensorflow>=2"])
def test_a_pin_that_would_break_it_is_refused_and_not_overruled(envsmith, index, pin):
    error = envsmith("lock", *COMPAT, "--pip", pin, "--json", code=4).json["error"]
    assert error["code"] == "pip-conflict" and Requirement(pin).name in error["hint"]


def test_a_mirror_that_lacks_the_1_15_wheel_is_told_so(envsmith, index):
    del index.packages.pypi_files["tensorflow"][-1]
    assert "does not list tensorflow-1.15.5" in envsmith("lock", *COMPAT, code=4).stderr


def test_pip_alone_installs_the_base_without_its_requirements_and_checks_its_hash(envsmith, index):
    envsmith("lock", *COMPAT, code=0)
    (line,) = (each for each in pip_lines() if side_files.BASE in each)
    assert not any(each.startswith("tensorflow==") for each in pip_lines())
    with zipfile.ZipFile(Path("lock", side_files.BASE)) as archive:
        assert json.loads(archive.read("stack.json"))["wheels"][0]["version"] == "2.5.3"
    Path("lock/base.txt").write_text(line)

    def install(target):
        command = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-cache-dir",
            "--target",
            target,
            "-r",
            "base.txt",
        ]
        env = os.environ | {"PIP_INDEX_URL": f"{index.url}/simple", "PIP_CONFIG_FILE": os.devnull}
        return subprocess.run(
            command, cwd="lock", env=env | {"PIP_NO_CACHE_DIR": "1"}, capture_output=True, text=True
        )

    done = install("installed")
    assert done.returncode == 0, done.stderr
    assert sorted(os.listdir("lock/installed")) == ["tensorflow", "tensorflow-2.5.3.dist-info"]
    index.packages.wheel("tensorflow", "2.5.3", {"tensorflow/__init__.py": "other"})
    assert "DO NOT MATCH THE HASHES" in install("again").stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"runs_on": "2.5.3"', '"runs_on": "2.5.3 --x"'),
        ("manylinux2010_x86_64.whl", "x/%2e%2e"),
        ('"compat"', '"x"'),
    ],
)
def test_a_damaged_bridge_in_a_lock_is_refused(envsmith, index, old, new):
    envsmith("lock", *COMPAT, code=0)
    path = Path("lock/conda-lock.yml")
    path.write_text(path.read_text().replace(old, new))
    assert "is damaged" in envsmith("create", "--lock", "lock", "-p", "env", code=2).stderr
