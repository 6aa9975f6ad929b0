"""A program that locks, builds and verifies through the Python API."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import envsmith as api
from envsmith import errors
from tests.mirror import PYTHON, RELEASE, add_cuda_wheels

# It takes the place of the training, which needs the real TensorFlow.
TENSORFLOW = f"""
import sys, types

__version__ = {RELEASE!r}
sys.modules["probe_training"] = types.SimpleNamespace(train_save_reload=lambda tf: {{}})
"""


class Steps(api.Progress):
    def __init__(self):
        self.labels = []

    @contextmanager
    def step(self, label, total=None, *, in_bytes=False):
        self.labels.append(label)
        yield lambda amount: None


def resolved(gpu="none", **more):
    return api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON, **more), gpu)


def severities(findings):
    return {each.code: each.severity for each in findings}


def test_lock_build_and_verify(mirror, capfd):
    mirror.packages.wheel("tensorflow", RELEASE, {"tensorflow/__init__.py": TENSORFLOW}, requires=["absl-py"])
    locking, building, verifying = Steps(), Steps(), Steps()
    lock = api.lock(resolved(pip=["pandas"], variables={"MINE": "1"}), name="mine", progress=locking)
    assert (lock.name, lock.verdict, lock.versions()["pandas"]) == ("mine", "cpu", "2.0.0")
    assert not list(Path().iterdir())

    built = api.build(lock, name="named", progress=building)
    environment = built.environment
    assert (built.changed, severities(built.findings), environment.name) == (
        True,
        {"trains": "info"},
        "named",
    )
    assert environment.lock.same_environment(lock)
    show = "import os, pandas; print(pandas.__version__, os.environ['MINE'])"
    assert subprocess.check_output([environment.python, "-c", show], text=True) == "2.0.0 1\n"

    findings = api.verify(built, progress=verifying)
    assert severities(findings)["trains"] == "info" and "error" not in severities(findings).values()
    for place in (environment, environment.prefix, "named"):
        assert api.verify(place) == findings
    assert locking.labels and building.labels and verifying.labels
    assert capfd.readouterr() == ("", "")


def test_a_folder_keeps_its_pins_until_it_is_upgraded(mirror):
    api.lock(resolved(), "lock")
    mirror.packages.wheel("absl-py", "2.1.0")
    assert api.lock(resolved(pip=["h5py"]), "lock").versions()["absl-py"] == "2.0.0"
    assert api.lock(resolved(pip=["h5py"]), "lock", upgrade=True).versions()["absl-py"] == "2.1.0"


def test_an_environment_is_replaced_only_when_asked(mirror):
    first, second = api.lock(resolved()), api.lock(resolved(pip=["h5py"]))
    api.build(first, "env", verify=False)
    with pytest.raises(errors.InputError):
        api.build(second, "env", verify=False)
    assert not api.build(first, "env", verify=False).changed
    built = api.build(second, "env", verify=False, replace=True)
    assert built.changed and "h5py" in built.environment.lock.versions()


def test_a_build_that_does_not_train_is_undone(mirror):
    with pytest.raises(errors.BuildError):
        api.build(api.lock(resolved()), "env")
    assert not Path("env").exists()


def test_the_api_and_the_command_line_write_the_same_gpu_lock(envsmith, mirror):
    resolution = resolved("V100")
    add_cuda_wheels(mirror.packages, resolution.stack)
    lock = api.lock(resolution, "api")
    assert (lock.verdict, lock.stack.packages) == ("native", resolution.stack.packages)
    envsmith("lock", "--tf", RELEASE, "--python", PYTHON, "--gpu", "V100", "-o", "typed", code=0)
    for name in ("conda-lock.yml", "environment.yml"):
        assert Path("api", name).read_bytes() == Path("typed", name).read_bytes()
