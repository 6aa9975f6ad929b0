"""kill -9 and Ctrl-C at each stage of a new build and of a replacement."""

import os
import signal
import time
from pathlib import Path

import pytest

from tests.faults.support import BUILD_NEW, THESIS, assert_new_is_whole, build_old, start, tree
from tests.mirror import CPU

STRIKE = Path(__file__).with_name("strike.py")
UNDONE = {
    "planning": r"os.rename .*plan\.json",
    "moving the old one out": r"os.rename .*env/lib'.*moving",
    "installing conda packages": r"subprocess.Popen .*rattler\.worker",
    "installing PyPI packages": r"subprocess.Popen .*'install'.*env/bin/python",
    "wiring": r"os.rename .*_envsmith_startup\.pth",
    "checking": r"subprocess.Popen .*probe\.py",
    "recording": r"os.rename .*record\.json",
}
FINISHED = {
    "setting the old one aside": r"os.rename .*gone-",
    "deleting the old one": r"shutil.rmtree .*gone-",
}
SIGNALS = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])


def strike(number, moment, arguments=BUILD_NEW):
    arguments = [each for each in arguments if each != "--no-verify" or "probe" not in moment]
    child = start(*arguments, launcher=(STRIKE, str(int(number)), moment))
    _, said = child.communicate(timeout=120)
    assert child.returncode == (130 if number == signal.SIGINT else -number), (moment, said)
    assert "Traceback" not in said, said


@SIGNALS
def test_a_new_build_leaves_nothing(envsmith, locks, number):
    for stage, moment in UNDONE.items():
        if "old one" not in stage:
            strike(number, moment)
            if number == signal.SIGKILL:
                assert envsmith("list", "--json", code=0).json["environments"] == []
            # Until the plan is written, nothing tells envsmith's empty folder from the user's.
            if stage == "planning" and number == signal.SIGKILL:
                Path("env").rmdir()
            assert not Path("env").exists(), stage
    envsmith(*BUILD_NEW, code=0)
    assert_new_is_whole()


@SIGNALS
def test_a_replacement_is_undone(envsmith, locks, number):
    before = build_old()
    for stage, moment in UNDONE.items():
        strike(number, moment)
        if number == signal.SIGKILL:
            envsmith("list", code=0)
        assert tree("env") == before, stage
    envsmith(*BUILD_NEW, code=0)
    assert_new_is_whole()


@SIGNALS
@pytest.mark.parametrize("stage", FINISHED)
def test_a_replacement_that_was_complete_stays(envsmith, locks, number, stage):
    build_old()
    strike(number, FINISHED[stage])
    assert envsmith(*BUILD_NEW, code=0).json["environment"]["changed"] is False
    assert_new_is_whole()
    assert THESIS.read_text() == "mine"


def test_a_kill_while_undoing_a_kill(envsmith, locks):
    before = build_old()
    strike(signal.SIGKILL, UNDONE["wiring"])
    for moment in (r"shutil.rmtree .*env/lib", r"os.rename .*old.*moving", r"os.rename .*moving/lib"):
        strike(signal.SIGKILL, moment, ["list"])
    assert "Undid" in envsmith("list", code=0).stderr
    assert tree("env") == before


@pytest.mark.parametrize(
    ("number", "file"),
    [
        (signal.SIGINT, "tool-"),
        (signal.SIGKILL, "large-"),
        (signal.SIGKILL, "bulk-"),
        (signal.SIGTERM, "bulk-"),
    ],
)
def test_in_the_middle_of_a_download(envsmith, locks, number, file):
    before = build_old()

    def half_then_signal(handler, path):
        if file in path and handler.command == "GET":
            handler.reply_partly(locks.packages.files[path])
            (os.killpg if number == signal.SIGINT else os.kill)(child.pid, number)
            time.sleep(1)
            return True
        return False

    locks.fault = half_then_signal
    child = start(*BUILD_NEW)
    assert "Traceback" not in child.communicate(timeout=120)[1] and child.returncode != 0
    if number == signal.SIGKILL:
        envsmith("list", code=0)
    assert tree("env") == before
    locks.fault = None
    envsmith(*BUILD_NEW, code=0)
    assert_new_is_whole()


@SIGNALS
def test_while_writing_a_lock(envsmith, locks, number):
    again = ("lock", *CPU, "--pip", "pandas", "-o", "old")
    strike(number, r"os.rename .*conda-lock\.yml", again)
    for left in Path("old").glob(".*.tmp"):
        os.utime(left, (0, 0))
    envsmith(*again, code=0)
    envsmith(*again, "--check", code=0)
    assert sorted(os.listdir("old")) == ["conda-lock.yml", "environment.yml"]


SIGNAL_DURING_AN_IMPORT = """
import _imp, os, sys, threading, time
from envsmith.cli.app import exit_code_of

def signal_while_holding_the_import_lock():
    _imp.acquire_lock()
    held.set()
    time.sleep(0.3)
    os.kill(os.getpid(), int(sys.argv[1]))
    _imp.release_lock()

exit_code_of(["--version"])
held = threading.Event()
threading.Thread(target=signal_while_holding_the_import_lock).start()
held.wait()
try:
    import wave
except (KeyboardInterrupt, SystemExit):
    print("the lock is held" if _imp.lock_held() else "stopped")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_an_import_leaves_other_threads_free(number):
    said, _ = start(int(number), launcher=("-c", SIGNAL_DURING_AN_IMPORT)).communicate(timeout=60)
    assert said.splitlines()[-1] == "stopped"


SIGNAL_DURING_A_FINALIZER = """
import signal, sys
from envsmith.cli.app import exit_code_of

class Doomed:
    def __del__(self):
        signal.raise_signal(int(sys.argv[1]))

exit_code_of(["--version"])
try:
    Doomed()
    print("went on")
except (KeyboardInterrupt, SystemExit):
    print("stopped")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_finalizer_is_not_lost(number):
    said, errors = start(int(number), launcher=("-c", SIGNAL_DURING_A_FINALIZER)).communicate(timeout=60)
    assert (said.splitlines()[1:], errors) == (["stopped"], "")
