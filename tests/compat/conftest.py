"""Real environments, each built once for all the tests that ask for it."""

import functools
import shutil

import pytest

from tests.conftest import forget_settings, run_envsmith

PACKAGES = ("keras==2.2.4", "tensorflow-hub==0.7.0", "tensorflow-probability==0.8.0", "dm-sonnet==1.35")


@pytest.fixture(scope="session")
def build(tmp_path_factory, real_cache):
    """Gives the Python of an environment for the CPU that has PACKAGES."""
    folder = tmp_path_factory.mktemp("environments")

    @functools.cache
    def python(*options, packages=PACKAGES):
        prefix = folder / "_".join((*options, *packages[:1])).replace("=", "")
        with pytest.MonkeyPatch.context() as patch:
            forget_settings(patch)  # A fixture of this scope is made before `home` does so.
            patch.setenv("HOME", str(folder))
            patch.setenv("ENVSMITH_CACHE_DIR", str(real_cache))
            wanted = [word for package in packages for word in ("--pip", package)]
            places = ("--prefix", prefix, "--output", f"{prefix}.lock")
            run_envsmith("create", *options, *wanted, "--gpu", "none", *places, "--no-verify", code=0)
        return prefix / "bin/python"

    yield python
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def real(build):
    return build("--tf", "1.15")


@pytest.fixture(scope="session")
def bridge(build):
    return build("--tf", "1.15", "--flavor", "compat")
