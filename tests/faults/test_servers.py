"""Downloads that go wrong, for good or once."""

import threading
from pathlib import Path

import pytest

from tests.conftest import slow
from tests.fatbins import wheel
from tests.faults.support import BUILD_NEW, assert_clear_error, assert_new_is_whole, build_old, start, tree
from tests.mirror import CPU

IMPATIENT = {"ENVSMITH_NETWORK_TIMEOUT": "1", "UV_HTTP_RETRIES": "1"}
FILES = pytest.mark.parametrize("file", ["tool-", "large-", "bulk-"], ids=["py-rattler", "own", "uv"])


def stall(handler, data):
    handler.reply_partly(data)
    threading.Event().wait(60)


def corrupt(handler, data):
    middle = len(data) // 2
    handler.reply(200, data=data[:middle] + bytes(64) + data[middle + 64 :])


FAULTS = {
    "truncated": lambda handler, data: handler.reply_partly(data),
    "corrupt": corrupt,
    "stalled": stall,
    "silent": lambda handler, data: threading.Event().wait(60),
    "login page": lambda handler, data: handler.reply(200, "text/html", b"<html>Sign in</html>"),
    **{str(status): lambda handler, data, status=status: handler.reply(status) for status in (404, 429, 503)},
}


def spoil(mirror, part, fault, times=1000):
    turns = iter(range(times))

    def answer(handler, path):
        found = part in path and mirror.packages.answer(path)
        if not found or next(turns, None) is None:
            return False
        FAULTS[fault](handler, found[1])
        return True

    mirror.fault = answer


@FILES
@pytest.mark.slow
def test_a_download_that_keeps_failing(envsmith, locks, file):
    before = build_old()
    for fault in FAULTS:
        spoil(locks, file, fault)
        ran = envsmith(*BUILD_NEW, env=IMPATIENT, code=4)
        assert_clear_error(ran, "download-failed", "hash-mismatch")
        assert (file[:-1] in ran.stderr, tree("env")) == (True, before), fault
    locks.fault = None
    envsmith(*BUILD_NEW, code=0)
    assert_new_is_whole()


@FILES
@pytest.mark.parametrize("fault", ["truncated", *slow("429", "503")])
def test_a_download_that_fails_once(envsmith, locks, file, fault):
    spoil(locks, file, fault, times=1)
    envsmith(*BUILD_NEW, code=0)
    assert_new_is_whole()


@FILES
def test_a_file_that_is_not_the_locked_one(envsmith, locks, tmp_path, file):
    before, genuine = build_old(), dict(locks.packages.files)
    for name in ("tool", "large"):
        locks.packages.conda(name, "1.0", {"share/other": ""})
    other = wheel(tmp_path, "bulk", "1.0", {"bulk.py": "other"})
    locks.packages.files[f"/files/{other.name}"] = other.read_bytes()
    locks.packages.files |= {path: data for path, data in genuine.items() if file not in path}
    assert_clear_error(envsmith(*BUILD_NEW, code=4), "hash-mismatch")
    assert tree("env") == before
    locks.packages.files = genuine
    envsmith(*BUILD_NEW, code=0)
    assert_new_is_whole()


@pytest.mark.parametrize("page", ["repodata.json", "simple/numpy"])
@pytest.mark.slow
def test_an_index_that_fails_while_locking(envsmith, mirror, page):
    for fault in ("truncated", "stalled", "login page", "503"):
        spoil(mirror, page, fault)
        ran = envsmith("lock", *CPU, "-o", "lock", "--json", env=IMPATIENT, code=4)
        assert_clear_error(ran, "pip-conflict" if "login page" in ran.stderr else "download-failed")
        assert not Path("lock").exists(), fault
    mirror.fault = None
    envsmith("lock", *CPU, "-o", "lock", code=0)


def test_a_pack_whose_download_fails_leaves_no_file(envsmith, locks):
    for fault in ("truncated", "corrupt", "stalled", "404"):
        spoil(locks, "tool-", fault)
        ran = envsmith("pack", "--lock", "new", "-o", "out/one.pack", "--json", env=IMPATIENT, code=4)
        assert_clear_error(ran, "download-failed", "hash-mismatch")
        assert list(Path("out").iterdir()) == [], fault
    spoil(locks, "tool-", "stalled", times=1)
    envsmith("pack", "--lock", "new", "-o", "out/one.pack", env=IMPATIENT, code=0)


ANSWER_AS_PYTHON_ENDS = """
import asyncio, time
from envsmith.solving.conda_solver import CondaSolver
from envsmith.system.settings import load_settings

loop = asyncio.SelectorEventLoop
wake = loop._write_to_self
loop._write_to_self = lambda self: (wake(self), time.sleep(0.3))

class SlowToEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.6)

time.last = SlowToEnd()
print(len(CondaSolver(["conda-forge"], "linux-64", "2.17", load_settings()).records(["python"])))
"""


def test_py_rattlers_thread_is_not_cut_off_at_the_exit(mirror):
    child = start(launcher=("-c", ANSWER_AS_PYTHON_ENDS))
    assert (*child.communicate(timeout=60), child.returncode) == ("1\n", "", 0)
