"""`python -m tests.compatibility.make_framework_fixtures NAME` stores recipes, locks and packs of format 2.

With the name `compiler`, it stores those that have a compiler.
Run it under Python 3.11. A stored folder never changes again.
"""

import os
import sys
import tempfile
from pathlib import Path

import envsmith
from tests import fatbins
from tests.compatibility.make_fixtures import serve_as_channel, stored_python
from tests.compatibility.make_gpu_fixtures import add_libraries, recipe_text
from tests.conftest import run_envsmith
from tests.mirror import Mirror, Packages
from tests.torch_index import TorchIndex

# Each recipe's request and target: every origin of a build, two frameworks at once, and aarch64.
RECIPES = {
    "own-index": ({"torch": "2.7.1+cu118", "python": "3.11"}, {"gpu": "A100"}),
    "conda-forge": ({"torch": "1.10.2", "flavor": "conda-forge"}, {"gpu": "A100"}),
    "plugin": ({"jax": "0.6.2", "python": "3.11"}, {"gpu": "V100"}),
    "together": ({"tensorflow": "2.15.1", "torch": "2.1.2"}, {"gpu": "A100"}),
    "aarch64": ({"torch": "2.11.0", "python": "3.11"}, {"gpu": "GH200", "platform": "linux-aarch64"}),
}
WITH_COMPILER = {
    "header-wheels": ({"torch": "2.7.1+cu128", "python": "3.11", "compiler": True}, {"gpu": "A100"}),
    "newer-nvcc": ({"tensorflow": "2.12.1", "python": "3.11", "compiler": True}, {"gpu": "RTX 5090"}),
}
PACKED = ("own-index", "plugin")
OLD = {"day": "2017-01-01"}


def add_stack(packages, index, stack, platform, scratch):
    packages.conda_records.setdefault(platform, {})
    packages.conda("python", f"{stack.python}.0", stored_python(stack.python), subdir=platform, **OLD)
    packages.conda("pip", "25.0", subdir=platform, **OLD)
    add_libraries(packages, stack, platform)
    if stack.compiler:
        for name, _, version in (spec.partition(" ") for spec in stack.compiler.conda):
            packages.conda(name, version.strip(">=.*") or "1", **OLD)
        for name, _, version in (spec.partition("==") for spec in stack.compiler.wheels):
            packages.wheel(name, version, **OLD)
    for name, _, floor in (line.partition(">=") for line in stack.requirements):
        packages.wheel(name, floor or "1.0", **OLD)
    for build in stack.builds:
        if build.origin == "conda":
            packages.conda(build.distribution, build.release, build="cuda112_0", **OLD)
        elif build.origin == "index":
            version = f"{build.release}+{build.variant}"
            index.publish(build.variant, fatbins.wheel(scratch, build.distribution, version))
        else:
            packages.wheel(build.distribution, build.release, **OLD)


def store(folder, scratch):
    (folder / "recipes").mkdir(parents=True)
    recipes = WITH_COMPILER if folder.name == "compiler" else RECIPES
    packages, index = Packages(scratch), TorchIndex()
    os.environ |= {"HOME": str(scratch), "ENVSMITH_TORCH_INDEX": index.url}
    os.environ["STORED_PYTHON"] = str(Path(sys.executable).resolve())
    for name, (request, target) in recipes.items():
        (folder / f"recipes/{name}.yml").write_text(recipe_text(name, request, target, version=2))
        resolution = envsmith.resolve(envsmith.Request(**request), envsmith.find_target(**target))
        add_stack(packages, index, resolution.stack, resolution.target.platform, scratch)
    with Mirror(packages) as mirror:
        there = {"env": serve_as_channel(mirror, scratch), "cwd": folder, "code": 0}
        run_envsmith("lock", "--all", **there)
        for name in recipes.keys() & PACKED:
            run_envsmith("pack", "--recipe", name, "-o", f"{name}.pack", **there)
    index.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store(Path(__file__).parent.absolute() / "stored" / sys.argv[1], Path(temporary))
