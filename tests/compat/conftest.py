"""Real environments, each built once for all the tests that ask for it."""

import functools
import os
import shutil

import pytest

from tests.conftest import run_envsmith

SETTINGS = ("ENVSMITH_", "XDG_", "CONDA", "MAMBA", "CUDA_", "PIP_", "UV_")
PACKAGES = ("keras==2.2.4", "tensorflow-hub==0.7.0", "tensorflow-probability==0.8.0", "dm-sonnet==1.35")


@pytest.fixture(scope="session")
def build(tmp_path_factory, real_cache):
    """Gives the Python of an environment for the CPU that has PACKAGES."""
    folder = tmp_path_factory.mktemp("environments")

    @functools.cache
    def python(*options, packages=PACKAGES):
        prefix = folder / "_".join((*options, *packages[:1])).replace("=", "")
        with pytest.MonkeyPatch.context() as patch:
            # A fixture of this scope is made before `home` clears these.
            for name in [name for name in os.environ if name.startswith(SETTINGS)]:
                patch.delenv(name)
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
