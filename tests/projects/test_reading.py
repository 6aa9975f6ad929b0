"""From a project's file to a request."""

import os
import shlex
from pathlib import Path

import pytest

from envsmith.errors import InputError
from envsmith.projects.request import request_from_project
from tests.conftest import with_git
from tests.projects_on_disk import repository

WINDOWS_EXPORT = """\
name: null
channels: [defaults]
dependencies:
  - _tflow_select=2.1.0=gpu
  - ca-certificates=2020.1.1=0
  - cudatoolkit=10.0.130=0
  - ffmpeg=4.2.2=he774522_0
  - libpng=1.6.37=h2a8f88b_0
  - numpy=1.18.1=py37h93ca92e_0
  - openssl=1.1.1=he774522_0
  - py-opencv=3.4.2=py37hc319ecb_0
  - python=3.7.6=h60c2a47_2
  - tensorflow-gpu=1.14.0=h0d30ee6_0
  - vs2015_runtime=14.16=hf0eaf9b_1
  - wincertstore=0.2=py37_0
  - pip:
    - numpy==1.16.4
prefix: C:\\Users\\me: old\\envs\\tf
"""
CONDA_LIST = """\
# packages in environment at /opt/envs/old:
#
# Name                    Version                   Build  Channel
libgcc-ng                 9.1.0                hdf63c60_0
python                    3.6.9                h265db76_0
scipy                     1.3.1            py36h7c811a0_0
tensorflow-gpu            1.13.1                   pypi_0    pypi
"""
CASES = {
    "environment.yml": (
        WINDOWS_EXPORT,
        "1.14.0",
        "==3.7.6",
        "opencv-python==3.4.2 numpy==1.16.4",
        "ffmpeg==4.2.2",
    ),
    "by-hand.yaml": (
        "dependencies:\n- python>=3.6\n- conda-forge::tensorflow 2.4\n- pandas=1.1\n- imagemagick\n",
        "2.4",
        ">=3.6",
        "",
        "pandas==1.1.* imagemagick",
    ),
    "list.txt": (CONDA_LIST, "1.13.1", "==3.6.9", "scipy==1.3.1", ""),
    "export.txt": (
        "python=3.7.4=h265db76_1\ntensorflow=2.0.0=gpu_py37h768510d_0\ntqdm=4.36.1=py_0\n",
        "2.0.0",
        "==3.7.4",
        "tqdm==4.36.1",
        "",
    ),
    "requirements.txt": (
        "-i https://example.org/simple\nTensorFlow_GPU == 1.15  # old\nsix==1.12.0 \\\n"
        "  --hash=sha256:00\npkg-resources==0.0.0\nh5py @ file:///tmp/build/h5py_1/work\n",
        "1.15.0",
        None,
        "six==1.12.0 h5py",
        "",
    ),
    "pip-list.txt": (
        "Package    Version\n---------- -------\ntensorflow 2.0.0b1\nsix        1.12.0\n",
        "2.0.0",
        None,
        "six==1.12.0",
        "",
    ),
    "url.txt": (
        "https://example.org/tensorflow_gpu-1.4.0-cp36-cp36m-linux_x86_64.whl\n",
        "1.4.0",
        None,
        "",
        "",
    ),
    "Pipfile": (
        '[packages]\ntensorflow = "~=2.3.0"\ngym = {version = "*", extras = ["atari"]}\n'
        '[dev-packages]\npytest = "*"\n[requires]\npython_version = "3.7"\n',
        "2.3",
        "==3.7",
        "gym[atari]",
        "",
    ),
    "pyproject.toml": (
        '[project]\nrequires-python = ">=3.8"\ndependencies = ["tqdm"]\n'
        '[project.optional-dependencies]\ngpu = ["tensorflow[and-cuda]==2.15.*"]\n',
        "2.15",
        ">=3.8",
        "tqdm",
        "",
    ),
    "poetry.toml": (
        '[tool.poetry.dependencies]\npython = "^3.7"\ntensorflow = "~2.2"\nclick = "^7.1"\n',
        "2.2",
        ">=3.7,<4",
        "click>=7.1,<8",
        "",
    ),
    "setup.cfg": (
        "[options]\ninstall_requires =\n    tensorflow>=2.4,<2.7\n    tqdm\n",
        "<2.7,>=2.4",
        None,
        "tqdm",
        "",
    ),
    "setup.py": (
        "open('ran', 'w')\nNEEDS = ['tensorflow==1.12.0', 'six']\nsetup(install_requires=NEEDS)\n",
        "1.12.0",
        None,
        "six",
        "",
    ),
}


def read(matrix, name, text=None, **options):
    if text is not None:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return request_from_project(Path(name), matrix, **options)


