import tarfile
from pathlib import Path

import pytest

import envsmith as api
from tests.codes import posix_only, raised, said
from tests.fatbins import wheel
from tests.mirror import PYTHON, RELEASE
from tests.projects_on_disk import project

pytestmark = [posix_only, pytest.mark.usefixtures("mirror")]


def lock(**wanted):
    return api.lock(api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON, **wanted), "none"))


def test_conda_packages_that_exclude_each_other(packages):
    packages.conda("viewer", "1.0", depends=["python <3"])
    assert "viewer" in raised("conda-conflict", lock, conda=("viewer",))


def test_a_python_that_uv_cannot_lock_for():
    resolution = api.resolve("1.0", api.find_target(gpu="none", platform="win-64"))
    assert "cannot lock packages for Python 3.5" in raised("solve-failed", api.lock, resolution)


def test_an_index_without_upload_dates(packages):
    for files in packages.pypi_files.values():
        for file in files:
            del file["upload-time"]
    assert "does not say when its files were uploaded" in said(lock().warnings, "no-upload-dates")


def test_a_package_whose_wheels_are_all_for_other_pythons(packages, tmp_path):
    packages.wheel("native", "1.0", tag="cp36-cp36m-manylinux1_x86_64")
    with tarfile.open("native-1.0.tar.gz", "w:gz") as archive:
        archive.add(project(tmp_path / "native", "native"), "native-1.0")
    packages.upload("native", Path("native-1.0.tar.gz"))
    assert "No wheel of native fits" in said(lock(pip=("native",)).warnings, "needs-compiler")


def test_a_folder_that_environment_yml_cannot_hold(tmp_path):
    warnings = lock(pip=(str(project(tmp_path / "mine")),)).warnings
    assert "it leaves out mine" in said(warnings, "environment-yml-inexact")


def test_a_token_in_an_address(mirror, tmp_path):
    file = mirror.packages.upload("mine", wheel(tmp_path, "mine", "1.0"))
    warnings = lock(pip=(f"mine @ {mirror.url}/files/{file.name}?private_token=made-up",)).warnings
    assert "the token in the address of mine" in said(warnings, "token-left-out")
