"""Full, read-only and shared folders, and a damaged cache."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from envsmith.building.intact import linked_from, whole_copies
from envsmith.system.files import write_text
from tests.conftest import Ran
from tests.faults.support import (
    BUILD_NEW,
    BUILD_OLD,
    assert_clear_error,
    assert_new_is_whole,
    contents,
    start,
    tree,
)
from tests.mirror import CPU


class Disk:
    """A small file system at ./disk, in a mount namespace of its own."""

    def __init__(self, holder):
        self._enter = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials", "--wd"]
        self.path = Path(f"/proc/{holder.pid}/root{Path.cwd()}/disk")

    def remount(self, options):
        subprocess.run([*self._enter, "mount", "-o", f"remount,bind,{options}", "disk"], check=True)

    def fill(self):
        with contextlib.suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))

    def envsmith(self, *arguments, **variables):
        command = [*self._enter, sys.executable, "-m", "envsmith", *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        return Ran(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def disk():
    Path("disk").mkdir()
    script = "mount -t tmpfs -o size=350m tmpfs disk && echo mounted && read end"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system gives users no mount namespaces")
        yield Disk(holder)


def on_disk(arguments):
    return ["disk/env" if each == "env" else each for each in arguments]


@pytest.mark.parametrize("cache", ["disk/cache", "cache"])
def test_a_disk_that_fills_up_during_a_replacement(locks, disk, cache):
    assert disk.envsmith(*on_disk(BUILD_OLD), ENVSMITH_CACHE_DIR=cache).code == 0
    (disk.path / "env/thesis.tex").write_text("mine")
    before = tree(disk.path / "env")
    locks.fault = lambda handler, path: "tool-" in path and disk.fill()
    for _ in ("while it builds", "before it starts"):
        assert_clear_error(disk.envsmith(*on_disk(BUILD_NEW), ENVSMITH_CACHE_DIR=cache), "disk-full")
        assert tree(disk.path / "env") == before
    locks.fault = None
    (disk.path / "filler").unlink()
    assert disk.envsmith(*on_disk(BUILD_NEW), ENVSMITH_CACHE_DIR=cache).code == 0
    assert_new_is_whole(disk.path / "env")


def test_a_full_disk_keeps_the_old_lock_and_lets_an_environment_be_removed(locks, disk):
    assert disk.envsmith(*on_disk(BUILD_OLD)).code == 0
    shutil.copytree("old", disk.path / "lock")
    before = tree(disk.path / "lock")
    disk.fill()
    assert_clear_error(disk.envsmith("lock", *CPU, "--pip", "bulk", "-o", "disk/lock", "--json"), "disk-full")
    assert tree(disk.path / "lock") == before
    assert disk.envsmith("remove", "disk/env").code == 0
    assert not (disk.path / "env").exists()


def test_a_read_only_prefix(locks, disk):
    assert disk.envsmith(*on_disk(BUILD_OLD)).code == 0
    before = tree(disk.path)
    disk.remount("ro")
    assert disk.envsmith(*on_disk(BUILD_OLD)).json["environment"]["changed"] is False
    assert disk.envsmith("run", "disk/env", "python", "-c", "import tensorflow").code == 0
    assert_clear_error(disk.envsmith(*on_disk(BUILD_NEW)), "bad-input")
    assert_clear_error(disk.envsmith("remove", "disk/env", "--json"), "bad-input")
    assert_clear_error(disk.envsmith(*BUILD_NEW, ENVSMITH_CACHE_DIR="disk/cache"), "build-failed")
    assert (tree(disk.path), Path("env").exists()) == (before, False)
    disk.remount("rw")
    assert disk.envsmith(*on_disk(BUILD_NEW)).code == 0


def test_two_requests_at_once_for_one_prefix(envsmith, locks):
    children = [start(*BUILD_OLD), start(*BUILD_NEW)]
    said = [child.communicate() for child in children]
    assert [child.returncode for child in children] == [0, 0], said
    winner = contents()
    alone = []
    for command in (BUILD_OLD, BUILD_NEW):
        envsmith(*command, code=0)
        alone.append(contents())
    assert winner in alone


def test_two_prefixes_at_once_from_one_empty_cache(locks):
    children = [start("create", "--lock", "new", "-p", name, "--no-verify") for name in ("one", "two")]
    said = [child.communicate() for child in children]
    assert [child.returncode for child in children] == [0, 0], said
    assert_new_is_whole("one")
    assert_new_is_whole("two")


DAMAGE = {
    "files gone": ("**/7.bin", Path.unlink),
    "files cut short": ("**/7.bin", lambda path: os.truncate(path, 100)),
    "listings gone": ("**/[Rp]*[Dn]", Path.unlink),
    "wheels gone": ("uv/archive-*", shutil.rmtree),
    "all emptied": ("**/*", lambda path: path.is_file() and os.truncate(path, 0)),
    "all garbled": ("**/*", lambda path: path.is_file() and path.write_bytes(b"\xfe garbage" * 9)),
}


def test_a_damaged_cache_is_mended(envsmith, locks, monkeypatch):
    monkeypatch.setenv("ENVSMITH_CACHE_DIR", str(cache := Path("cache").absolute()))
    command = ("create", *CPU, "--conda", "tool", "--pip", "bulk", "-p", "env", "--no-verify")
    envsmith(*command, code=0)
    whole = contents()
    for name, (pattern, damage) in DAMAGE.items():
        shutil.rmtree("env")
        shutil.rmtree("locks")
        assert [damage(path) for path in list(cache.glob(pattern))], name
        envsmith(*command, code=0)
        assert contents() == whole, name


def test_a_first_build_asks_for_nothing_twice(envsmith, locks):
    locks.requests.clear()
    envsmith(*BUILD_NEW, code=0)
    assert [path for path in locks.requests if "bulk" in path]
    assert sorted(locks.requests) == sorted(set(locks.requests))


def test_a_wheel_that_is_whole_in_the_cache_vouches_only_for_links_to_itself(tmp_path):
    files = {"a.py": "1", "a-1.dist-info/WHEEL": "", "a-1.dist-info/RECORD": "a.py,,1\n"}
    for name, text in files.items():
        write_text(tmp_path / "cached" / name, text)
    shutil.copytree(tmp_path / "cached", tmp_path / "linked", copy_function=os.link)
    shutil.copytree(tmp_path / "cached", tmp_path / "copied")
    whole = whole_copies([tmp_path / "cached"])
    assert [linked_from(whole, tmp_path / site) for site in ("linked", "copied")] == [{"a"}, set()]
    os.truncate(tmp_path / "cached/a.py", 0)
    assert not whole_copies([tmp_path / "cached"])


def test_a_verified_build_also_notices_a_change_that_keeps_the_size(envsmith, locks):
    envsmith(*BUILD_NEW, code=0)
    for file in Path("env").rglob("7.bin"):  # They are hard links into the cache.
        file.write_bytes(bytes(8192))
    envsmith("create", "--lock", "new", "-p", "other")  # This TensorFlow cannot train.
    envsmith("create", "--lock", "new", "-p", "other", "--no-verify", code=0)
    assert_new_is_whole("other")
