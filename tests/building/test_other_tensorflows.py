"""What pip, easy_install and setup.py add to an environment after it is built."""

import ensurepip
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import slow
from tests.mirror import CPU, RELEASE, SITE_PACKAGES

CREATE = ("create", *CPU, "-p", "env", "--no-verify", "--json")
SITE = Path("env", SITE_PACKAGES)


def findings(envsmith, code):
    return [each for each in envsmith("verify", "./env", "--json").json["findings"] if each["code"] == code]


def pip(mirror, *arguments):
    """The real pip, from the wheel that Python ships."""
    (wheel,) = Path(ensurepip.__file__).with_name("_bundled").glob("pip-*.whl")
    site = {"PIP_INDEX_URL": f"{mirror.url}/simple", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return subprocess.run(
        ["env/bin/python", wheel / "pip", *arguments], env=os.environ | site, capture_output=True, text=True
    )


@pytest.mark.parametrize("options", [(), *slow(("--upgrade", "--force-reinstall"))])
def test_pip_installs_what_asks_for_tensorflow_by_another_name(envsmith, mirror, options):
    mirror.packages.wheel("tensorflow-cpu", RELEASE, {"tensorflow/__init__.py": "another"})
    mirror.packages.wheel("addon", "1.0", requires=["tensorflow-cpu>=2.3"])
    mirror.packages.wheel("future-addon", "1.0", requires=["tensorflow-cpu>=3"])
    envsmith(*CREATE, code=0)
    before = (SITE / "tensorflow/__init__.py").read_text()
    assert "cpu" not in pip(mirror, "freeze").stdout
    installed = pip(mirror, "install", *options, "addon")
    assert installed.returncode == 0, installed.stderr
    assert pip(mirror, "check").returncode == 0
    assert pip(mirror, "install", "future-addon").returncode == 1
    assert [each["evidence"] for each in findings(envsmith, "lock-drift")] == [["addon 1.0"]]
    assert envsmith(*CREATE, code=0).json["environment"]["changed"] is False
    Path("requirements.txt").write_text(pip(mirror, "freeze").stdout)
    assert pip(mirror, "install", "-r", "requirements.txt").returncode == 0
    again = envsmith("resolve", "--from", "requirements.txt", "--gpu", "none", "--json", code=0)
    assert again.json["stack"]["tensorflow"] == RELEASE
    assert pip(mirror, "uninstall", "-y", "tensorflow-cpu").returncode == 0
    assert (SITE / "tensorflow/__init__.py").read_text() == before


def lay_egg(name, *, zipped, first):
    egg = SITE / f"{name.replace('-', '_')}-1.13.1-py3.egg"
    for path, text in {
        "tensorflow/__init__.py": "",
        "EGG-INFO/PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: 1.13.1\n",
    }.items():
        Path("egg", path).parent.mkdir(parents=True)
        Path("egg", path).write_text(text)
    shutil.move(shutil.make_archive("egg", "zip", "egg") if zipped else "egg", egg)
    to_front = "import sys; sys.path.sort(key=lambda each: not each.endswith('.egg'))\n"
    (SITE / "easy-install.pth").write_text(f"./{egg.name}\n{to_front * first}")
    return egg


@pytest.mark.parametrize(
    ("name", "zipped", "first"),
    [("tensorflow", True, True), ("tensorflow", False, False), ("tensorflow-gpu", False, True)],
)
def test_a_tensorflow_that_came_as_an_egg(envsmith, mirror, name, zipped, first):
    envsmith(*CREATE, code=0)
    egg = lay_egg(name, zipped=zipped, first=first)
    (drift,) = findings(envsmith, "lock-drift")
    assert (drift["severity"], drift["evidence"]) == ("error", [f"{name} 1.13.1 is a second TensorFlow"])
    shutil.rmtree("env/.envsmith")
    (second,) = findings(envsmith, "second-tensorflow")
    assert second["severity"] == ("error" if first else "warning")
    assert f"{name} 1.13.1 is in {egg.absolute()}" in second["evidence"] and egg.name in second["fix"]


def test_what_setup_py_installed_is_not_taken_for_condas(envsmith, mirror):
    envsmith(*CREATE, code=0)
    assert findings(envsmith, "lock-drift") == []
    (SITE / "old-1.0.egg-info").write_text("Metadata-Version: 1.1\nName: old\nVersion: 1.0\n")
    assert [each["evidence"] for each in findings(envsmith, "lock-drift")] == [["old 1.0"]]


def test_a_conda_package_that_was_made_with_pip_is_no_drift(envsmith, mirror):
    envsmith(*CREATE, code=0)
    record = SITE / "old-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: old\nVersion: 1.0\n")
    (record / "INSTALLER").write_text("pip\n")
    assert [each["evidence"] for each in findings(envsmith, "lock-drift")] == [["old 1.0"]]
    owner = next(Path("env/conda-meta").glob("python-*.json"))
    listing = json.loads(owner.read_text())
    listing["files"].append(f"{SITE_PACKAGES}/{record.name}/METADATA")
    owner.write_text(json.dumps(listing))
    assert findings(envsmith, "lock-drift") == []


@pytest.mark.parametrize("zipped", [True, False])
def test_building_again_ends_a_second_tensorflow(envsmith, mirror, zipped):
    envsmith(*CREATE, code=0)
    lay_egg("tensorflow", zipped=zipped, first=True)
    envsmith(*CREATE, "--yes", code=0)
    assert findings(envsmith, "lock-drift") == findings(envsmith, "second-tensorflow") == []
