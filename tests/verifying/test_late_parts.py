"""Parts that a library opens late, with a small cuDNN that gives up as the real one does."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from envsmith.binaries.forwarder import forwarder
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.late_libraries import LateLibrary
from envsmith.verifying.cpu import check_on_cpu
from envsmith.verifying.subject import Subject
from tests.fatbins import library

OWN_FOLDER = ["-Wl,-rpath,$ORIGIN,--enable-new-dtags"]
CUDNN = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int cudnnOpsInferVersionCheck(void) { return atoi(getenv("OPS_STATUS") ?: "0"); }
int cudnnCnnInferVersionCheck(void) {
  if (dlopen(getenv("WANTED"), RTLD_NOW)) return 0;
  fprintf(stderr, "Could not load library. Error: %s\\n", dlerror());
  abort();
}
"""
TENSORFLOW = """
import ctypes, os, sys, types
__version__ = "2.14.1"
load_op_library = lambda name: ctypes.CDLL(os.path.join(os.environ["LIBRARIES"], name))
sys.modules["probe_training"] = types.SimpleNamespace(train_save_reload=lambda tf: {})
"""
EXTRA = LateLibrary(by="libcudnn.so.8", name="libextra.so", real_name="libextra.so.1")


@pytest.fixture
def check(tmp_path):
    library(tmp_path / "env/cudnn/libcudnn.so.8", code=CUDNN, flags=OWN_FOLDER)
    library(tmp_path / "env/extra/libextra.so.1")
    Path("tensorflow.py").write_text(TENSORFLOW)

    def run(late=(), **variables):
        variables |= {"PYTHONPATH": tmp_path, "LIBRARIES": tmp_path / "env/cudnn"}
        subject = Subject(
            framework=framework_named("tensorflow"),
            prefix=tmp_path / "env",
            python=Path(sys.executable),
            variables=os.environ | {name: str(value) for name, value in variables.items()},
            libraries=("libcudnn.so.8",),
            late_libraries=late,
        )
        return {finding.code: finding for finding in check_on_cpu(subject)}

    return run


def test_a_part_that_aborts_is_an_error_until_a_link_lies_beside_cudnn(check):
    findings = check((EXTRA,), WANTED="libextra.so")
    assert set(findings) == {"trains", "missing-cuda-library"}
    assert "libextra.so: cannot open" in findings["missing-cuda-library"].evidence[0]
    Path("env/cudnn/libextra.so").symlink_to("../extra/libextra.so.1")
    assert set(check((EXTRA,), WANTED="libextra.so")) == {"trains", "libraries-load"}


def test_parts_of_different_versions(check):
    said = check(WANTED="libm.so.6", OPS_STATUS=14)["missing-cuda-library"].evidence
    assert said == ("cudnnOpsInferVersionCheck gave status 14: the parts of cuDNN are of different versions",)


@pytest.mark.parametrize(
    ("essential", "code"), [(False, "late-library-missing"), (True, "missing-cuda-library")]
)
def test_a_part_that_only_a_gpu_would_make_it_open(check, essential, code):
    found = check((EXTRA._replace(essential=essential),), WANTED="libm.so.6")[code]
    assert found.evidence == ("libextra.so is in no folder that libcudnn.so.8 searches",)


def test_the_machines_own_cuda_does_not_pass_for_the_environments(check, tmp_path):
    library(tmp_path / "host/libextra.so")
    found = check((EXTRA,), WANTED="libextra.so", LD_LIBRARY_PATH=tmp_path / "host")["late-library-missing"]
    assert found.evidence == (f"libextra.so is {tmp_path}/host/libextra.so",)


def test_the_drivers_bare_name_waits_for_a_driver_and_is_an_error_where_one_lacks_it(check, tmp_path):
    if subprocess.run([sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]).returncode == 0:
        pytest.skip("this machine has a driver")
    assert set(check(WANTED="libcuda.so")) == {"trains", "libraries-load", "check-remaining"}
    like_wsl = {"WANTED": "libcuda.so", "LD_LIBRARY_PATH": library(tmp_path / "wsl/libcuda.so.1").parent}
    assert "missing-cuda-library" in check(**like_wsl)
    Path("env/cudnn/libcuda.so").write_bytes(forwarder("libcuda.so.1"))
    assert set(check(**like_wsl)) == {"trains", "libraries-load"}


def test_a_forwarder_has_the_functions_of_the_library_that_it_names(tmp_path):
    real = library(tmp_path / "libanswer.so.1", code="int answer(void) { return 42; }")
    (tmp_path / "libanswer.so").write_bytes(forwarder(str(real)))
    assert ctypes.CDLL(tmp_path / "libanswer.so").answer() == 42
