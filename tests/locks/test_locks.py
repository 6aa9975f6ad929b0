"""Locking through the real solvers, against a channel and an index on loopback."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from envsmith.locks.folder import read_lock
from tests.mirror import CPU, LATE, PYTHON, RELEASE
from tests.projects_on_disk import project, repository, sdist


@pytest.fixture
def lock(envsmith, mirror):
    def run(*options, code=0):
        ran = envsmith("lock", *CPU, "-o", "lock", "--json", *options, code=code)
        return read_lock(Path("lock")).versions() if code == 0 else ran.json

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_same_inputs_give_the_same_bytes_with_no_local_path(envsmith, mirror, tmp_path, home):
    envsmith("lock", *CPU, "--pip", "pandas", "--pip", "h5py", "-o", "one", code=0)
    envsmith(
        "lock", "--pip", "H5py", "--pip", "pandas", *CPU, "-o", "deep/two", env={"TZ": "Asia/Tokyo"}, code=0
    )
    assert contents("one") == contents("deep/two")
    assert not any(
        str(place).encode() in data for data in contents("one").values() for place in (tmp_path, home)
    )
    dependencies = yaml.safe_load(contents("one")["environment.yml"])["dependencies"]
    assert f"python={PYTHON}.0=0" in dependencies
    assert all(" --hash=sha256:" in line for line in dependencies[-1]["pip"])


def test_pypi_is_read_as_of_the_releases_own_time(lock):
    assert lock()["numpy"] == "2.1.0"
    assert lock("--exclude-newer", "2025-01-01", "--pip", "absl-py")["numpy"] == "1.26.0"


def test_a_newer_pin_lifts_the_cut_off_for_itself_and_what_it_needs(lock, mirror):
    mirror.packages.wheel("pandas", "3.0.0", requires=["helper>=2"], day=LATE)
    mirror.packages.wheel("helper", "1.0")
    mirror.packages.wheel("helper", "2.0", day=LATE)
    mirror.packages.wheel("newcomer", "0.1", day=LATE)
    versions = lock("--pip", "pandas>=3", "--pip", "newcomer")
    assert [versions[name] for name in ("pandas", "helper", "newcomer", "numpy")] == [
        "3.0.0",
        "2.0",
        "0.1",
        "2.1.0",
    ]


def test_a_version_with_a_wheel_comes_before_a_newer_one_to_compile(lock, mirror, tmp_path):
    mirror.packages.wheel("fast", "0.9")
    mirror.packages.wheel("fast", "1.0", tag=f"cp{PYTHON.replace('.', '')}-abi3-manylinux_2_39_x86_64")
    sdist(mirror.packages, tmp_path, "fast")
    assert lock("--pip", "fast")["fast"] == "0.9"


def test_a_release_whose_metadata_uv_cannot_read(lock, mirror):
    mirror.packages.wheel("pandas", "0.23.4", requires=["pytz (>=2011k)"])
    mirror.packages.wheel("pytz", "2018.5")
    mirror.packages.wheel("python-dateutil", "2.7.3")
    assert lock("--pip", "pandas==0.23.4")["pytz"] == "2018.5"


def test_a_conflict_names_both_requirements_and_a_way_out(lock):
    error = lock("--pip", "numpy<1", code=4)["error"]
    assert "numpy<1" in error["message"] and "numpy>=1.26" in error["message"]
    assert "loosen or drop numpy<1" in error["hint"]
    assert not Path("lock").exists()


def test_conda_gives_way_to_the_numpy_that_tensorflow_needs(lock, mirror):
    for version in ("2.0.0", "3.5.0"):
        mirror.packages.conda_python_package("numpy", version)
    mirror.packages.conda_python_package("scipy", "1.0", depends=["numpy"])
    versions = lock("--conda", "scipy")
    assert (versions["numpy (conda)"], "numpy" in versions) == ("2.0.0", False)


def test_a_package_never_brings_a_second_tensorflow(envsmith, lock, mirror):
    mirror.packages.wheel("tensorflow-cpu", RELEASE)
    mirror.packages.wheel("wrapper", "1.0", requires=["tensorflow-cpu"])
    assert "tensorflow-cpu" not in lock("--pip", "wrapper")
    assert "not exact" in Path("lock/environment.yml").read_text()
    assert "second TensorFlow" in lock("--conda", "tensorflow", code=2)["error"]["message"]


def test_extras_markers_sdists_git_and_local_projects_lock_and_build(envsmith, lock, mirror, tmp_path):
    mirror.packages.wheel("rich-one", "1.0", requires=['h5py; extra == "io"'], extras=["io"])
    sdist(mirror.packages, tmp_path, "sourced")
    commit = repository(project(tmp_path / "repository", "fromgit"))
    specs = [
        "rich-one[io]",
        'pandas; sys_platform == "win32"',
        "sourced",
        f"git+{(tmp_path / 'repository').as_uri()}",
    ]
    project(tmp_path / "my project")
    versions = lock(*(word for spec in (*specs, "./my project") for word in ("--pip", spec)))
    assert ("h5py" in versions, "pandas" in versions, versions["fromgit"]) == (
        True,
        False,
        f"1.0 @ {commit[:12]}",
    )
    envsmith("create", "--lock", "lock", "-p", "env", "--no-verify", code=0)
    envsmith("run", "./env", "--", "python", "-c", "import sourced, fromgit, mine, h5py", code=0)


def test_pins_stay_until_upgrade_moves_them(envsmith, lock, mirror):
    lock()
    mirror.packages.wheel("absl-py", "2.1.0")
    assert lock("--pip", "pandas")["absl-py"] == "2.0.0"
    assert (
        "~ absl-py 2.0.0 -> 2.1.0"
        in envsmith("lock", *CPU, "--pip", "pandas", "-o", "lock", "--upgrade", code=0).stdout
    )


def test_check_is_offline_and_says_what_changed(envsmith, lock, mirror):
    def check(*options, code):
        before = contents("lock")
        said = envsmith("lock", *CPU, "-o", "lock", "--check", *options, code=code).stdout
        assert contents("lock") == before
        return said

    lock()
    mirror.requests.clear()
    assert "pip: added pandas" in check("--pip", "pandas", code=1)
    path = Path("lock/environment.yml")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"# a comment\r\n")
    check(code=0)
    assert "the matrix now refuses it" in check("--glibc", "2.17", code=1)
    path.write_text(path.read_text().replace("numpy==2.1.0", "numpy==2.9.0"))
    assert "environment.yml was edited" in check(code=1)
    envsmith("lock", "--check", "-o", "lock", code=1)
    assert mirror.requests == []


def test_someone_elses_file_is_never_overwritten(lock):
    Path("lock").mkdir()
    Path("lock/environment.yml").write_text("name: mine\n")
    assert "envsmith did not write it" in lock(code=2)["error"]["message"]
    assert contents("lock") == {"environment.yml": b"name: mine\n"}


def test_a_toolkit_that_conda_forge_lacks_names_its_channel(envsmith, mirror):
    ran = envsmith("lock", "--tf", "1.10", "--gpu", "GTX 1080", "--json", code=4)
    assert "--channel anaconda" in ran.json["error"]["hint"]


def test_recent_answers_are_reused_unless_they_are_old_or_lack_something(envsmith, mirror, home):
    def requests_of(folder, *more):
        mirror.requests.clear()
        envsmith("lock", *CPU, "-o", folder, *more, code=0)
        return list(mirror.requests)

    assert requests_of("one") and not requests_of("two")
    assert Path("one/conda-lock.yml").read_bytes() == Path("two/conda-lock.yml").read_bytes()
    assert "/simple/numpy/" in requests_of("two", "--upgrade")
    mirror.packages.wheel("pandas", "2.0.1")
    mirror.packages.conda("new", "1.0")
    assert requests_of("three", "--pip", "pandas==2.0.1", "--conda", "new")
    for mark in home.rglob("asked/*"):
        os.utime(mark, (0, 0))
    assert {"/simple/numpy/", "/conda/noarch/repodata.json"} <= set(requests_of("four"))


def test_an_unpinned_source_that_does_not_build_gives_way_to_later_wheels(envsmith, mirror, tmp_path):
    (tmp_path / "old-1.0").mkdir()
    (tmp_path / "old-1.0/pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "gone"\n'
    )
    mirror.packages.upload("old", Path(shutil.make_archive("old-1.0", "gztar", tmp_path, "old-1.0")))
    mirror.packages.wheel("old", "1.1", day=LATE)
    mirror.packages.wheel("user", "1.0", requires=["old"])
    envsmith("lock", *CPU, "--pip", "user", "-o", "lock", code=0)
    assert "old==1.1 " in Path("lock/environment.yml").read_text()
    assert "Failed to build" in envsmith("lock", *CPU, "--pip", "old==1.0", "-o", "other", code=4).stderr
