"""Dockerfiles, READMEs, locks, and a folder that has several files."""

import json
import subprocess
from pathlib import Path

import pytest

from envsmith.errors import InputError
from envsmith.projects.files.markers import Where
from envsmith.system.requirements import parse_pip
from tests.conftest import with_git
from tests.projects.support import read, told, write
from tests.projects_on_disk import repository

DOCKERFILE = """\
# syntax=docker/dockerfile:1
ARG TF=1.13.1
FROM --platform=linux/amd64 tensorflow/tensorflow:${TF}-gpu-py3 AS base
ENV PIP="python3 -m pip --no-cache-dir install" SCIPY=1.2.1
RUN apt-get install -y git && \\
    # the project's own
    $PIP --upgrade pip scipy==$SCIPY 'h5py<3' numpy>=1.16 > /dev/null; pip install -e .
RUN ["pip", "install", "tqdm", "-t", "/opt/more"]
RUN conda install -y -c somewhere ffmpeg=4.2 python=3.6 && pip install six==${UNSET}
CMD pip install never
"""
README = """\
# Painter

Builds on Fancy 2.0, and reaches 98.5 with TensorFlow.

## Requirements

* Python 3.6 or 3.7
* **TensorFlow** 1.12 or 1.14. TensorFlow 2.1 is not supported.
* NumPy, scikit-image and `tqdm`
* OpenCV (3.4.2)
* a GPU, and some patience

## Results

| model | numpy |
|---|---|
| pandas | 0.25 |
"""
README_TABLE = """\
Setup
=====

| package | version |
|---|---|
| PyTorch | 1.7.1 |
| pillow | 8.1.0 |

```console
$ conda create -n painter python=3.8
$ pip install -r requirements.txt wandb
```
"""
README_FREEZE = "My machine has:\n\n    numpy==1.16.4\n    rare-thing==0.3\n    tensorflow-gpu==1.13.1\n"
POETRY_LOCK = """\
package = [
  {name = "tensorflow", version = "2.4.1", category = "main", optional = false},
  {name = "six", version = "1.15.0", category = "main", optional = false},
  {name = "pytest", version = "6.2.0", category = "dev", optional = false},
  {name="mine", version="1", source = {type="git", url="https://h.example/m.git", resolved_reference="abc"}},
]
metadata = {python-versions = "^3.7"}
"""
UV_LOCK = """\
version = 1
requires-python = ">=3.10"
[[package]]
name = "app"
source = {virtual = "."}
dependencies = [
  {name = "tensorflow", version = "2.10.1", marker = "sys_platform == 'win32'"},
  {name = "tensorflow", version = "2.15.0", marker = "sys_platform != 'win32'"},
  {name = "tqdm"},
]
dev-dependencies = {dev = [{name = "pytest"}]}
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{registry = "r"}}\n{more}\n'
    for name, version, more in [
        ("tensorflow", "2.10.1", ""),
        ("tensorflow", "2.15.0", ""),
        ("tqdm", "4.66.1", 'dependencies = [{name = "six"}, {name = "tqdm"}]'),
        ("six", "1.16.0", ""),
        ("pytest", "8.0.0", ""),
    ]
)
PYLOCK = 'lock-version = "1.0"\ncreated-by = "t"\nrequires-python = "==3.11.*"\n' + "".join(
    f'[[packages]]\nname = "{name}"\nversion = "{version}"\nwheels = [{{url = "https://h.example/a.whl"}}]\n'
    for name, version in [("torch", "2.3.1"), ("six", "1.16.0")]
)
GROUPS = """\
[dependency-groups]
base = ["tqdm"]
cpu = ["tensorflow-cpu==2.13.0"]
gpu = [{include-group = "base"}, "tensorflow==2.14.0"]
dev = ["pytest"]
"""
BY_PLATFORM = 'tensorflow==2.10.1; platform_system=="Windows"\ntensorflow==2.15.0; platform_system=="Linux"\n'
BY_POETRY = """\
[tool.poetry.dependencies]
tensorflow = [{version = "2.15.0", platform = "linux"}, {version = "2.10.1", platform = "win32"}]
"""
BY_SETUP = """\
import sys
reqs = []
if sys.platform.startswith("win"):
    reqs.append("tensorflow==2.10.1")
else:
    reqs.append("tensorflow==2.15.0")
