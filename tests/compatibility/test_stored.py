"""What was stored with a release, and programs written against it, keep working."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from envsmith.recipe.recipe import read_recipe
from envsmith.system.settings import load_settings
from tests.compatibility.interface import interface, keys_of
from tests.compatibility.make_fixtures import CHANNEL, FOLDER, serve_as_channel
from tests.mirror import PYTHON, Mirror, Packages

WHOLE_SETS = sorted(path.parent for path in Path(__file__).parent.glob("stored/*/interface.txt"))
SHOW = "import os, pandas; print(pandas.__version__, os.environ['TF_CPP_MIN_LOG_LEVEL'])"


@pytest.fixture(params=WHOLE_SETS, ids=lambda path: path.name)
def stored(request, any_python):
    return Path(shutil.copytree(request.param, "stored")).absolute()


@pytest.mark.parametrize("stored", WHOLE_SETS[:1], indirect=True)
def test_nothing_of_the_interface_is_gone(stored):
    promised = {line for each in WHOLE_SETS for line in (each / "interface.txt").read_text().splitlines()}
    assert len(promised) > 500
    assert sorted(promised - interface(stored)) == []


def test_the_recipe_reads_whole_and_its_lock_is_fresh(envsmith, stored):
    recipe = envsmith("recipe", "show", "stored", "--json", cwd=stored, code=0).json
    recipe = recipe.get("recipe", recipe)
    assert {
        key: recipe[key] for key in ("tensorflow", "python", "pip", "conda", "channels", "exclude_newer")
    } == {
        "tensorflow": "2.22.0",
        "python": "3.11",
        "pip": ["pandas"],
        "conda": ["tool"],
        "channels": [CHANNEL],
        "exclude_newer": "2026-06-01",
    }
    assert recipe["targets"]["laptop"]["glibc"] == "2.28"
    assert (
        envsmith("lock", "--all", "--check", "--json", cwd=stored, code=0).json["locks"][0]["status"]
        == "fresh"
    )


def test_a_recipe_with_smoke_commands_reads_whole():
    file = Path(__file__).with_name("stored") / "0.2.0/smoke.yml"
    assert read_recipe(file).smoke == ("python train.py", "python test.py")


def test_the_machine_file_reads_whole(envsmith, stored):
    read = envsmith("detect", "--machine", stored / "machine.json", "--json", code=0).json
    saved = json.loads((stored / "machine.json").read_text())
    assert len(saved["gpus"]) == 2 and {key: read[key] for key in saved} == saved


def test_the_config_reads_whole(stored, monkeypatch):
    monkeypatch.setenv("ENVSMITH_CONFIG", str(stored / "config.toml"))
    settings = load_settings()
    assert (settings.cache_dir, settings.envs_dir, settings.ca_bundle) == tuple(
        stored / name for name in ("cache", "envs", "config.toml")
    )
    addresses = (settings.channel_alias, settings.pypi_index, settings.nvidia_index)
    assert addresses == tuple(f"https://mirror.example{path}" for path in ("", "/simple", "/nvidia"))
    assert (settings.proxy, settings.no_proxy) == ("http://proxy.example:3128", "localhost")
    assert dict(settings.conda_mirrors) == {
        name: f"https://mirror.example/{name}" for name in ("lab", "conda-forge")
    }


def packages_in(stored, folder):
    packages = Packages(folder)
    with zipfile.ZipFile(stored / "stored.pack") as pack:
        pack.extractall("unpacked")
    packages.files = {
        f"/conda/linux-64/{file.name}": file.read_bytes() for file in Path("unpacked/conda").iterdir()
    }
    for file in Path("unpacked/wheels").iterdir():
        packages.upload(file.name.partition("-")[0], file)
    return packages


def test_the_lock_builds(envsmith, stored, tmp_path):
    with Mirror(packages_in(stored, tmp_path)) as mirror:
        there = serve_as_channel(mirror, tmp_path)
        envsmith(
            "create", "--lock", stored / "locks/stored/laptop", "-p", "env", "--no-verify", env=there, code=0
        )
    assert envsmith("run", "./env", "python", "-c", SHOW, code=0).stdout == "2.0.0 1\n"


def test_the_pack_builds_and_the_environments_record_still_owns_it(envsmith, stored):
    build = ("create", "--pack", stored / "stored.pack", "-p", "env", "--no-verify", "--json")
    envsmith(*build, code=0)
    digests = json.loads(Path("env/.envsmith/written.json").read_text())
    shutil.rmtree("env/.envsmith")
    shutil.copytree(stored / "environment", "env/.envsmith")
    for noted in Path("env/.envsmith").glob("written.json"):
        # The scripts hold their prefix, so the stored digests are of other bytes.
        noted.write_text(json.dumps({path: digests[path] for path in json.loads(noted.read_text())}))
    assert envsmith("run", "./env", "python", "-c", SHOW, code=0).stdout == "2.0.0 1\n"
    assert [each["recipe"] for each in envsmith("list", "--json", code=0).json["environments"]] == ["stored"]
    assert envsmith(*build, code=0).json["environment"]["changed"] is False
    for link in filter(Path.is_symlink, Path("env/lib").glob("python3.*")):
        link.unlink()  # The launcher in conftest.py made it, so `remove` would keep it as the user's.
    assert envsmith("remove", "./env", "--json", code=0).json["kept"] == []


@pytest.mark.skipif(PYTHON != "3.11", reason="solving takes the lock's own Python")
def test_the_environment_can_be_shown_and_changed(envsmith, stored, packages, tmp_path):
    envsmith("create", "--pack", stored / "stored.pack", "-p", "env", "--no-verify", code=0)
    shutil.rmtree("env/.envsmith")
    shutil.copytree(stored / "environment", "env/.envsmith")
    for origin in Path("env/.envsmith").glob("origin.json"):
        origin.write_text(origin.read_text().replace(FOLDER, str(stored)))
    shown = envsmith("show", "./env", "--json", code=0).json
    assert (shown["request"]["pip"], shown["request"]["conda"]) == (["pandas"], ["tool"])
    assert shown["command"].startswith("envsmith create --") and not shown["drift"]["changed"]
    packages.conda("tool", "1.0")
    with Mirror(packages) as mirror:
        there = {"env": serve_as_channel(mirror, tmp_path), "cwd": stored, "code": 0}
        changed = envsmith("add", tmp_path / "env", "h5py", "--no-verify", "--json", **there).json
    assert changed["changes"] == ["+ h5py 3.0.0"]
    for earlier in stored.glob("changed.json"):
        assert set(keys_of(json.loads(earlier.read_text()), "")) <= set(keys_of(changed, ""))
        assert shown["command"].startswith("envsmith create --recipe") and not shown["verification"]["passed"]
    assert "pip: [pandas, h5py]\n" in (stored / "recipes/stored.yml").read_text()
    envsmith("lock", "--all", "--check", cwd=stored, code=0)
