"""PyTorch beside its companions and beside TensorFlow, as small packages that train nothing."""

from pathlib import Path

import envsmith as api
from tests.codes import posix_only, said
from tests.fatbins import kernels, library
from tests.verifying.support import install

pytestmark = posix_only
TRAINS = """
import sys, types
sys.modules["probe_training"] = types.SimpleNamespace(train_save_reload=lambda framework: {})
"""


def install_torch(venv, code="", data=b""):
    files = {
        "torch/__init__.py": f"__version__ = '2.1.2'{TRAINS}{code}",
        "torch/version.py": "__version__ = '2.1.2'\ncuda = None\n",
        "torch/lib/libtorch_python.so": library(Path("built/libtorch_python.so"), data).read_bytes(),
    }
    install(venv, "torch", "2.1.2", files)


def install_tensorflow(venv):
    install(venv, "tensorflow", "2.15.0", {"tensorflow/__init__.py": f"__version__ = '2.15.0'{TRAINS}"})


def test_a_companion_that_does_not_load(venv):
    install_torch(venv)
    install(venv, "torchaudio", "2.1.2")
    assert "works with torchaudio" in said(api.verify(venv, "none"), "companions-work")
    install(venv, "torchaudio", "2.1.2", {"torchaudio/__init__.py": "raise OSError('undefined symbol')"})
    findings = api.verify(venv, "none")
    assert "torchaudio does not work with PyTorch 2.1.2" in said(findings, "companion-failed")
    assert "companions-work" not in [each.code for each in findings]


def test_two_frameworks_in_either_order(venv):
    install_tensorflow(venv)
    install_torch(venv)
    assert "TensorFlow and PyTorch train in one" in said(api.verify(venv, "none"), "import-orders-work")


def test_a_framework_that_crashes_only_after_the_other(venv):
    install_tensorflow(venv)
    install_torch(venv, "import os\nif 'tensorflow' in sys.modules: os._exit(139)")
    findings = api.verify(venv, "none")
    assert said(findings, "import-order-failed") == (
        "In a program that imports TensorFlow, then PyTorch, PyTorch cannot be imported. "
        "It works when imported alone."
    )
    assert "import-orders-work" not in [each.code for each in findings]


def test_a_build_that_has_kernels_and_names_no_cuda(venv):
    install_torch(venv, data=kernels("70", "70"))
    assert "does not say which CUDA" in said(api.verify(venv, "V100"), "cuda-unknown")
