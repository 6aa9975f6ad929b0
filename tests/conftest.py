"""Every test runs in an empty folder, with an empty home, and can run the real program."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
KEPT_CACHE = os.environ.get("ENVSMITH_TEST_CACHE")
WITH_GPU = Path(__file__).parent / "standin" / "with-gpu"

# Without bytecode, each of the many starts of envsmith would compile its source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# These need a C compiler, a POSIX shell, or the loopback channel's Linux Python.
POSIX_ONLY = [
    "bad_input",
    "building",
    "changing",
    "compatibility",
    "compiling",
    "exports",
    "faults",
    "locks",
    "solving",
    "manual/test_examples.py",
    "real",
    "hardware/slurm",
    "binaries/test_binaries.py",
    "binaries/test_search_path.py",
    "scanning",
]
POSIX_ONLY += [
    "verifying/test_verify.py",
    "verifying/test_late_parts.py",
    "verifying/test_on_gpus.py",
    "hardware/test_detection.py",
    "projects/test_giving_way.py",
]
POSIX_ONLY += ["recipe/test_ci_templates.py", "recipe/test_repositories.py", "windows"]
collect_ignore = POSIX_ONLY if os.name == "nt" else []

on_linux = pytest.mark.skipif(os.name == "nt", reason="it expects the default platform to be linux-64")
with_git = pytest.mark.skipif(os.name == "nt" and not shutil.which("git"), reason="Wine has no git")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def slow(*values):
    """Further cases of a long test, which `make test-slow` runs."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def forget_settings(patch):
    prefixes = ("ENVSMITH_", "XDG_", "CONDA", "MAMBA", "CUDA_", "SLURM_", "PIP_", "UV_", "GITHUB_")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        patch.delenv(name)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tmp_path, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    forget_settings(monkeypatch)
    monkeypatch.setenv("HOME", str(folder))
    if os.name == "nt":
        monkeypatch.setenv("USERPROFILE", str(folder))
        monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(folder))
    monkeypatch.setenv("ENVSMITH_TORCH_INDEX", "none")  # No test may ask PyTorch's own servers.
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(tmp_path)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)  # Caches in it can take gigabytes.


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def run_envsmith(*arguments, gpus=None, env=None, cwd=None, stdin="", code=None):
    """Runs the program, under the stand-in driver if `gpus` is given ("Tesla T4:7.5,...")."""
    if gpus is not None and os.name == "nt":
        pytest.skip("with-gpu is a shell script")
    standin = [WITH_GPU, gpus] if gpus is not None else []
    done = subprocess.run(
        [*standin, sys.executable, "-m", "envsmith", *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert "Traceback (most recent call last)" not in done.stderr.partition("error:")[0], done.stderr
    assert code is None or done.returncode == code, done.stdout + done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def envsmith():
    return run_envsmith


@pytest.fixture
def packages(home, tmp_path_factory):
    from envsmith.system.settings import data_dir
    from tests.mirror import basic_packages, measure_this_python

    measure_this_python(data_dir())
    return basic_packages(tmp_path_factory.mktemp("packages"))


@pytest.fixture
def mirror(packages, monkeypatch):
    """The only channel and index that envsmith then knows. Add to `mirror.packages` as needed."""
    from tests.mirror import Mirror

    with Mirror(packages) as server:
        for name, value in server.variables().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def torch_index(mirror, monkeypatch):
    from tests.torch_index import TorchIndex

    index = TorchIndex()
    monkeypatch.setenv("ENVSMITH_TORCH_INDEX", index.url)
    yield index
    index.close()


@pytest.fixture(scope="session")
def matrix():
    from envsmith.matrix.load import load_matrix
    from envsmith.matrix.store import shipped_folder

    return load_matrix([shipped_folder()])


@pytest.fixture(scope="session")
def real_cache(tmp_path_factory, worker_id):
    """One cache for the real builds of all workers, which ENVSMITH_TEST_CACHE keeps between runs."""
    own = tmp_path_factory.getbasetemp()
    return Path(KEPT_CACHE or (own if worker_id == "master" else own.parent) / "cache")


@pytest.fixture
def shared_cache(monkeypatch, real_cache):
    monkeypatch.setenv("ENVSMITH_CACHE_DIR", str(real_cache))
    return real_cache


def tool(name):
    """A program that a make target has put in .tools, or else the system's."""
    found = shutil.which(
        name,
        path=os.pathsep.join(
            [str(Path(sys.executable).parent), *map(str, ROOT.glob(".tools/*/bin")), os.environ["PATH"]]
        ),
    )
    assert found, f"{name} is missing; this test's make target installs it"
    return found
