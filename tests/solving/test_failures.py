"""A package's name must not decide what a failure is blamed on."""

import pytest

from envsmith.errors import CHECK_THE_NETWORK
from tests.mirror import CPU


@pytest.mark.parametrize("name", ["requests", "httpx", "fetch-download", "checksumdir"])
def test_a_locked_package_that_the_index_has_lost(envsmith, mirror, tmp_path, name):
    mirror.packages.wheel(name, "1.0")
    envsmith(
        "lock", *CPU, "--pip", name, "-o", "lock", env={"ENVSMITH_CACHE_DIR": tmp_path / "other"}, code=0
    )
    del mirror.packages.pypi_files[name]
    error = envsmith("create", "--lock", "lock", "-p", "env", "--json", code=4).json["error"]
    assert (error["code"], error["hint"].startswith("the index lacks")) == ("build-failed", True)


def test_a_wheel_that_cannot_be_installed(envsmith, mirror):
    mirror.packages.wheel("requests", "1.0", {"requests-1.0.data/nowhere/file": ""})
    error = envsmith("create", *CPU, "--pip", "requests", "-p", "env", "--json", code=4).json["error"]
    assert "requests" in error["message"]
    assert error["code"] == "build-failed" and error["hint"] != CHECK_THE_NETWORK
