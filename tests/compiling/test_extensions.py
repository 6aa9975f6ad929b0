"""What `verify` says of the extensions in anyone's environment. They are small real libraries."""

import subprocess
import sys
import zipfile
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path

import pytest

import envsmith as api
from envsmith.binaries.symbols import read_dynamic
from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import framework_named
from envsmith.verifying.extension_files import find_extensions
from envsmith.verifying.extensions import ExtensionChecks, Host
from envsmith.verifying.subject import Subject
from envsmith.verifying.toolchain import check_compiler
from tests.codes import said
from tests.compiling.toolchains import cudart
from tests.fatbins import kernels, library, wheel
from tests.mirror import PYTHON, SITE_PACKAGES
from tests.projects.support import write
from tests.torch_index import torch_wheel

SITE = Path("venv", SITE_PACKAGES)
OLD_ABI = "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs"
NEW_ABI = "_ZN3c106detail14torchCheckFailEPKcS2_jRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"


def unpack(file):
    with zipfile.ZipFile(file) as archive:
        archive.extractall(SITE)


@pytest.fixture(autouse=True)
def venv(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    unpack(torch_wheel(tmp_path, "2.1.2", "12.1", "sm_70 sm_80"))
    core = library(SITE / "torch/lib/libc10.so", code=f"void {OLD_ABI}(void) {{}}").absolute()
    (runtime := core.with_name("libcudart.so.12")).write_bytes(cudart(tmp_path, "12.1")[1])
    loading = (
        f"import ctypes; __version__ = '2.1.2'; ctypes.CDLL({str(core)!r}); ctypes.CDLL({str(runtime)!r})"
    )
    (SITE / "torch/__init__.py").write_text(loading)


def built(*fatbins, uses=OLD_ABI, cuda="12.1", code=""):
    data = ",".join(map(str, b"".join(fatbins)))
    source = f'__attribute__((section(".nv_fatbin"))) const unsigned char fatbin[] = {{{data}}};\n{code}\n'
    source += f"void {uses}(void); void use(void) {{ {uses}(); }}"
    name, _ = cudart(Path.cwd(), cuda)
    flags = ["-x", "none", "-Wl,--no-as-needed", SITE / "torch/lib/libc10.so", Path("built", cuda, name)]
    return library(Path("built/_C.so"), code=source, flags=flags).read_bytes()


def check(matrix, *libraries, gpu="8.6", driver=None, ours=False, static=False):
    unpack(wheel(Path("wheels"), "op", "1.0", {f"op/_C{n}.so": each for n, each in enumerate(libraries)}))
    prefix = Path("venv").absolute()
    subject = Subject(
        framework=framework_named("torch"), prefix=prefix, python=prefix / "bin/python", variables={}
    )
    target = api.find_target(gpu=[gpu], driver=driver)
    hosts = [Host(subject, SITE.absolute(), "12.1")]
    packages = {each.name: each for each in distributions(path=[str(SITE.absolute())])}
    checks = ExtensionChecks(hosts=hosts, target=target, matrix=matrix, static_runtime=static)
    return checks.findings(find_extensions(packages, ["op"] * ours), load=True)


def outcome(findings):
    return [(each.code, each.severity) for each in findings]


def test_a_sound_one(matrix):
    message = said(check(matrix, built(kernels("70 80"))), "extension-fits")
    assert message == "The extension op has code for sm_86, links the environment's CUDA runtime and loads."


@pytest.mark.parametrize(
    ("fatbins", "driver", "wanted"),
    [
        ([kernels("70 75")], None, ("extension-lacks-gpu-code", "error")),
        ([kernels("90", "90")], None, ("extension-lacks-gpu-code", "error")),
        ([kernels("70", "70", "8.1")], "535.54", ("extension-fits", "info")),
        ([kernels("70", "70", "8.4")], "535.54", ("extension-lacks-gpu-code", "error")),
        ([kernels("80"), kernels("80"), kernels("90")], None, ("extension-fits", "info")),
        ([kernels("70"), kernels("70"), kernels("80")], None, ("extension-lacks-gpu-code", "warning")),
    ],
)
def test_code_for_the_gpu(matrix, fatbins, driver, wanted):
    assert outcome(check(matrix, built(*fatbins), driver=driver)) == [wanted]


def test_another_cuda_is_an_error_unless_the_wheel_has_a_library_for_each(matrix):
    other, fitting = built(kernels("86"), cuda="11.8"), built(kernels("86"))
    (finding,) = check(matrix, other)
    assert (finding.code, finding.evidence) == ("extension-wrong-cuda", ("_C0.so links libcudart 11.0",))
    assert outcome(check(matrix, other, fitting)) == [("extension-fits", "info")]
    assert outcome(check(matrix, other, fitting, ours=True)) == [("extension-wrong-cuda", "error")]


def test_what_a_newer_nvcc_compiled_may_not_use_the_stacks_runtime(matrix):
    assert outcome(check(matrix, built(kernels("86")), ours=True, static=True)) == [
        ("extension-wrong-cuda", "error")
    ]


def test_the_other_abi(matrix):
    message = said(check(matrix, built(kernels("86"), uses=NEW_ABI)), "extension-wrong-abi")
    assert "_GLIBCXX_USE_CXX11_ABI=1 and PyTorch with 0" in message


def test_one_for_another_release_or_one_that_crashes_does_not_load(matrix):
    crashes = "void abort(void); __attribute__((constructor)) void start(void) { abort(); }"
    (finding,) = check(
        matrix, built(kernels("86"), uses="_ZN3c104goneEv"), built(kernels("86"), code=crashes)
    )
    assert (finding.code, finding.severity) == ("extension-does-not-load", "error")
    assert "undefined symbol: _ZN3c104goneEv" in finding.evidence[0] and "SIGABRT" in finding.evidence[1]


def test_verify_reports_a_prebuilt_wheel_beside_the_frameworks_own_faults(envsmith):
    unpack(
        wheel(Path("wheels"), "op", "1.0", {"op/_C.so": built(kernels("70")), "op/cut.so": b"\x7fELF\2\1"})
    )
    findings = envsmith("verify", "./venv", "--gpu", "A100", "--json", code=1).json["findings"]
    assert "The kernels of op cannot run on" in said(findings, "extension-lacks-gpu-code")


def test_a_damaged_library_is_no_crash():
    whole = built(kernels("86"))
    assert read_dynamic(whole).has_kernels
    assert all(read_dynamic(whole[:length]) is None for length in range(0, len(whole), 97))


def test_the_compiler_itself_is_tried(tmp_path):
    answer = api.resolve(api.Request(torch="2.1", compiler=True), api.find_target(gpu=["8.6"]))
    empty = dict.fromkeys(("channels", "conda", "pypi"), ())
    lock = Lock(name="", verdict="native", target=answer.target, stack=answer.stack, inputs={}, **empty)
    layout = Layout(tmp_path, "linux-64", PYTHON)
    assert "cannot build" in said([check_compiler(lock, layout)], "compiler-broken")
    (tmp_path / "made").write_bytes(kernels("86"))
    write(
        {layout.toolkit / "bin" / name: f"#!/bin/sh\ncp {tmp_path}/made check.so" for name in ("nvcc", "g++")}
    )
    for program in (layout.toolkit / "bin").iterdir():
        program.chmod(0o755)
    assert "nvcc 12.1" in said([check_compiler(lock, layout)], "compiler-works")
    other = replace(lock.stack, compiler=replace(lock.stack.compiler, architectures=("7.5",)))
    assert "other GPUs" in said([check_compiler(replace(lock, stack=other), layout)], "compiler-broken")