setup(install_requires=reqs)
"""


def summary(request):
    releases = " ".join(f"{name} {release}" for name, release in request.releases.items())
    return releases, request.leeway.python, " ".join((*request.pip, *request.conda))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "Dockerfile",
            DOCKERFILE,
            ("tensorflow 1.13.1", "==3.6.*", "scipy==1.2.1 h5py<3 numpy>=1.16 tqdm six ffmpeg==4.2.*"),
        ),
        ("gpu.docker", "FROM nvcr.io/nvidia/tensorflow:20.10-tf1-py3", ("tensorflow 1.15", None, "")),
        ("Dockerfile.gpu", "from nvcr.io/nvidia/tensorflow:21.07-tf2-py3", ("tensorflow 2.5", None, "")),
        ("Dockerfile", "FROM nvcr.io/nvidia/pytorch:21.08-py3", ("torch 1.10", None, "")),
        ("Dockerfile", "FROM pytorch/pytorch:1.9.0-cuda11.1-cudnn8-devel", ("torch 1.9.0+cu111", None, "")),
        (
            "Dockerfile",
            "ARG C=11.3\nFROM nvidia/cuda:$C.1-base\nRUN <<END\npip install torch==1.11.0+cu${C/./}\nEND\n",
            ("torch 1.11.0+cu113", None, ""),
        ),
        (
            "Dockerfile",
            "FROM nvidia/cuda:9.0-devel\nRUN pip install tensorflow-gpu",
            ("tensorflow 1.12", None, ""),
        ),
        (
            "Dockerfile",
            "FROM tensorflow/tensorflow:2.1.0\nRUN pip install tensorflow==2.2.0 && pip install tensorflow",
            ("tensorflow 2.2.0", None, ""),
        ),
        (
            "README.md",
            README,
            ("tensorflow 1.14.0", "==3.7.*", "numpy scikit-image tqdm opencv-python==3.4.2"),
        ),
        ("README.rst", README_TABLE, ("torch 1.7.1", "==3.8.*", "pillow==8.1.0 wandb")),
        ("README", README_FREEZE, ("tensorflow 1.13.1", None, "numpy==1.16.4 rare-thing==0.3")),
        (
            "README.md",
            "    pip\xa0install tensorflow==2.3.0 six or any other",
            ("tensorflow 2.3.0", None, "six"),
        ),
        ("install.sh", "V=2.3.0\npip3 install tensorflow==$V  # and six\n", ("tensorflow 2.3.0", None, "")),
        (
            "poetry.lock",
            POETRY_LOCK,
            ("tensorflow 2.4.1", ">=3.7,<4", "six==1.15.0 mine @ git+https://h.example/m.git@abc"),
        ),
        ("uv.lock", UV_LOCK, ("tensorflow 2.15.0", ">=3.10", "six==1.16.0 tqdm==4.66.1")),
        ("pylock.toml", PYLOCK, ("torch 2.3.1", "==3.11.*", "six==1.16.0")),
        ("pyproject.toml", GROUPS, ("tensorflow 2.14.0", None, "tqdm")),
        (
            "environment.yml",
            "dependencies:\n- pip\n  - tensorflow==1.14\n  - six",
            ("tensorflow 1.14.0", None, "six"),
        ),
        ("environment.yml", "dependencies:\n- tensorflow 1.14|1.15", ("tensorflow 1.15", None, "")),
        (
            "setup.py",
            "base=['six']\nsetup(install_requires=base+['tensorflow==1.14.0'])",
            ("tensorflow 1.14.0", None, "six"),
        ),
        (
            "setup.py",
            "V='1.14.0'\nreqs=['six']\nreqs+=[f'tensorflow=={V}']\nsetup(**dict(install_requires=reqs))",
            ("tensorflow 1.14.0", None, "six"),
        ),
        (
            "requirements.txt",
            "Python 3.6\ntensorflow==1.14.0\n-e git+git@h.example:a/foo.git@abc#egg=foo",
            ("tensorflow 1.14.0", "==3.6.*", "-e git+git@h.example:a/foo.git@abc#egg=foo"),
        ),
        (
            "list.txt",
            "What I have\n\nPackage Version\n--- ---\ntensorflow 2.3.0",
            ("tensorflow 2.3.0", None, ""),
        ),
    ],
)
def test_each_kind_of_file(matrix, name, text, expected):
    assert summary(read(matrix, {name: text}, name)) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": BY_PLATFORM},
        {"pyproject.toml": BY_POETRY},
        {"setup.py": BY_SETUP},
        {"uv.lock": UV_LOCK},
    ],
)
def test_the_targets_platform_chooses_among_releases(matrix, files):
    requests = [read(matrix, files, where=Where(platform)) for platform in ("linux-64", "win-64")]
    assert [each.tensorflow for each in requests] == ["2.15.0", "2.10.1"]
    assert not any(told(each, "files-disagree") for each in requests)


@pytest.mark.parametrize("address", ["git+git@h.example:a/foo.git", "git+ssh://git@h.example:a/foo.git"])
def test_an_address_in_the_form_of_scp_is_a_git_requirement(address):
    parsed = parse_pip(f"-e {address}@abc#egg=foo")
    assert (parsed.name, parsed.url) == ("foo", "git+ssh://git@h.example/a/foo.git@abc#egg=foo")


def test_the_platform_comes_from_the_options(envsmith):
    write({"requirements.txt": BY_PLATFORM})
    answer = envsmith("resolve", "--from", ".", "--gpu", "T4", "--platform", "win-64", "--json", code=0).json
    assert answer["stack"]["tensorflow"] == "2.10.1"


def test_a_folders_files_are_combined(matrix):
    request = read(
        matrix,
        {
            "environment.yml": "dependencies: [python=3.6, ffmpeg, scipy, pandas=0.25]",
            "requirements.txt": "tensorflow==1.14.0\nscipy==1.2.1\npandas==1.0.0",
            "requirements-dev.txt": "pytest",
            "README.md": "## Requirements\n- TensorFlow 1.12\n- matplotlib",
            "examples/other/requirements.txt": "torch==1.4.0",
        },
    )
    assert summary(request) == ("tensorflow 1.14.0", "==3.6.*", "scipy==1.2.1 pandas==1.0.0 ffmpeg")
    assert "environment.yml: python==3.6.*, 1 package" in told(request, "project-file")
    disagreed = told(request, "files-disagree")
    assert "requirements.txt has pandas==1.0.0, and environment.yml has pandas==0.25.*" in disagreed
    assert "README.md has tensorflow==1.12.*" in disagreed


def test_a_lock_outranks_ranges(matrix):
    lock = {"_meta": {"requires": {}}, "default": {"tensorflow": {"version": "==1.14.0"}}}
    request = read(matrix, {"Pipfile": '[packages]\ntensorflow = "*"', "Pipfile.lock": json.dumps(lock)})
    assert (request.tensorflow, told(request, "files-disagree")) == ("1.14.0", "")


def test_a_dockerfile_finds_the_file_that_it_copied(matrix):
    files = {"pins.txt": "tensorflow==2.2.0", "docker/Dockerfile": "FROM a\nRUN pip install -r /app/pins.txt"}
    assert read(matrix, files, "docker/Dockerfile").tensorflow == "2.2.0"


def test_two_releases_in_one_file_are_both_named(matrix):
    request = read(matrix, {"requirements.txt": "tensorflow==1.14.0\ntensorflow-gpu==1.12.0"})
    assert "both tensorflow==1.14.0 and tensorflow-gpu==1.12.0" in told(request, "files-disagree")


def test_what_cannot_be_read_is_said(matrix):
    files = {"requirements.txt": "tensorflow==1.14.0", "setup.py": "print 'old'"}
    assert "cannot read setup.py" in told(read(matrix, files), "file-unread")
    files["setup.py"] = "setup(install_requires=['six'] + more())"
    assert "what setup.py computes" in told(read(matrix, files), "option-ignored")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "cat\ndog\n"),
        ("AUTHORS", "Ada\nGrace\n"),
        ("LICENSE", "Permission is granted, free of charge.\n"),
        ("Makefile", "all:\n"),
        ("README.md", "Painter\n"),
        ("config.json", "{}"),
        ("conda-lock.yml", "metadata: {}\npackage:\n- name: a\n  dependencies: {}\n"),
        ("uv.lock", "version = 1\n[[package]]\nsource = 3\n"),
        ("pyproject.toml", '[dependency-groups]\na = [{include-group = "a"}]'),
        ("broken.ipynb", "[1]"),
    ],
)
def test_no_file_is_mistaken_for_requirements(matrix, name, text):
    with pytest.raises(InputError, match=name) as refusal:
        read(matrix, {name: text}, name)
    assert refusal.value.hint


@with_git
def test_a_git_address_is_cloned_once_and_never_changed(envsmith, home):
    write({"origin/requirements.txt": "tensorflow==1.14.0"})
    repository(Path("origin"))
    subprocess.run(["git", "-C", "origin", "tag", "v1"], check=True)

    def resolve(address, code=0):
        return envsmith("resolve", "--from", address, "--gpu", "none", "--json", code=code).json

    address = Path("origin").absolute().as_uri()
    assert resolve(f"{address}@v1")["stack"]["tensorflow"] == "1.14.0"
    (clone,) = home.rglob("origin-*/requirements.txt")
    clone.write_text("tensorflow==1.13.1")
    assert resolve(f"git+{address}@v1")["stack"]["tensorflow"] == "1.13.1"
    assert "cloning" in resolve(f"{address}@gone", code=4)["error"]["message"]
    assert [path for path in clone.parents[1].iterdir() if path.is_dir()] == [clone.parent]
