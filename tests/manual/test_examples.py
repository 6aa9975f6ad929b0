"""The manual's examples, run as they are written, in a folder that has the files they name.

The channel and index are the tests' own, which lack real releases. So an example that downloads passes once
it has been understood, has resolved, and has asked for its packages. tests/real has the builds.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envsmith.recipe.recipe import parse_recipe
from envsmith.system.settings import load_settings
from tests.fatbins import kernels, tensorflow_wheel
from tests.manual.pages import PAGES, blocks
from tests.mirror import CPU, measure_this_python
from tests.projects_on_disk import repository

LINES = (
    line
    for page in PAGES
    for line in re.findall(r"(?m)^ {4,}((?:.* \| )?envsmith .*)", page.read_text("utf-8"))
)
# A synopsis has brackets.
EXAMPLES = sorted({line.partition(" #")[0].strip() for line in LINES if "[" not in line})
SMI = "GPU 0: Tesla V100-PCIE-32GB (UUID: GPU-1)"
ERROR = "ImportError: libcublas.so.10.0: cannot open shared object file"
FILES = {
    **dict.fromkeys(("nvidia-smi.txt", "node.txt"), SMI),
    **dict.fromkeys(("error.txt", "slurm-1234.out"), ERROR),
    **dict.fromkeys(("requirements.txt", "path/to/project/requirements.txt"), "tensorflow==2.3.0"),
    **dict.fromkeys(("segmentation.yml", "team/recipes/segmentation.yml"), blocks("recipes.md", "yaml")[0]),
    "environment.yml": "dependencies: [tensorflow-gpu=1.15]",
    "train.py": f"import sys; print({ERROR!r})",
    "recipes/small.yml": "tensorflow: 2.22.0\npython: {}.{}\ntargets: {{cpu: {{gpu: none}}}}".format(
        *sys.version_info
    ),
}
PROGRAMS = {
    "sinfo": "echo 'gpu*|localhost|localhost|idle|gpu:v100:1|'",
    "srun": f"echo '0: {SMI}'",
}
LACKING = r"has no cud|No candidates|no channel has|cannot be installed|failed its checks"
NAMED = ("tf1.14-cuda10.0", "tf1.15-cuda10.0", "tf2.10-cuda11.2", "mine")


def write(files, folder):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
        (folder / name).chmod(0o755)


@pytest.fixture
def start(envsmith, mirror, tmp_path, monkeypatch):
    """What each example starts from, and has as its home too."""
    write(FILES, folder := tmp_path / "start")
    write({name: f"#!/bin/sh\n{text}" for name, text in PROGRAMS.items()}, tmp_path / "slurm")
    repository(folder / "team")
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ENVSMITH_ENVS_DIR": "envs",
        "ENVSMITH_DATA_DIR": "data",
        "ENVSMITH_CACHE_DIR": tmp_path / "cache",
        "ENVSMITH_NVIDIA_INDEX": f"{mirror.url}/simple",
        "SLURM_CONF": os.devnull,
        "GIT_CONFIG_COUNT": 1,
        "GIT_CONFIG_KEY_0": f"url.{folder / 'team'}.insteadOf",
        "GIT_CONFIG_VALUE_0": "git@example.org:lab/environments.git",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    measure_this_python(folder / "data")
    there = {"cwd": folder, "code": 0}
    mirror.packages.wheel("tqdm", "1.0")
    made = ("-p", "env", "-o", "locks/tf1.14-cuda10.0", "--pip", "tqdm", "--pip", "pandas", "--no-verify")
    envsmith("create", *CPU, *made, **there)
    write({"env/bin/pip": "#!/bin/sh"}, folder)
    for place in ("venv", "miniconda3/envs/old", *(f"envs/{name}" for name in NAMED)):
        shutil.copytree(folder / "env", folder / place, symlinks=True)
    for place in ("tf1.15-cuda10.0", "segmentation/cluster"):
        shutil.copytree(folder / "locks/tf1.14-cuda10.0", folder / "locks" / place)
    envsmith("pack", "./env", "-o", "tf115.pack", **there)
    envsmith("lock", "--all", **there)
    envsmith("recipe", "add", "lab", variables["GIT_CONFIG_VALUE_0"], **there)
    tensorflow_wheel(folder / "kit/wheels", "2.21.0", kernels("120", "120"), "cp313-cp313-linux_x86_64")
    return folder


@pytest.mark.parametrize("half", [0, 1])
def test_every_command_in_the_manual(start, tmp_path, half):
    assert len(EXAMPLES) > 50
    failures = {}
    for number, example in enumerate(EXAMPLES[half::2]):
        folder = shutil.copytree(start, tmp_path / str(number), symlinks=True)
        if "--recipe segmentation " in example:
            shutil.copy(folder / "segmentation.yml", folder / "recipes")
        if "-o kit" in example:
            shutil.rmtree(folder / "kit")
        env = os.environ | {"HOME": str(folder)}
        env |= {"PATH": f"{tmp_path}/slurm:{env['PATH']}"} if "slurm:" in example else {}
        done = subprocess.run(example, shell=True, cwd=folder, env=env, capture_output=True, text=True)
        command = re.search(r"envsmith (\w+)", example)[1]
        finds_faults = command in ("verify", "diagnose") and done.returncode == 1
        # The environments here are for the CPU, and for this Python alone.
        refuses = done.returncode == 3 and re.match(r"envsmith (resolve --lock|upgrade .*--tf)", example)
        lacks_packages = done.returncode == 4 and re.search(LACKING, done.stdout + done.stderr)
        if not (done.returncode == 0 or finds_faults or refuses or lacks_packages):
            failures[example] = done.stderr[-400:]
    assert not failures, json.dumps(failures, indent=1)


def test_the_recipe_and_the_config_are_read(monkeypatch):
    recipe = parse_recipe(blocks("recipes.md", "yaml")[0], Path("a.yml"), shown="a.yml")
    assert (recipe.request.tensorflow, list(recipe.targets)) == ("2.10", ["cluster", "laptop"])
    Path("site.pem").touch()
    Path("config.toml").write_text(blocks("sites.md", "toml")[0].replace("/etc/ssl/", ""))
    monkeypatch.setenv("ENVSMITH_CONFIG", "config.toml")
    assert load_settings().pypi_index == "https://mirror.example.org/pypi/simple"


def test_the_rule_of_the_architecture_page_works_as_written():
    ask = """
from envsmith import Request, find_target, resolve
from envsmith.resolver.rules import RULES
RULES["It is not on a laptop"] = allows
print([resolve("2.10", gpu).verdict for gpu in ("RTX 3060", "RTX 3060 Laptop")])
"""
    said = subprocess.check_output(
        [sys.executable, "-c", blocks("architecture.md", "python")[0] + ask], text=True
    )
    assert said == "['native', 'incompatible']\n"
