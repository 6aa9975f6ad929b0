"""A command writes over a file only if envsmith wrote it, and nobody has changed it."""

import re
from pathlib import Path

import pytest

from tests.faults.support import tree
from tests.mirror import CPU

DOCKER = ("export", "docker", *CPU, "-o", "image")


def append(path):
    with Path(path).open("a") as file:
        file.write("# mine\n")


@pytest.mark.parametrize("command", ["matrix show --tf 2.10 --gpu T4 --html", "export sbatch ./env -o"])
def test_a_single_file(envsmith, mirror, command):
    envsmith("create", *CPU, "-p", "env", "--no-verify", code=0)
    command, file = (*command.split(), "out"), Path("out")
    append(file)
    assert "did not write it" in envsmith(*command, code=2).stderr and file.read_text() == "# mine\n"
    file.write_text("")
    envsmith(*command, code=0)
    envsmith(*command, code=0)
    as_of_0_1_0 = re.sub(r".*envsmith-digest.*\n", "", file.read_text())
    append(file)
    assert "was changed" in envsmith(*command, code=2).stderr and file.read_text().endswith("# mine\n")
    file.write_text(as_of_0_1_0)
    assert "kept" not in envsmith(*command, code=0).stderr
    file.write_text(as_of_0_1_0 + "# mine\n")
    assert "out.kept" in envsmith(*command, code=0).stderr
    assert Path("out.kept").read_text().endswith("# mine\n")


@pytest.mark.parametrize("edited", ["Dockerfile", "build/build.sh"])
def test_an_edit_stops_an_export(envsmith, mirror, edited):
    envsmith(*DOCKER, code=0)
    append(f"image/{edited}")
    before = tree("image")
    assert f"{edited} was changed" in envsmith(*DOCKER, "--pip", "pandas", code=2).stderr
    assert tree("image") == before


def test_what_was_added_stays_and_what_is_no_longer_written_goes(envsmith, mirror, tmp_path):
    wheel = mirror.packages.wheel("local", "1.0")
    envsmith(*DOCKER, "--pip", wheel, code=0)
    append("image/build/lock/notes.txt")
    envsmith(*DOCKER, code=0)
    assert Path("image/build/lock/notes.txt").exists() and not Path("image/build/packages").exists()


def test_an_export_of_0_1_0_is_kept_where_it_differs(envsmith, mirror):
    envsmith(*DOCKER, code=0)
    Path("image/.envsmith-export.json").unlink(missing_ok=True)
    append("image/Dockerfile")
    append("image/build/notes.txt")
    assert "Dockerfile.kept" in envsmith(*DOCKER, code=0).stderr
    assert sorted(path.name for path in Path("image").glob("*.kept")) == ["Dockerfile.kept", "build.kept"]
    assert Path("image/build.kept/notes.txt").exists()
