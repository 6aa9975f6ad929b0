import os
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from envsmith.building.sizes import Size, in_units, size_of
from tests.faults.support import start, tree
from tests.mirror import CPU

CREATE = ("create", *CPU, "--no-verify")
BACKEND = """
import zipfile
INFO = "old_tool-1.0.dist-info/"
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/old_tool-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("old_tool.py", "")
        wheel.writestr(INFO + "METADATA", "Metadata-Version: 2.1\\nName: old-tool\\nVersion: 1.0")
        wheel.writestr(INFO + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        rows = [f"{each.filename},,{each.file_size}" for each in wheel.filelist] + [INFO + "RECORD,,"]
        wheel.writestr(INFO + "RECORD", "\\n".join(rows))
    return "old_tool-1.0-py3-none-any.whl"
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVSMITH_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def du(*paths):
    return int(subprocess.check_output(["du", "-scB1", *paths]).split()[-2])


def names_in(folder):
    return {path.name for path in folder.rglob("*") if not path.is_dir()}


def upload_source(packages):
    write("old_tool-1.0/backend.py", BACKEND)
    write(
        "old_tool-1.0/pyproject.toml",
        '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]',
    )
    with tarfile.open("old_tool-1.0.tar.gz", "w:gz") as archive:
        archive.add("old_tool-1.0")
    packages.upload("old-tool", Path("old_tool-1.0.tar.gz"))


def test_cleaning_keeps_what_environments_need_and_at_last_frees_everything(envsmith, mirror, cache):
    upload_source(mirror.packages)
    mirror.packages.wheel("big", "1.0", {"big/one": os.urandom(2_000_000)})
    mirror.packages.wheel("big", "2.0", {"big/two": os.urandom(1_000_000)})
    mirror.packages.conda("tool", "1.0", {"share/three": os.urandom(1_000_000)})
    envsmith(*CREATE, "-p", "old", "--pip", "big==1.0", "--conda", "tool", code=0)
    envsmith(*CREATE, "-p", "new", "--pip", "big==2.0", "--pip", "old-tool", "-o", "lock", code=0)
    new, _ = envsmith("list", "--json", code=0).json["environments"]
    assert new["size_bytes"] == du("new") > new["unshared_bytes"] + 1_000_000
    assert in_units(du("new")) in envsmith("list", code=0).stdout
    Path("old/share/three").write_text("an edit, which outlives the environment")
    assert envsmith("remove", "./old", "--json", code=0).json["kept"]

    # On another disk, an environment has copies, and only its lock says what it needs.
    Path("new").rename("linked")
    shutil.copytree("linked", "new", symlinks=True)
    shutil.rmtree("linked")
    before, disk = tree("."), du(".")
    foreseen = envsmith("cache", "clean", "--dry-run", "--json", code=0).json
    assert envsmith("cache", "size", "--json", code=0).json["reclaimable_bytes"] == foreseen["freed_bytes"]
    assert tree(".") == before
    assert envsmith("cache", "clean", "--json", code=0).json == foreseen | {"dry_run": False}
    assert 2_000_000 < foreseen["freed_bytes"] <= disk - du(".") < foreseen["freed_bytes"] + 100_000
    assert names_in(cache) & {"one", "two", "three"} == {"two"}

    mirror.requests.clear()
    envsmith("create", "--lock", "lock", "-p", "again", "--no-verify", code=0)
    assert mirror.requests == []
    for prefix in ("./new", "./again"):
        envsmith("remove", prefix, code=0)
    assert "Freed" in envsmith("cache", "clean", code=0).stdout
    assert names_in(cache) <= {
        ".envsmith-in-use",
        ".cache.lock",
        ".lock",
        ".git",
        ".gitignore",
        "CACHEDIR.TAG",
    }
    envsmith(*CREATE, "-p", "new", "--pip", "old-tool", code=0)


def test_the_packages_of_a_colleagues_environment_stay(envsmith, mirror, cache, tmp_path):
    envsmith(*CREATE, "-p", "theirs", env={"ENVSMITH_DATA_DIR": tmp_path / "their-data"}, code=0)
    removed = envsmith("cache", "clean", "--json", code=0).json["removed"]
    assert removed and not [path for path in removed if "archive-" in path or "/conda/" in path]


def test_only_envsmiths_own_files_are_deleted(envsmith, cache):
    ours = [
        *("conda/a-1-0/x", "conda/.a-1-0Ab12Cd/x", f"conda-by-hash/{'a' * 64}/x", "repodata/0123abcd.json"),
        *("pythons/linux-64/3.7/.complete", f"compiled/a/{'a' * 32}/wheel.json", "bridge-sources/a-1.whl"),
        *("logs/a-20260101-120000-7.log", f"scratch/{'a' * 16}/x", f"asked/{'a' * 32}"),
    ]
    theirs = [
        *("thesis.tex", "conda/pkgs/b-1-0/info/index.json", "conda/b-1-0/x", "conda/my-own-pins.lock"),
        *("repodata/notes.json", "pythons/linux-64/3.8/x", "compiled/a/b", "logs/train.log", "scratch/run/x"),
        *("uv/notes", f"uv/archive-v0/{'a' * 16}/x", "asked/x", "repositories/lab/x", "../elsewhere/x"),
    ]
    for name in (*ours, *theirs):
        os.utime(write(cache / name).parent, (0, 0))
    write(cache / "conda/a-1-0.lock", "")
    write(cache / "conda/c-1-0.lock", "")
    for link in ("conda/a-1-0/link", "conda/c-1-0", f"scratch/{'b' * 16}"):
        (cache / link).symlink_to(cache.parent / "elsewhere")
    envsmith("cache", "clean", code=0)
    assert [name for name in (*ours, *theirs) if (cache / name).exists()] == theirs


def test_a_linked_folder_and_the_users_own_uv_cache_are_left_alone(envsmith, home):
    cache = home / ".cache"
    files = [write(f"elsewhere/{'a' * 64}/x"), write(cache / f"uv/archive-v0/{'a' * 16}/x")]
    write(cache / "uv/CACHEDIR.TAG")
    (cache / "conda-by-hash").symlink_to(Path("elsewhere").absolute())
    cleaned = envsmith("cache", "clean", "--json", env={"ENVSMITH_CACHE_DIR": cache}, code=0).json
    assert (cleaned["removed"], len(cleaned["notes"])) == ([], 2) and all(map(Path.exists, files))


def test_a_cache_that_is_missing_or_is_a_file(envsmith, cache):
    assert envsmith("cache", "clean", "--json", code=0).json["freed_bytes"] == 0 and not cache.exists()
    write(cache)
    assert "nothing was deleted" in envsmith("cache", "clean", code=2).stderr


@pytest.mark.parametrize(
    ("command", "held"),
    [((*CREATE, "-p", "env"), "/conda/linux-64/pip-25"), (("lock", *CPU), "/simple/numpy")],
    ids=["build", "lock"],
)
def test_cleaning_waits_for_a_running_command(mirror, cache, command, held):
    reached, release = threading.Event(), threading.Event()

    def hold(_, path):
        if path.startswith(held):
            reached.set()
            release.wait(60)

    mirror.fault = hold
    running = start(*command)
    try:
        assert reached.wait(60)
        cleaning = start("cache", "clean")
        assert "Waiting for another envsmith" in cleaning.stderr.readline()
    finally:
        release.set()
    for process in (running, cleaning):
        said = process.communicate()
        assert process.returncode == 0, said


def test_a_file_with_several_names_counts_once(tmp_path):
    file = write("env/a", "x" * 100_000)
    os.link(file, "env/b")
    Path("env/out").symlink_to(write("out/c", "x" * 100_000).parent.absolute())
    assert size_of(Path("env")) == Size(du("env"), du("env"))
    os.link(file, "out/d")
    assert size_of(Path("env")) == Size(du("env"), du("env") - du(file))
    assert list(map(in_units, (0, 999, 1500, 999_999, 9_100_000_000))) == [
        "0 B",
        "999 B",
        "1.5 kB",
        "1.0 MB",
        "9.1 GB",
    ]
