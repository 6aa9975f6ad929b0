from pathlib import Path

import pytest

import envsmith as api
from tests.codes import posix_only, raised, said
from tests.fatbins import kernels, library, tensorflow_wheel
from tests.mirror import PYTHON, RELEASE, SITE_PACKAGES
from tests.verifying.support import install

# It takes its libraries from wherever the loader finds them, and trains nothing.
TENSORFLOW = f"""
import ctypes, sys, types
__version__ = "{RELEASE}"
load_op_library = ctypes.CDLL
sys.modules["probe_training"] = types.SimpleNamespace(train_save_reload=lambda tf: {{}})
"""


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("absent", 'no environment "absent"'),
        ("./absent", 'no environment at "./absent"'),
        (".", "has no Python"),
    ],
)
def test_no_environment(place, words):
    assert words in raised("unknown-environment", api.verify, place, "none")


@posix_only
def test_an_environment_without_tensorflow(venv):
    assert "has no TensorFlow" in said(api.verify(venv, "none"), "no-tensorflow")


@posix_only
def test_packages_that_were_made_for_another_release(venv):
    install(venv, "tensorflow", "2.10.1", requires=["absl-py>=1.0"])
    install(venv, "absl-py", "0.1.0")
    install(venv, "tensorflow-addons", "0.6.0")
    findings = api.verify(venv, "none")
    assert "absl-py 0.1.0 does not suit TensorFlow 2.10.1" in said(findings, "dependency-mismatch")
    assert "tensorflow-addons 0.6.0 does not suit" in said(findings, "companion-mismatch")


@posix_only
def test_a_python_too_old_for_the_checks(venv):
    install(venv, "tensorflow", "1.14.0")
    # No such Python is at hand, so this one gives that version once it has imported what it will need.
    (venv / SITE_PACKAGES / "old.pth").write_text("import json, sys; sys.version_info = (3, 5, 6)\n")
    assert "do not work on Python 3.5" in said(api.verify(venv, "none"), "check-skipped")


@posix_only
def test_an_environment_of_ours_that_gets_the_machines_cuda(mirror, tmp_path, monkeypatch):
    with_kernels = tensorflow_wheel(tmp_path, RELEASE, kernels("70", "70"), "py3-none-any")
    mirror.packages.upload("tensorflow", with_kernels)
    lock = api.lock(api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON), "none"))
    built = api.build(lock, "env", verify=False)
    Path("env", SITE_PACKAGES, "tensorflow/__init__.py").write_text(TENSORFLOW)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library(tmp_path / "module/libcudart.so.12").parent))
    assert "from outside the environment" in said(api.verify(built, "V100"), "library-outside-prefix")


def test_a_log_with_a_known_cause_and_with_noise(envsmith):
    log = (
        "Could not find TensorRT\nImportError: cannot import name 'builder' from 'google.protobuf.internal'\n"
    )
    findings = envsmith("diagnose", "-", "--json", stdin=log, code=1).json["findings"]
    assert "protobuf is older" in said(findings, "protobuf-too-old")
    assert "TensorRT messages are harmless" in said(findings, "harmless-noise")
