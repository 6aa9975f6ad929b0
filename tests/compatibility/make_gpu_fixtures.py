"""`python -m tests.compatibility.make_gpu_fixtures NAME SOURCE` stores GPU locks, with their recipes.

SOURCE is a checkout of the release that writes them. A stored folder never changes again.
"""

import os
import sys
import tempfile
from pathlib import Path

import envsmith
from tests import fatbins
from tests.compatibility.make_fixtures import CHANNEL, serve_as_channel, stored_python
from tests.conftest import run_envsmith
from tests.mirror import Mirror, Packages

OWN_WHEEL = "tensorflow-2.22.0-cp311-cp311-linux_x86_64.whl"
# Each recipe's request and target. Together they give a value to every field of a stored stack.
RECIPES = {
    "conda-toolkit": ({"tensorflow": "1.13.1"}, {"gpu": "T4", "driver": "535.54"}),
    "other-channel": ({"tensorflow": "1.12.0"}, {"gpu": "V100"}),
    "cuda-wheels": ({"tensorflow": "2.12.1"}, {"gpu": "V100,H100", "driver": "535.54"}),
    "known-issue": ({"tensorflow": "2.4.4"}, {"gpu": "A100"}),
    "flavor": ({"tensorflow": "1.15", "flavor": "nvidia"}, {"gpu": "A100"}),
    "windows": ({"tensorflow": "2.10.1"}, {"gpu": "RTX 3090", "platform": "win-64"}),
    "own-wheel": ({"tensorflow": "2.22.0", "wheel": f"../{OWN_WHEEL}"}, {"gpu": "V100"}),
}
PACKED = ("conda-toolkit", "cuda-wheels")


def recipe_text(name, request, target, version=1):
    lines = [f"version: {version}", f"name: {name}", *(f"{key}: {value!r}" for key, value in request.items())]
    lines += [f"channels: [{CHANNEL}]", "variables: {TF_CPP_MIN_LOG_LEVEL: 1}", "targets:", "  lab:"]
    lines += [f"    {key}: {value!r}" for key, value in ({"platform": "linux-64"} | target).items()]
    return "".join(f"{line}\n" for line in lines)


def add_stack(packages, stack, platform):
    """Small packages with the stack's names and versions, and an empty file for each library."""
    old = {"day": "2017-01-01"}
    packages.conda("python", f"{stack.python}.0", stored_python(stack.python), subdir=platform, **old)
    packages.conda("pip", "25.0", subdir=platform, **old)
    wheels = dict.fromkeys(("h5py", "numpy"), "1.0") | {stack.distribution: stack.tensorflow}
    for name, version in wheels.items():
        if not (name == stack.distribution and stack.flavor):
            packages.wheel(name, version, **old)
    add_libraries(packages, stack, platform)


def add_libraries(packages, stack, platform):
    old = {"day": "2017-01-01"}
    for package in stack.packages:
        version = package.version.replace("*", "0")
        names = stack.libraries if "cudnn" in package.name else ()
        if package.source == "conda":
            files = {f"lib/{name}": "" for name in names}
            packages.conda(package.name, version, files, build=package.build or "0", subdir=platform, **old)
        else:
            folder = "nvidia/" + package.name.removeprefix("nvidia-").rpartition("-")[0].replace("-", "_")
            files = {f"{folder}/lib/{name}": "" for name in names} | {f"{folder}/__init__.py": ""}
            if "nvcc" in package.name:
                files |= {f"{folder}/bin/ptxas": "", f"{folder}/nvvm/libdevice/libdevice.10.bc": ""}
            packages.wheel(package.name, version, files, **old)


def store(folder, source, scratch):
    (folder / "recipes").mkdir(parents=True)
    os.environ["HOME"] = str(scratch)
    os.chdir(folder / "recipes")
    own = fatbins.tensorflow_wheel(scratch, "2.22.0", fatbins.kernels("70"), "cp311-cp311-linux_x86_64")
    (folder / OWN_WHEEL).write_bytes(own.read_bytes())
    packages = Packages(scratch)
    for name, (request, target) in RECIPES.items():
        Path(f"{name}.yml").write_text(recipe_text(name, request, target))
        resolution = envsmith.resolve(envsmith.Request(**request), envsmith.find_target(**target))
        add_stack(packages, resolution.stack, resolution.target.platform)
    with Mirror(packages) as mirror:
        variables = serve_as_channel(mirror, scratch)
        variables |= {"PYTHONPATH": source, "ENVSMITH_NVIDIA_INDEX": f"{mirror.url}/simple"}
        there = {"env": variables, "cwd": folder, "code": 0}
        run_envsmith("lock", "--all", **there)
        for name in PACKED:
            run_envsmith("pack", "--recipe", name, "-o", f"{name}.pack", **there)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        stored = Path(__file__).parent.absolute() / "stored"
        store(stored / sys.argv[1], Path(sys.argv[2]).absolute(), Path(temporary))
