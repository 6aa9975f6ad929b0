"""`python -m tests.compatibility.make_fixtures NAME` stores what users keep, in today's formats.

Run it under Python 3.11 when a format or the interface gains something. A stored folder never changes again.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.compatibility.interface import interface
from tests.conftest import run_envsmith
from tests.mirror import Mirror, basic_packages

CHANNEL = "https://channel.example/lab"
RECIPE = f"""\
version: 1
name: stored
description: Every key that a recipe for the test channel can have.
tensorflow: 2.22.0
python: 3.11
pip: [pandas]
conda: [tool]
channels: [{CHANNEL}]
pins: strict
exclude_newer: 2026-06-01
variables: {{TF_CPP_MIN_LOG_LEVEL: 1}}
targets:
  laptop: {{gpu: none, platform: linux-64, glibc: 2.28}}
"""
WITH_SMOKE = "version: 2\ntorch: 2.7\nsmoke: [python train.py, python test.py]\ntargets: {lab: {gpu: V100}}\n"
FOLDER = "/the/stored/folder"
"""Stands for the stored folder where a file holds its path."""
CONFIG = """\
cache_dir = "cache"
envs_dir = "envs"
conda_mirror = "https://mirror.example/conda-forge"
channel_alias = "https://mirror.example"
pypi_index = "https://mirror.example/simple"
nvidia_index = "https://mirror.example/nvidia"
proxy = "http://proxy.example:3128"
no_proxy = "localhost"
ca_bundle = "config.toml"

[conda_mirrors]
lab = "https://mirror.example/lab"
"""


def stored_python(version):
    """The files of a conda package that names no path of this machine: $STORED_PYTHON is what it runs."""
    return {
        "bin/python": '#!/bin/bash\nexec -a "$0" "$STORED_PYTHON" "$@"\n',
        "pyvenv.cfg": "include-system-site-packages = false\n",
        f"lib/python{version}/site-packages/README.txt": "",
    }


def serve_as_channel(mirror, folder):
    """Variables under which CHANNEL is this mirror, and conda-forge has nothing."""
    config = folder / "site.toml"
    config.write_text(f'[conda_mirrors]\n"{CHANNEL}" = "{mirror.url}/conda"\n')
    empty = json.dumps({"packages": {}}).encode()
    mirror.packages.files |= {f"/empty/{each}/repodata.json": empty for each in mirror.packages.conda_records}
    return mirror.variables() | {
        "ENVSMITH_CONDA_MIRROR": f"{mirror.url}/empty",
        "ENVSMITH_CONFIG": config,
    }


def store(folder, scratch):
    (folder / "recipes").mkdir(parents=True)
    (folder / "recipes/stored.yml").write_text(RECIPE)
    (folder / "config.toml").write_text(CONFIG)
    os.environ |= {"HOME": str(scratch), "STORED_PYTHON": str(Path(sys.executable).resolve())}
    packages = basic_packages(scratch)
    packages.conda("python", "3.11.0", stored_python("3.11"))
    packages.conda("tool", "1.0")
    with Mirror(packages) as mirror:
        there = {"env": serve_as_channel(mirror, scratch), "cwd": folder, "code": 0}
        run_envsmith("lock", "--recipe", "stored", **there)
        run_envsmith("pack", "--recipe", "stored", "-o", "stored.pack", **there)
        built = ("--target", "laptop", "-p", scratch / "env", "--no-verify")
        run_envsmith("create", "--recipe", "stored", *built, **there)
        changed = run_envsmith("add", scratch / "env", "h5py", "--dry-run", "--json", **there)
        run_envsmith("verify", scratch / "env", **there | {"code": 1})
    shutil.copytree(scratch / "env/.envsmith", folder / "environment")
    (folder / "changed.json").write_text(changed.stdout)
    (folder / "smoke.yml").write_text(WITH_SMOKE)
    for file in (folder / "changed.json", *folder.glob("environment/*.json")):
        file.write_text(file.read_text().replace(str(folder), FOLDER).replace(str(scratch), "/scratch"))
    machine = run_envsmith("detect", "--json", gpus="Tesla V100-PCIE-32GB:7.0,Tesla T4:7.5", code=0)
    (folder / "machine.json").write_text(machine.stdout)
    (scratch / "empty").mkdir()
    os.chdir(scratch / "empty")
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(interface(folder))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store(Path(__file__).parent.absolute() / "stored" / sys.argv[1], Path(temporary))