def said(request):
    return "\n".join(note.message for note in request.leeway.notes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_file_however_it_was_saved(matrix, name, encoding):
    text, *expected = CASES[name]
    Path(name).write_text(text, encoding=encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    request = read(matrix, name)
    assert [
        request.tensorflow,
        request.leeway.python,
        " ".join(request.pip),
        " ".join(request.conda),
    ] == expected
    assert os.listdir() == [name]


def test_all_that_is_left_out_is_said(matrix):
    notes = said(read(matrix, "environment.yml", WINDOWS_EXPORT))
    assert all(
        name in notes
        for name in ("_tflow_select", "cudatoolkit", "libpng", "vs2015_runtime", "wincertstore", "defaults")
    )


def test_includes_and_constraints(matrix):
    read(matrix, "sub/base.txt", "tensorflow\nscipy\n")
    Path("sub/base.txt").write_text("-r ../requirements.txt\ntensorflow\nscipy\n")
    Path("pins.txt").write_text("tensorflow==2.1.0\nscipy==1.4.1\nunused==1\n")
    request = read(
        matrix,
        "requirements.txt",
        "-r sub/base.txt\n--constraint=pins.txt\n-e git+https://example.org/a.git@v1#egg=a\n",
    )
    assert (request.tensorflow, request.pip) == (
        "2.1.0",
        ("scipy==1.4.1", "-e git+https://example.org/a.git@v1#egg=a"),
    )


def test_a_folder_gives_the_file_that_names_tensorflow_and_says_which(matrix):
    read(matrix, "requirements.txt", "sphinx\n")
    Path("notes.txt").write_text("Dear diary, ...\n")
    read(matrix, "envs/cpu.yml", "dependencies: [tensorflow=1.13]\n")
    read(matrix, "envs/gpu.yml", "dependencies: [tensorflow-gpu=1.14]\n")
    request = read(matrix, ".")
    assert (request.tensorflow, request.pip) == ("1.14.0", ("sphinx",))
    assert f"Read requirements.txt, {Path('envs/gpu.yml')}. Others" in said(request)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tensorflow\n", "latest"),
        ("tensorflow>=1.12\n", "1.15"),
        ("tensorflow\nkeras==2.2.4\nnumpy==1.16.2\n", "1.13"),
        ("tensorflow-gpu\ntensorflow-addons==0.12.1\n", "2.4"),
        ("tensorflow>=2\nnumpy==1.21.0\npandas==1.3.0\nscipy==1.10.0\n", "2.7"),
    ],
)
def test_the_era_of_an_unpinned_release(matrix, text, expected):
    request = read(matrix, "requirements.txt", text)
    assert (request.tensorflow, f"{expected} was chosen" in said(request)) == (expected, True)


@with_git
def test_the_files_git_date_tells_the_era(matrix, monkeypatch):
    Path("requirements.txt").write_text("tensorflow\n")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2019-08-01T12:00:00")
    repository(Path())
    assert read(matrix, "requirements.txt").tensorflow == "1.14"


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("requirements.txt", "six\nthis is prose\n-r gone.txt\n", r"(?s)txt:2.*txt:3"),
        ("environment.yml", "dependencies:\n  - a\n - b\n", "environment.yml:3"),
        ("pyproject.toml", "[project\n", "line 1"),
        ("empty.txt", "# nothing\n", "lists no packages"),
    ],
)
def test_a_broken_file_is_a_clear_error(matrix, name, text, fault):
    with pytest.raises(InputError, match=fault):
        read(matrix, name, text)


def test_resolve_lists_what_must_give_way_and_strict_refuses(envsmith):
    Path("requirements.txt").write_text("tensorflow-gpu==1.15.2\nnumpy==1.20.2\nh5py==2.10.0\n")
    asked = ("resolve", "--from", ".", "--gpu", "T4", "--json")
    assert [
        w["message"].split()[0]
        for w in envsmith(*asked, code=0).json["warnings"]
        if w["code"] == "pin-must-change"
    ] == ["numpy==1.20.2"]
    assert [reason["code"] for reason in envsmith(*asked, "--strict", code=3).json["reasons"]] == [
        "numpy-too-new"
    ]


def test_alternatives_keep_the_project(envsmith):
    Path("my env.yml").write_text("dependencies: [python=3.6, tensorflow-gpu=1.13, pandas]\n")
    alternatives = envsmith("resolve", "--from", "my env.yml", "--gpu", "A100", "--json", code=3).json[
        "alternatives"
    ]
    for alternative in alternatives:
        assert shlex.split(alternative["command"]).count("my env.yml") == 1
        if alternative["kind"] != "source-build":
            envsmith("resolve", *shlex.split(alternative["command"])[2:], code=0)


def test_recipe_init_keeps_the_pins_flexible(envsmith):
    Path("environment.yml").write_text(
        "dependencies: [python=3.5, tensorflow=1.15, pandas=0.25, pip: [six]]\n"
    )
    envsmith("recipe", "init", "old", "--from", "environment.yml", code=0)
    shown = envsmith("recipe", "show", "old.yml", "--json", code=0).json
    assert [shown[key] for key in ("tensorflow", "python", "conda", "pip", "pins")] == [
        "1.15",
        "3.6",
        ["pandas==0.25.*"],
        ["six"],
        "flexible",
    ]
