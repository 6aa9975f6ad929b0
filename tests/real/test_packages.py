"""Users' own packages, their tools, and environments made by hand."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.version import Version

from envsmith.scanning.index import Index
from envsmith.system.http import download, open_session
from envsmith.system.settings import load_settings
from tests.conftest import tool
from tests.manual.pages import blocks
from tests.mirror import Mirror, Packages
from tests.projects.support import write
from tests.projects_on_disk import repository
from tests.real.support import LIST_GPUS, listed_gpus, run, trains, under_standin

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("shared_cache")]
KERAS_FITS = (
    "m = keras.Sequential([keras.layers.LSTM(2, input_shape=(3, 1))]); m.compile('sgd', 'mse'); "
    "m.fit([[[[1]] * 3]], [[[1, 1]]])"
)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--tf 1.15 --pip keras --pip scikit-image", f"import keras, skimage; {KERAS_FITS}"),
        (
            "--tf 2.10 --pip tensorflow-addons --pip tensorflow-probability --conda ffmpeg",
            "import tensorflow_addons, tensorflow_probability, subprocess; "
            "subprocess.check_call(['ffmpeg', '-version'])",
        ),
        ("--tf 2.22 --pip pandas", "import pandas"),
    ],
    ids=["1.15", "2.10", "2.22"],
)
def test_more_packages(envsmith, options, code):
    assert (
        "trains, saves" in envsmith("create", *options.split(), "--gpu", "V100", "-p", "env", code=0).stdout
    )
    envsmith("run", "./env", "--", "python", "-c", code, code=0)


@pytest.mark.parametrize(
    "name", ["tf1.14-volta-turing", "tf1.14-keras-lstm", "tf2.5-v100", "tf-latest-mixed-lab"]
)
def test_a_ready_recipe_builds(envsmith, name):
    first = next(iter(envsmith("recipe", "show", name, "--json", code=0).json["targets"]))
    assert (
        "trains, saves" in envsmith("create", "--recipe", name, "--target", first, "-p", "env", code=0).stdout
    )


def test_the_recipe_for_r_works_in_r_and_in_jupyter(envsmith, home):
    from jupyter_client.manager import start_new_kernel

    said = envsmith("create", "--recipe", "tf-for-r", "--target", "gpu", "--kernel", code=0).stdout
    line = (
        next(line for line in said.splitlines() if "RETICULATE_PYTHON" in line).removeprefix("  in R").strip()
    )
    wired = "import os; assert 'envsmith' in os.environ['XLA_FLAGS']"
    script = f'{line}; reticulate::py_run_string("{wired}; {LIST_GPUS}")'
    assert (
        under_standin(f"PATH={os.defpath}", f"HOME={home}", tool("Rscript"), "-e", script).stdout.split()[-1]
        == "1"
    )
    manager, client = start_new_kernel(kernel_name="tf-for-r", startup_timeout=120)
    try:
        code = "import os, tensorflow; assert os.environ['TF_FORCE_GPU_ALLOW_GROWTH'] == 'true'"
        assert client.execute_interactive(code, timeout=300)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    envsmith("remove", "tf-for-r", code=0)
    assert not list(home.rglob("kernel.json"))


def test_the_manuals_python_example():
    assert "'trains'" in run(sys.executable, "-c", blocks("python.md", "python")[0]).stdout


def test_a_team_goes_from_a_recipe_to_training(envsmith, tmp_path, tmp_path_factory):
    Path("lab/recipes").mkdir(parents=True)
    Path("lab/recipes/old.yml").write_text(
        "version: 1\ntensorflow: 1.14\ntargets:\n  cluster: {gpu: V100}\n  laptop: {gpu: none}\n"
    )
    envsmith("lock", "--all", cwd="lab", code=0)
    repository(Path("lab"))
    run("git", "clone", "--bare", "lab", "lab.git")
    run("unshare", "--net", "--map-root-user", tool("envsmith"), "lock", "--all", "--check", cwd="lab")
    member = {
        "env": {"HOME": tmp_path_factory.mktemp("member")},
        "cwd": tmp_path_factory.mktemp("elsewhere"),
        "code": 0,
    }
    envsmith("recipe", "add", "lab", (tmp_path / "lab.git").as_uri(), **member)
    ran = envsmith("create", "--recipe", "lab/old", "--json", gpus="", **member)
    assert "committed lock" in ran.stderr
    assert trains(Path(ran.json["environment"]["prefix"], "bin/python"))


def test_a_pack_builds_with_no_network_and_an_empty_home(envsmith, tmp_path_factory):
    envsmith("pack", "--tf", "1.15", "--gpu", "T4", "--pip", "keras", "-o", "one.pack", code=0)
    bare = ("env", "-i", f"HOME={tmp_path_factory.mktemp('empty')}")
    done = run(
        "unshare",
        "--net",
        "--map-root-user",
        *bare,
        tool("envsmith"),
        "create",
        "--pack",
        "one.pack",
        "-p",
        "env",
    )
    assert "trains, saves" in done.stdout
    assert listed_gpus(Path("env").resolve(), "Tesla T4:7.5") == 1


def test_verify_on_an_environment_made_by_hand(envsmith, conda_forge_only):
    prefix, packages = Path("by-hand").resolve(), ("python=3.7", "pip", "cudatoolkit=10.1")
    run(
        tool("micromamba"),
        "create",
        "--yes",
        "--prefix",
        prefix,
        "--override-channels",
        "--channel",
        "conda-forge",
        *packages,
    )
    run(prefix / "bin/python", "-m", "pip", "install", "--no-compile", "tensorflow-gpu==1.15.0")

    def errors(gpu):
        findings = envsmith("verify", prefix, "--gpu", gpu, "--json", code=1).json["findings"]
        return {each["code"] for each in findings if each["severity"] == "error"}

    assert {"missing-cuda-library", "protobuf-too-new"} <= errors("T4")
    assert "gpu-too-new" in errors("RTX 3090")


def test_the_nvidia_flavor_against_a_mock_of_its_index(envsmith, tmp_path):
    """The mock serves another TensorFlow for Python 3.8 under NVIDIA's name, so this proves only
    envsmith's side.
    """
    settings = load_settings()
    session = open_session(settings)
    offered = Index(settings).wheels("tensorflow-cpu")
    file = next(
        f
        for f in offered
        if (Version(f.version), f.python, f.platform) == (Version("2.4.4"), "3.8", "linux-64")
    )
    download(session, file.url, tmp_path / "real.whl", file.sha256)
    stem = "nvidia_tensorflow-1.15.5+nv22.12"
    with (
        zipfile.ZipFile("real.whl") as real,
        zipfile.ZipFile(mock := tmp_path / f"{stem}-cp38-cp38-linux_x86_64.whl", "w") as copy,
    ):
        for name in (name for name in real.namelist() if "/include/" not in name):
            data = real.read(name)
            if name.endswith("/METADATA"):
                data = data.replace(b"Name: tensorflow-cpu", b"Name: nvidia-tensorflow").replace(
                    b"Version: 2.4.4", b"Version: 1.15.5+nv22.12"
                )
            copy.writestr(
                name.replace("tensorflow_cpu-2.4.4", stem),
                data.replace(b"tensorflow_cpu-2.4.4", stem.encode()) if name.endswith("/RECORD") else data,
            )
    packages = Packages(tmp_path)
    packages.upload("nvidia-tensorflow", mock)
    with Mirror(packages) as index:
        asked = ("--tf", "1.15", "--flavor", "nvidia", "--gpu", "A100,RTX 3090", "-o", "lock")
        ran = envsmith(
            "create",
            *asked,
            "-p",
            "env",
            "--json",
            env={"ENVSMITH_NVIDIA_INDEX": f"{index.url}/simple"},
            code=0,
        )
    assert "unproven-flavor" in [note["code"] for note in ran.json["warnings"]]
    assert {"trains", "libraries-load"} <= {finding["code"] for finding in ran.json["findings"]}


def test_a_project_is_editable_in_python_3_6(envsmith):
    scripts = "entry_points={'console_scripts': ['greet=mine:greet']}"
    setup = f"setup(name='my-app', version='1', packages=['mine'], package_dir={{'': 'src'}}, {scripts})"
    write({"app/setup.py": f"from setuptools import setup\n{setup}", "app/src/mine/__init__.py": ""})
    envsmith("create", "--from", "app", "--tf", "1.12", "--gpu", "none", "-p", "env", code=0)
    write({"app/src/mine/__init__.py": "import sys\ndef greet(): print('edited', sys.version)"})
    assert "edited 3.6" in envsmith("run", "./env", "--", "greet", code=0).stdout
