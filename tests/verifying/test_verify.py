"""Someone else's venv, with small real libraries in place of TensorFlow's and NVIDIA's."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.fatbins import cuda_config, kernels, library, wheel
from tests.mirror import SITE_PACKAGES

TOOLKIT = [f"lib{name}.so.10.0" for name in ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")]


def install(name, version, files=None, **options):
    with zipfile.ZipFile(wheel(Path("wheels"), name, version, files, **options)) as archive:
        archive.extractall(Path("venv", SITE_PACKAGES))


def tensorflow(name, data):
    framework = library(
        Path("built/libtensorflow_framework.so.1"),
        data,
        flags=["-Wl,-rpath,$ORIGIN/../../..,--enable-new-dtags"],
    )
    files = {
        "tensorflow/__init__.py": "raise TypeError('Descriptors cannot not be created directly.')",
        f"tensorflow/{framework.name}": framework.read_bytes(),
        "tensorflow/include/cuda_config.h": cuda_config("10.0", cudnn="7"),
    }
    install(name, "1.15.0", files, requires=["gast==0.2.2"])


def cuda(folder, cudnn=7605):
    for name in TOOLKIT:
        library(Path(folder, name), b"" if "cudart" in name else kernels("35 70 75", "70"))
    library(
        Path(folder, "libcudnn.so.7"),
        kernels("35 70 75", "70"),
        code=f"long cudnnGetVersion(void) {{ return {cudnn}; }}",
    )


@pytest.fixture
def verify(envsmith):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    tensorflow("tensorflow-gpu", kernels("35 60 70", "35 60 70", "6.3"))

    def run(*options, **more):
        before = sorted(Path("venv").rglob("*"))
        findings = envsmith("verify", "./venv", "--json", *options, code=1, **more).json["findings"]
        assert sorted(Path("venv").rglob("*")) == before
        assert all(each["fix"] for each in findings if each["severity"] != "info")
        return {each["code"]: each for each in findings}

    return run


def test_all_causes_are_reported_though_the_import_fails(verify):
    install("protobuf", "4.24.0")
    install("gast", "0.4.0")
    install("keras", "2.4.3")
    library(Path("venv/lib/libcudart.so.10.1"))
    findings = verify("--gpu", "T4")
    assert {
        "missing-cuda-library",
        "protobuf-too-new",
        "gast-too-new",
        "keras-mismatch",
        "import-failed",
    } <= set(findings)
    assert "gpu-too-new" not in findings
    evidence = "\n".join(findings["missing-cuda-library"]["evidence"])
    assert "libcudart.so.10.1" in evidence and f"searched RUNPATH: {Path('venv/lib').resolve()}" in evidence
    assert "gpu-too-new" in verify("--gpu", "RTX 3090")


def test_it_says_which_libraries_load_and_judges_those(verify):
    cuda("venv/lib", cudnn=7104)
    findings = verify("--gpu", "T4")
    assert "CUDA 10.0 and cuDNN 7.1" in findings["libraries-found"]["message"]
    assert "missing-cuda-library" not in findings
    assert "gets 7.1" in findings["cudnn-version-mismatch"]["message"]


def test_a_library_path_that_shadows_the_environments_own(verify, tmp_path):
    cuda("venv/lib")
    library(tmp_path / "module" / "libcublas.so.10.0", kernels("35"))
    findings = verify("--gpu", "T4", env={"LD_LIBRARY_PATH": tmp_path / "module"})
    assert findings["ld-library-path-shadows"]["evidence"] == [
        f"libcublas.so.10.0 is {tmp_path}/module/libcublas.so.10.0"
    ]
    assert "gpu-too-new" in findings


def test_a_conda_environments_own_hooks_count(verify, tmp_path):
    cuda("elsewhere")
    Path("venv/conda-meta").mkdir()
    Path("venv/etc/conda/activate.d").mkdir(parents=True)
    Path("venv/etc/conda/activate.d/cuda.sh").write_text(f"export LD_LIBRARY_PATH={tmp_path}/elsewhere\n")
    assert "missing-cuda-library" not in verify("--gpu", "T4")


def test_the_cpu_build_over_the_gpu_one(verify):
    tensorflow("tensorflow", b"")
    assert "installed over tensorflow-gpu" in verify("--gpu", "T4")["cpu-only-build"]["message"]


def test_memory_that_another_process_holds_is_named(verify):
    held = verify(gpus="Tesla T4:7.5", env={"STANDIN_HELD": 16000})["gpu-memory-held"]
    assert (held["severity"], "(pid " in held["message"]) == ("error", True)


def test_a_folder_that_is_no_environment(envsmith):
    assert "has no Python" in envsmith("verify", Path.cwd(), code=2).stderr
