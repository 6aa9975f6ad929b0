"""What a user put in a prefix outlasts a rebuild and a removal."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.mirror import CPU, SITE_PACKAGES
from tests.projects_on_disk import project

CREATE = ("create", *CPU, "-p", "env", "--yes", "--no-verify", "--json")
MINE = (
    "bin/myscript",
    "conda-meta/state",
    "etc/conda/activate.d/env_vars.sh",
    f"{SITE_PACKAGES}/mine.pth",
    f"{SITE_PACKAGES}/numpy/notes.txt",
    "results.csv",
)


def put(*paths, text="# mine\n"):
    for path in paths:
        Path("env", path).parent.mkdir(parents=True, exist_ok=True)
        Path("env", path).unlink(missing_ok=True)
        Path("env", path).write_text(text)


def holding(text="# mine\n"):
    files = (path for path in Path("env").rglob("*") if path.is_file())
    return sorted(str(path.relative_to("env")) for path in files if path.read_bytes() == text.encode())


@pytest.fixture(params=["now", "0.1.0"])
def built(request, envsmith, mirror):
    envsmith(*CREATE, code=0)
    envsmith("run", "./env", "python", "-c", "import numpy", env={"PYTHONDONTWRITEBYTECODE": ""}, code=0)
    if request.param == "0.1.0":
        Path("env/.envsmith/written.json").unlink(missing_ok=True)
        # It took a file that was saved during the build for its own.
        record = json.loads((path := Path("env/.envsmith/record.json")).read_text())
        path.write_text(json.dumps(record | {"owned": [*record["owned"], "results.csv"]}))


def test_they_are_named_carried_over_and_left_by_remove(envsmith, built):
    put(*MINE)
    said = envsmith(*CREATE, "--pip", "pandas", code=0).stderr
    assert holding() == list(MINE) and all(f"= {path}" in said for path in MINE)
    assert envsmith("remove", "./env", "--json", code=0).json["kept"] == list(MINE)
    assert len([path for path in Path("env").rglob("*") if not path.is_dir()]) == len(MINE)
    envsmith(*CREATE, code=0)
    assert holding() == list(MINE)


def test_an_edit_or_a_path_that_the_new_build_takes_is_set_aside(envsmith, mirror, built):
    mirror.packages.conda("tool", "1.0", dict.fromkeys(("bin/tool", "data/a", "share/b/c", "NOTES"), "its"))
    edited = ("pip.conf", "share/envsmith/constraints.txt", f"{SITE_PACKAGES}/numpy/__init__.py")
    clashing = (*edited, f"{SITE_PACKAGES}/README.txt", "bin/tool", "data/a", "share/b", "NOTES")
    put(*clashing)
    ran = envsmith(*CREATE, "--conda", "tool", code=0)
    assert holding() == sorted(f"{path}.kept" for path in clashing)
    assert holding("its") == ["NOTES", "bin/tool", "data/a", "share/b/c"]
    assert [each["code"] for each in ran.json["findings"]] == ["file-set-aside"] * len(clashing)
    assert all(f"= {path} (you changed it" in ran.stderr for path in edited)
    put("pip.conf", text="# again\n")
    envsmith(*CREATE, code=0)
    assert (holding("# again\n"), len(holding())) == (["pip.conf.kept-2"], len(clashing))


def test_a_failed_build_gives_back_a_file_that_a_package_replaced(envsmith, mirror, built):
    mirror.packages.conda("tool", "1.0", dict.fromkeys(("data/a", "data/b", "NOTES"), "its"))
    put("data/a", "NOTES")
    envsmith("create", *CPU, "-p", "env", "--yes", "--conda", "tool", code=4)
    assert (holding(), holding("its")) == (["NOTES", "data/a"], [])


def test_a_later_install_goes_and_its_editable_source_stays(envsmith, built):
    source = project(Path("env/src/mine").absolute())
    before = sorted(source.iterdir())
    subprocess.run([find_uv_bin(), "pip", "install", "-p", "env/bin/python", "-e", source], check=True)
    put(f"{SITE_PACKAGES}/old-1.0.egg/old.py")
    said = envsmith(*CREATE, "--pip", "pandas", code=0).stderr
    assert "- mine 1.0 (installed later)" in said and "- old-1.0.egg (installed later)" in said
    assert not [*Path("env", SITE_PACKAGES).glob("mine*"), *holding()]
    assert set(before) <= set(source.iterdir())


def test_an_untouched_copy_is_removed_whole(envsmith, built):
    shutil.copytree("env", "copy", symlinks=True, copy_function=shutil.copy)
    assert envsmith("remove", "./copy", "--json", code=0).json["kept"] == []
    assert not Path("copy").exists()


def test_a_kernel_keeps_what_the_user_added(envsmith, mirror, home):
    mirror.packages.wheel("ipykernel", "6.0")
    envsmith(*CREATE, "--kernel", code=0)
    spec = next(home.rglob("kernel.json"))
    spec.write_text(json.dumps(json.loads(spec.read_text()) | {"env": {"A": "1"}}))
    spec.with_name("logo.svg").write_text("mine")
    envsmith(*CREATE, "--kernel", code=0)
    assert json.loads(spec.read_text())["env"] == {"A": "1"}
    envsmith("remove", "./env", code=0)
    assert [path.name for path in spec.parent.iterdir()] == ["logo.svg"]


def test_what_was_built_unchecked_is_checked_by_the_next_create(envsmith, built):
    ran = envsmith("create", *CPU, "-p", "env", "--json", code=1)
    assert "training-failed" in [each["code"] for each in ran.json["findings"]]
    assert "failed its checks. It is kept" in envsmith("create", *CPU, "-p", "env", code=1).stdout
