"""Locking and building with a compiler, through the real solvers, git and linker."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import envsmith as api
from envsmith.binaries.fatbin import find_kernels
from envsmith.binaries.search_path import read_search_path
from envsmith.building.intact import damaged_wheels
from envsmith.locks.folder import read_lock
from envsmith.solving.stand_ins import write_stand_ins
from tests.codes import said
from tests.compiling import toolchains
from tests.compiling.toolchains import compiles, cudart, project, site_toolkit
from tests.mirror import PYTHON, RELEASE, SITE_PACKAGES, Mirror, Packages, add_cuda_wheels
from tests.projects_on_disk import repository
from tests.solving.test_frameworks import measured_for_this_python

GPUS = ("--gpu", "8.6,8.9")
STACK = ("--tf", RELEASE, "--python", PYTHON, "--compiler")
LOAD = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).version())"


def stack_of(**fields):
    request = api.Request(python=PYTHON, compiler=True, **fields)
    return api.resolve(request, api.find_target(gpu=["8.6,8.9"])).stack


@pytest.fixture
def create(envsmith, mirror, tmp_path):
    stack = stack_of(tensorflow=RELEASE)
    add_cuda_wheels(mirror.packages, stack)
    name, runtime = cudart(tmp_path, stack.cuda)
    cudnn = next(each for each in stack.packages if "cudnn" in each.name)
    files = {f"nvidia/cudnn/lib/{each}": "" for each in stack.libraries} | {
        f"nvidia/cudnn/lib/{name}": runtime
    }
    mirror.packages.wheel(cudnn.name, cudnn.version, files)
    toolchains.publish(mirror.packages, stack.compiler)

    def run(*options, prefix="env", code=0, stack=(*STACK, *GPUS), **more):
        return envsmith(
            "create", *stack, *options, "-p", prefix, "--no-verify", "--json", "-y", code=code, **more
        )

    run.runtime = stack.cuda.replace(".", "")
    return run


def extension(prefix="env"):
    return Path(prefix, SITE_PACKAGES, "op/op.so").absolute()


def code_in(library):
    return find_kernels(library.read_bytes())[0].code


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).strip()


def loaded_runtime(prefix="env"):
    return output(sys.executable, "-c", LOAD, extension(prefix))


@pytest.fixture
def other_cuda(tmp_path, monkeypatch):
    """A module of another CUDA is loaded."""
    root = site_toolkit(tmp_path / "module", "13.0")
    (root / "include/cuda_runtime.h").write_text("#error the machine's own header\n")
    (root / "lib/libcudart.so").write_bytes(cudart(tmp_path, "13.0")[1])
    values = {"CUDA_HOME": root, "CPATH": root / "include", "LIBRARY_PATH": root / "lib", "CXX": "false"}
    for name, value in (values | {"PATH": f"{root}/bin:{os.environ['PATH']}"}).items():
        monkeypatch.setenv(name, str(value))
    return root


def test_a_project_is_locked_without_its_framework_and_then_compiled_against_it(create, other_cuda):
    script = f"nvcc -I {other_cuda}/include -arch=sm_35 -c kernel.cu\necho '[1/1] nvcc'\n"
    script += f"$CXX -shared kernel.o -o op.so -L{other_cuda}/lib -lcudart"
    before = sorted(Path(op := project(script=script)).iterdir())
    ran = create("--pip", op, "-o", "lock", env={"MAX_JOBS": 3})
    lock = read_lock(Path("lock"))
    assert (lock.compiled, "pandas" in lock.versions(), "h5py" in lock.versions()) == (("op",), True, False)
    assert "envsmith_format: '2'" in Path("lock/conda-lock.yml").read_text()
    assert (code_in(extension()), loaded_runtime()) == (("86", "89"), create.runtime)
    assert compiles() == ["3"] and "op: 1 of 1 files" in ran.stderr
    assert sorted(Path(op).iterdir()) == before
    assert not damaged_wheels(Path("env", SITE_PACKAGES), ["op"], thorough=True)
    assert not create("--pip", op, "-o", "lock").json["environment"]["changed"]


def test_reading_a_setup_py_leaves_nothing_in_its_folder(tmp_path):
    pytest.importorskip("setuptools")
    variables = os.environ | write_stand_ins(stack_of(torch="2.7"), tmp_path).variables
    folder = shutil.copytree(Path(__file__).with_name("extensions") / "torch_op", tmp_path / "op")
    before = sorted(folder.rglob("*"))
    ask = "from setuptools import build_meta; build_meta.get_requires_for_build_wheel()"
    assert "running egg_info" in output(sys.executable, "-c", ask, cwd=folder, env=variables)
    assert sorted(folder.rglob("*")) == before


def test_the_tools_are_ours_however_the_environment_is_entered(create, envsmith, other_cuda):
    create()
    home, show = Path("env/share/envsmith/toolkit").absolute(), "command -v nvcc; command -v g++; "
    show += 'echo "$CUDA_HOME"; echo "$CXX"; echo "$TF_CUDA_COMPUTE_CAPABILITIES"'
    ours = [f"{home}/bin/nvcc", f"{home}/bin/g++", str(home), f"{home}/bin/g++", "8.6,8.9"]
    assert envsmith("run", "./env", "--", "sh", "-c", show, code=0).stdout.split() == ours
    assert output("env/bin/python", "-c", f"import os; os.system({show!r})").split() == ours
    assert output("sh", "-c", f". env/bin/activate; {show}").split() == ours
    assert output("sh", "-c", f". env/bin/activate; deactivate; {show}") == output("sh", "-c", show)
    # conda runs only the hooks.
    hooks = ". env/etc/conda/activate.d/envsmith.sh; . env/etc/conda/deactivate.d/envsmith.sh"
    assert output("sh", "-c", f'{hooks}; echo "$PATH"') == os.environ["PATH"]
    chosen = ". env/bin/activate; CXX=clang++ python -c 'import os; print(os.environ[\"CXX\"])'"
    assert output("sh", "-c", chosen) == "clang++"

    (home / "bin/g++").unlink()
    drift = envsmith("verify", "./env", "--json", code=1).json["findings"]
    assert "share/envsmith/toolkit/bin/g++ is missing" in json.dumps(drift)
    envsmith("remove", "./env", "--yes", code=0)
    assert not Path("env").exists()


@pytest.mark.slow
def test_a_wheel_is_reused_until_its_source_or_its_gpus_change(create):
    create("--pip", op := project(), prefix="first")
    create("--pip", op, prefix="a/much/longer/path/to/the/second")
    shutil.rmtree("first")
    second = Path("a/much/longer/path/to/the/second").absolute()
    assert len(compiles()) == 1 and loaded_runtime(second) == create.runtime
    assert all(each.is_relative_to(second) for each in read_search_path(extension(second)))
    create("--pip", op, "--gpu", "7.5", stack=STACK)
    assert (len(compiles()), code_in(extension())) == (2, ("75",))
    Path(op, "kernel.cu").write_text("int version(void) { return 7; }")
    create("--pip", op, "--gpu", "7.5", stack=STACK)
    assert loaded_runtime() == "7"


@pytest.mark.slow
def test_a_project_that_includes_a_file_beside_it_is_never_taken_from_the_cache(create):
    op = project(kernel='#include "../shared.h"\nint version(void) { return SHARED; }')
    for number in "12":
        Path("shared.h").write_text(f"#define SHARED {number}")
        create("--pip", op, prefix=number)
        assert loaded_runtime(number) == number


@pytest.mark.parametrize("kind", ["git", "sdist", "editable"])
@pytest.mark.slow
def test_other_kinds_of_source(create, mirror, kind):
    spec = f"-e {project()}"
    if kind == "git":
        repository(Path("op").absolute())
        spec = f"git+{Path('op').absolute().as_uri()}"
    elif kind == "sdist":
        with tarfile.open("op-1.0.tar.gz", "w:gz") as archive:
            archive.add("op", "op-1.0")
        mirror.packages.upload(spec := "op", Path("op-1.0.tar.gz"))
    create("--pip", spec, "-o", "lock")
    assert (code_in(extension()), Path("op/kernel.o").exists()) == (("86", "89"), kind == "editable")
    assert "op" in read_lock(Path("lock")).beyond_pip
    if kind == "editable":
        Path("op/kernel.cu").write_text("int version(void) { return 7; }")
        create("--pip", spec, "-o", "lock")
        assert loaded_runtime() == "7"


def test_a_failed_compile_tells_its_first_error_and_leaves_the_old_environment(create):
    create("--pip", op := project())
    Path(op, "kernel.cu").write_text('#warning no error: yet\n#include "glm/glm.hpp"\n')
    error = create("--pip", op, code=4).json["error"]
    assert (error["code"], "submodule" in error["hint"]) == ("compile-needs-header", True)
    first, last = error["message"].splitlines()[1], error["message"].splitlines()[-1]
    assert "kernel.cu:2" in first and "glm/glm.hpp" in first
    assert "CalledProcessError" in Path(last.removeprefix("The whole log is ")).read_text()
    assert loaded_runtime() == create.runtime


@pytest.mark.slow
def test_a_compile_that_is_killed_for_memory_is_repeated_with_one_job(create):
    dies = '[ "$MAX_JOBS" = 1 ] || { echo "g++: fatal error: Killed signal terminated cc1plus"; exit 1; }\n'
    create("--pip", project(script=dies + toolchains.SCRIPT), env={"MAX_JOBS": 8})
    assert compiles() == ["8", "1"]


def test_a_build_that_skips_its_kernels_or_needs_more_is_reported(create):
    findings = create("--pip", project(script="", more=["einops"])).json["findings"]
    assert "compiled none" in said(findings, "cuda-code-left-out")
    assert "einops" in said(findings, "unmet-after-compiling")


def test_without_the_option_the_failure_names_it(create):
    error = create("--pip", project(), stack=(*STACK[:-1], *GPUS), code=4).json["error"]
    assert "--compiler" in error["hint"]


def test_a_prefix_in_which_gcc_cannot_work_is_refused_first(create, mirror):
    assert "cannot work in" in create(prefix="my env", code=2).json["error"]["message"]
    assert not mirror.requests


@pytest.mark.slow
def test_a_pack_carries_what_was_compiled(create, envsmith, mirror, tmp_path):
    envsmith("lock", *STACK, *GPUS, "--pip", project(), "-o", "lock", code=0)
    envsmith("pack", "lock", "-o", "op.pack", code=0)
    shutil.rmtree("op")
    mirror.requests.clear()
    create(stack=("--pack", "op.pack"), env={"ENVSMITH_CACHE_DIR": tmp_path / "empty"})
    assert (len(compiles()), loaded_runtime(), mirror.requests) == (1, create.runtime, [])


@pytest.mark.slow
def test_an_images_folder_compiles_by_itself(create, envsmith):
    envsmith("export", "docker", *STACK, *GPUS, "--pip", project(), "-o", "image", code=0)
    shutil.rmtree("op")
    create(stack=("--lock", "image/build/lock"))
    assert loaded_runtime() == create.runtime


@pytest.fixture
def old_torch(create, mirror, tmp_path):
    """PyTorch 2.0.1, whose CUDA 11.7 has no nvcc on conda-forge."""
    measured_for_this_python("torch-releases", {"version": "2.0.1", "platform": "linux-64"})
    name, runtime = cudart(tmp_path, "11.7")
    mirror.packages.wheel("nvidia-cuda-runtime-cu11", "11.7.99", {f"nvidia/cuda_runtime/lib/{name}": runtime})
    mirror.packages.wheel("nvidia-cublas-cu11", "11.10.3.66", {"nvidia/cublas/lib/libcublas.so.11": ""})
    needs = ["nvidia-cuda-runtime-cu11", "nvidia-cublas-cu11==11.10.3.66"]
    files = {"torch/__init__.py": "__version__ = '2.0.1'", "torch/cuda.py": "is_available = lambda: False"}
    mirror.packages.wheel("torch", "2.0.1", files, requires=needs, day="2023-01-01")
    for package, version in (("numpy", "1.24.0"), ("pandas", "1.5.0")):
        mirror.packages.wheel(package, version, day="2023-01-01")
    toolchains.publish(mirror.packages, compiler := stack_of(torch="2.0.1", channels=["nvidia"]).compiler)
    for name, _, version in (each.partition("==") for each in compiler.wheels):
        folder = name.split("-")[1]
        files = {f"nvidia/{folder}/include/{folder}.h": "", f"nvidia/{folder}/lib/lib{folder}.so.11": ""}
        mirror.packages.wheel(name, version, files)
    return ("--torch", "2.0.1", "--python", PYTHON, *GPUS)


def test_nvcc_11_comes_from_nvidias_channel(create, old_torch, mirror, tmp_path):
    channel = Packages(tmp_path)
    for version in ("11.7.99", "11.8.89", "12.4.1"):
        channel.conda("cuda-nvcc", version, toolchains.toolkit_files(version[:4]))
        channel.conda("cuda-cudart-dev", version, depends=[f"cuda-cudart >={version}", "cuda-cccl"])
        for name in ("cuda-cudart", "cuda-cccl", "cuda-driver-dev"):
            channel.conda(name, version)
    # conda-forge comes first, and has the same names in later versions.
    for name in ("cuda-nvcc", "cuda-cudart", "cuda-cccl"):
        mirror.packages.conda(name, "12.9.1")
    op = project("torch", kernel="#include <cusparse.h>\n" + toolchains.KERNEL)
    with Mirror(channel) as server:
        Path("site.toml").write_text(f"[conda_mirrors]\nnvidia = '{server.url}/conda'")
        options = ("--compiler", "--channel", "nvidia", "--pip", op, "-o", "lock")
        create(*options, stack=old_torch, env={"ENVSMITH_CONFIG": "site.toml"})
    lock = read_lock(Path("lock"))
    assert {each.version for each in lock.conda if each.name.startswith("cuda-")} == {"11.7.99"}
    assert (loaded_runtime(), code_in(extension())) == ("117", ("86",))
    # PyTorch keeps its own cuBLAS, and sees no library that came only for its headers.
    assert (
        lock.versions()["nvidia-cublas-cu11"] == "11.10.3.66" and "nvidia-cusparse-cu11" in lock.for_compiler
    )
    assert Path("env/lib/libcublas.so.11").exists() and not Path("env/lib/libcusparse.so.11").exists()


def test_a_sites_toolkit_is_checked_wherever_its_lock_is_built(create, envsmith, old_torch, tmp_path):
    root = site_toolkit(tmp_path / "cuda", "11.8")
    create("--nvcc", root, "--pip", project("torch"), "-o", "lock", stack=old_torch)
    assert loaded_runtime() == "117"
    envsmith("pack", "lock", "-o", "op.pack", code=0)
    assert "cannot reach the toolkit" in envsmith("export", "docker", "--lock", "lock", code=2).stderr
    root.rename("moved")
    from_lock = {"stack": ("--lock", "lock"), "prefix": "other"}
    assert "ENVSMITH_NVCC" in create(**from_lock, code=2).json["error"]["hint"]
    newer = {"ENVSMITH_NVCC": site_toolkit(tmp_path / "newer", "12.1")}
    assert create(**from_lock, code=2, env=newer).json["error"]["code"] == "wrong-nvcc"
    create(**from_lock, env={"ENVSMITH_NVCC": "moved"})
    assert "11.8" in output("other/share/envsmith/toolkit/bin/nvcc", "--version")
    create(stack=("--pack", "op.pack"), prefix="packed")
    assert loaded_runtime("packed") == "117"
    findings = envsmith("verify", "./packed", "--json").json["findings"]
    assert "nothing can be compiled" in said(findings, "site-toolkit-missing")
