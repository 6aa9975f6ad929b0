"""The Python API takes values as programs write them, and refuses the rest with an InputError."""

import os
from datetime import date, datetime
from pathlib import Path

import pytest

import envsmith as api
from envsmith import Capability, Gpu, Request, Target
from envsmith.errors import InputError
from tests.codes import posix_only
from tests.fatbins import kernels, tensorflow_wheel
from tests.mirror import PYTHON, RELEASE

V100 = Gpu(name="V100", compute_capability=Capability(7, 0))


@pytest.mark.parametrize(
    ("field", "given", "meant"),
    [
        ("exclude_newer", "2020-01-01", date(2020, 1, 1)),
        ("exclude_newer", datetime(2020, 1, 1, 12), date(2020, 1, 1)),
        ("pip", ["pandas", Path(__file__)], ("pandas", __file__)),
        ("pip", "pandas", ("pandas",)),
        ("conda", ["ffmpeg"], ("ffmpeg",)),
        ("channels", ["lab"], ("lab",)),
        ("variables", {"A": "1"}, (("A", "1"),)),
        ("variables", [["A", "1"]], (("A", "1"),)),
        ("folder", "project", Path("project")),
    ],
)
def test_a_request_takes_the_usual_spellings(field, given, meant):
    request = api.resolve(Request(tensorflow="2.10", **{field: given}), "V100").request
    assert request == Request(tensorflow="2.10", **{field: meant})


@pytest.mark.parametrize(
    "target",
    [
        ["V100", "A100"],
        ("V100,A100",),
        [V100, "A100"],
        Target(gpus=["V100", "A100"], platform="linux"),
        Target(gpus=[Gpu(name="a", compute_capability="7.0"), Gpu(name="b", compute_capability=(8, 0))]),
    ],
)
def test_a_target_takes_the_usual_spellings(target):
    answer = api.resolve("2.10", target)
    assert [str(gpu.compute_capability) for gpu in answer.target.gpus] == ["7.0", "8.0"]
    assert (answer.verdict, answer.stack.cuda) == ("native", "11.2")


def test_one_gpu_or_none_is_a_target():
    assert [api.resolve("2.10", each).verdict for each in (V100, [])] == ["native", "cpu"]
    assert api.resolve("2.10", Target(gpus=(V100,))).target == Target(gpus=(V100,))


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: api.resolve(2.10, "V100"), "request"),
        (lambda: api.resolve(Request(tensorflow=2.10), "V100"), "Request.tensorflow"),
        (lambda: api.resolve(Request(python=3.10), "V100"), "Request.python"),
        (lambda: api.resolve(Request(pip=[1]), "V100"), "Request.pip"),
        (lambda: api.resolve(Request(pip={"numpy": "1.19"}), "V100"), "Request.pip"),
        (lambda: api.resolve(Request(wheel=3), "V100"), "Request.wheel"),
        (lambda: api.resolve(Request(wheel="x.whl"), "V100"), "x.whl"),
        (lambda: api.resolve(Request(exclude_newer="soon"), "V100"), "Request.exclude_newer"),
        (lambda: api.resolve(Request(variables=["A=1"]), "V100"), "Request.variables"),
        (lambda: api.resolve("2.10", 8.6), "target"),
        (lambda: api.resolve("2.10", [None]), "target"),
        (lambda: api.resolve("2.10", Target(driver=470.80)), "Target.driver"),
        (lambda: api.resolve("2.10", Target(platform="osx-64")), "osx-64"),
        (lambda: api.resolve("2.10", Gpu(name="a", compute_capability="new")), "Gpu.compute_capability"),
        (lambda: api.find_target(gpu=0), "gpu"),
        (lambda: api.find_target(gpu="V100", driver=470), "driver"),
        (lambda: api.lock("2.10"), "resolution"),
        (lambda: api.lock(api.resolve("2.10", "V100"), 3), "folder"),
        (lambda: api.lock(api.resolve("2.10", "V100"), "a\0b"), "folder"),
        (lambda: api.lock(api.resolve("2.10", "V100"), name=3), "name"),
        (lambda: api.build(api.resolve("2.10", "V100")), "lock"),
        (lambda: api.build("lock", 3), "prefix"),
        (lambda: api.verify(None), "environment"),
    ],
)
def test_a_wrong_value_is_named(call, named):
    with pytest.raises(InputError) as caught:
        call()
    assert named in caught.value.message and caught.value.hint


@posix_only
def test_a_wheel_and_a_machine_file_may_be_text_that_starts_from_home(home):
    wheel = tensorflow_wheel(home, "2.21.0", kernels("120", "120"), "cp313-cp313-linux_x86_64")
    (home / "node.txt").write_text("GPU 0: NVIDIA GeForce RTX 5090 (UUID: GPU-1)")
    answer = api.resolve(Request(wheel=f"~/{wheel.name}"), api.find_target(machine="~/node.txt"))
    assert (answer.verdict, answer.stack.own_wheel) == ("native", True)


@posix_only
def test_locks_and_prefixes_may_start_from_home(mirror, home):
    request = Request(tensorflow=RELEASE, python=PYTHON, pip=["pandas"], exclude_newer="2026-06-01")
    api.lock(api.resolve(request, "none"), "~/lock")
    built = api.build("~/lock", "~/env", verify=False)
    assert (home / "lock/conda-lock.yml").is_file() and built.environment.prefix == home / "env"
    assert "training-failed" in [finding.code for finding in api.verify(Path("~/env"), [])]
    assert not os.listdir()
