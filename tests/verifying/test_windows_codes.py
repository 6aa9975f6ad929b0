"""What only Windows gives, with its facts handed in, so that these run on any system."""

import errno
from pathlib import Path
from types import SimpleNamespace

import pytest

from envsmith.binaries.contents import Binary
from envsmith.errors import from_os_error
from envsmith.model import Stack
from envsmith.verifying.loader import Loader
from envsmith.verifying.windows import windows_findings
from envsmith.workflows import build
from tests.codes import raised, said


def findings(*files):
    for file in map(Path, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    installation = SimpleNamespace(variables={"PROGRAMFILES": "Programs"})
    binary = Binary(path="_pywrap.pyd", name="_pywrap.pyd", needed=("MSVCP140.dll", "VCRUNTIME140_1.dll"))
    loader = Loader("PATH", tuple(("PATH", Path(file).parent) for file in files), {})
    return list(windows_findings(installation, [binary], loader, "envsmith create"))


def test_a_part_of_the_visual_cpp_runtime_is_missing():
    assert "missing (vcruntime140_1.dll)" in said(findings("System32/msvcp140.dll"), "vc-runtime-missing")
    assert findings("System32/msvcp140.dll", "System32/vcruntime140_1.dll") == []


def test_several_toolkits_and_the_one_that_path_picks():
    cuda = "Programs/NVIDIA GPU Computing Toolkit/CUDA"
    first, second = f"{cuda}/v11.2/bin/cudart64_110.dll", f"{cuda}/v10.0/bin/cudart64_100.dll"
    message = said(findings(first, second), "cuda-installations")
    assert f"CUDA 10.0, 11.2 installed. PATH picks {Path(first)} first" in message


@pytest.mark.parametrize("winerror", [5, 32])
def test_a_file_that_a_program_holds_open(winerror):
    failure = PermissionError(errno.EACCES, "Permission denied", "python.exe")
    failure.winerror = winerror
    error = from_os_error(failure)
    assert (error.code, error.message) == (
        "file-in-use",
        "a file is in use, or may not be changed: python.exe",
    )


def test_a_prefix_longer_than_windows_allows(monkeypatch, tmp_path):
    monkeypatch.setattr(build, "longest_prefix", lambda longest_path: len(str(tmp_path / "env")))
    stack = Stack(tensorflow="2.10.1", python="3.10", distribution="tensorflow")
    build.check_prefix(tmp_path / "env", stack)
    assert "is too long" in raised("path-too-long", build.check_prefix, tmp_path / "env2", stack)
