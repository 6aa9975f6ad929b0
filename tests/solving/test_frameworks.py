"""Locking and building PyTorch and JAX, from a package index, a channel and PyTorch's index on loopback."""

import hashlib
import json
import subprocess
import sys
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

import pytest
import yaml

import envsmith as api
from envsmith.binaries.linkage import executable_stack_flag
from envsmith.building.intact import damaged_wheels
from envsmith.locks.folder import read_lock
from envsmith.matrix.store import add_row, read_rows, shipped_folder
from envsmith.system.settings import data_dir
from tests import fatbins
from tests.codes import raised, said
from tests.mirror import PYTHON, RELEASE, SITE_PACKAGES, add_cuda_wheels
from tests.torch_index import TAG, TorchIndex, serve_ranges, torch_wheel

TORCH, VISION = "2.14.1", "0.29.2"
"""PyPI's build starts at Turing, and the cu126 build on PyTorch's index serves a V100."""
ON_V100 = ("--torch", TORCH, "--python", PYTHON, "--gpu", "V100")
BUILD = ("-p", "env", "--no-verify", "--json")
SITE = Path("env", SITE_PACKAGES)


def publish_variant(index, folder, variant="cu126", **options):
    needs = ["nvidia-cudnn-cu12==9.10.2.21"] * (variant != "cpu")
    torch = index.publish(variant, torch_wheel(folder, f"{TORCH}+{variant}", requires=needs), **options)
    vision = fatbins.wheel(folder, "torchvision", f"{VISION}+{variant}", requires=["torch"], tag=TAG)
    index.publish(variant, vision, **options)
    return torch


def measured_for_this_python(table, wanted):
    for row in read_rows([shipped_folder()], table).values():
        if wanted.items() <= row.items() and PYTHON not in row["pythons"].split():
            add_row(data_dir() / "measured", table, row | {"pythons": f"{row['pythons']} {PYTHON}"})


@pytest.fixture(autouse=True)
def on_pypi(mirror, tmp_path):
    for version in (TORCH, "2.10.0", "2.7.1"):
        measured_for_this_python("torch-releases", {"version": version, "platform": "linux-64"})
    mirror.packages.upload("torch", torch_wheel(tmp_path, TORCH))
    mirror.packages.wheel("torchvision", VISION, requires=["torch"])
    mirror.packages.wheel("torchvision", "0.30.0", requires=["torch"])
    mirror.packages.wheel("timm", "1.0", requires=["torchvision"])
    mirror.packages.wheel("nvidia-cudnn-cu12", "9.10.2.21", {"nvidia/cudnn/lib/libcudnn.so.9": ""})


def locked(folder="lock"):
    return {package.name: package for package in read_lock(Path(folder)).pypi}


def installed():
    return {each.name: each.version for each in distributions(path=[str(SITE)])}


def test_only_torchs_own_packages_come_from_its_index(envsmith, torch_index, tmp_path):
    wheel = publish_variant(torch_index, tmp_path)
    torch_index.publish("cu126", fatbins.wheel(tmp_path / "copies", "numpy", "2.2.0"))
    ran = envsmith("create", *ON_V100, "--pip", "timm", "-o", "lock", *BUILD, code=0)
    assert (ran.json["stack"]["variant"], ran.json["stack"]["tensorflow"]) == ("cu126", None)
    wanted = {"torch": f"{TORCH}+cu126", "torchvision": f"{VISION}+cu126", "numpy": "2.1.0"}
    assert wanted.items() <= installed().items()
    assert locked()["torch"].sha256 == hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert not any("numpy" in path for path in torch_index.pages.requests)
    assert f"torch @ {torch_index.storage.url}/whl/cu126/" in Path("lock/environment.yml").read_text()
    assert Path("env/share/envsmith/cuda/lib/libcudnn.so.9").exists()
    # A later pip must not bring PyPI's torchaudio, which is made for another CUDA.
    assert "torchaudio==2.11.1+cu126" in Path("env/share/envsmith/constraints.txt").read_text().split()
    assert not envsmith("create", *ON_V100, "--pip", "timm", "-o", "lock", *BUILD).json["environment"][
        "changed"
    ]


def test_locking_reads_only_a_wheels_metadata_unless_the_index_gives_no_hash(envsmith, torch_index, tmp_path):
    wheel, sent = publish_variant(torch_index, tmp_path), []
    storage = torch_index.storage
    storage.fault = lambda handler, path: serve_ranges(handler, path, storage.packages, sent)
    envsmith("lock", *ON_V100, "-o", "lock", code=0)
    assert len(sent) == len(storage.requests) and 0 < sum(sent) < wheel.stat().st_size / 2

    wheel = publish_variant(torch_index, tmp_path, "cpu", hashed=False)
    envsmith("lock", *ON_V100[:-1], "none", "-o", "cpu", code=0)
    torch = locked("cpu")["torch"]
    assert (torch.version, torch.sha256) == (f"{TORCH}+cpu", hashlib.sha256(wheel.read_bytes()).hexdigest())


def test_a_lock_builds_behind_another_mirror_and_a_changed_file_is_refused(envsmith, torch_index, tmp_path):
    wheel = publish_variant(torch_index, tmp_path)
    envsmith("lock", *ON_V100, "-o", "lock", code=0)
    torch_index.storage.packages.served.clear()
    other = TorchIndex()
    behind = {"ENVSMITH_TORCH_INDEX": other.url}
    other.publish("cu126", torch_wheel(tmp_path / "again", f"{TORCH}+cu126", "uploaded again"))
    refused = envsmith("create", "--lock", "lock", *BUILD, env=behind, code=4)
    assert refused.json["error"]["code"] == "hash-mismatch" and not Path("env").exists()
    other.publish("cu126", wheel)
    envsmith("pack", "--lock", "lock", "-o", "torch.pack", env=behind, code=0)
    other.close()
    off = {"ENVSMITH_TORCH_INDEX": "none"}
    assert "switched off" in envsmith("create", "--lock", "lock", *BUILD, env=off, code=4).stdout
    envsmith("create", "--pack", "torch.pack", *BUILD, env=off, code=0)
    assert installed()["torch"] == f"{TORCH}+cu126"


def test_an_add_on_that_the_variant_lacks_is_not_taken_from_pypi(envsmith, torch_index, mirror, tmp_path):
    publish_variant(torch_index, tmp_path)
    mirror.packages.wheel("torchaudio", "2.11.1")
    error = envsmith("lock", *ON_V100, "--pip", "torchaudio", "--json", code=4).json["error"]
    assert error["code"] == "companion-mismatch" and "no torchaudio==2.11.1 for cu126" in error["message"]


@pytest.mark.parametrize("fault", ["no pages", "no files", "no such build"])
def test_where_the_index_fails_a_range_takes_the_last_build_of_pypi(
    envsmith, torch_index, mirror, tmp_path, fault
):
    mirror.packages.upload("torch", torch_wheel(tmp_path, "2.10.0"))
    if fault != "no such build":
        publish_variant(torch_index, tmp_path)
    if fault == "no pages":
        torch_index.pages.fault = lambda handler, path: handler.reply(400) or True
    torch_index.storage.packages.served.clear()
    ran = envsmith("lock", "--torch", "latest", *ON_V100[2:], "-o", "lock", "--json", code=0)
    assert "PyTorch 2.10.0 (cu128) is taken in place of" in said(ran.json["warnings"], "index-out-of-reach")
    assert locked()["torch"].version == ran.json["stack"]["torch"] == "2.10.0"
    again = envsmith("lock", "--torch", "latest", *ON_V100[2:], "-o", "lock", "--json", code=0).json
    assert not again["lock"]["solved"] and "2.10.0" in again["summary"]


def test_a_release_that_only_the_index_serves_fails_with_the_nearest_that_can_be_had(
    envsmith, torch_index, tmp_path
):
    torch_index.publish("cu126", torch_wheel(tmp_path, TORCH), at_root=True)
    error = envsmith("lock", *ON_V100, "--json", code=4).json["error"]
    assert error["code"] == "index-out-of-reach"
    assert "ENVSMITH_TORCH_INDEX" in error["hint"] and "create --torch 2.10 " in error["hint"]


def test_the_default_name_is_that_of_the_build_that_could_be_had(envsmith, torch_index, mirror, tmp_path):
    mirror.packages.upload("torch", torch_wheel(tmp_path, "2.10.0"))
    envsmith("lock", "--torch", "latest", *ON_V100[2:], code=0)
    assert [each.name for each in Path("locks").iterdir()] == ["torch2.10-cuda12.8"]


def test_pypis_build_gets_its_add_ons_and_no_executable_stack(mirror, tmp_path, home):
    mirror.packages.upload("torch", torch_wheel(tmp_path, TORCH, flags=["-Wl,-z,execstack"]))
    request = api.Request(torch=TORCH, python=PYTHON, pip=["timm"])
    api.build(api.lock(api.resolve(request, "A100"), "lock"), "env", verify=False)
    assert installed()["torchvision"] == VISION
    library = SITE / "torch/lib/libtorch_cpu.so"
    (cached,) = home.rglob("libtorch_cpu.so")
    assert executable_stack_flag(cached) and not executable_stack_flag(library)
    assert "RWE" not in subprocess.check_output(["readelf", "-lW", library], text=True)
    assert damaged_wheels(SITE, ["torch"], thorough=True) == []
    custom = yaml.safe_load(Path("lock/conda-lock.yml").read_text())["metadata"]["custom_metadata"]
    assert (custom["envsmith_format"], json.loads(custom["envsmith_inputs"])["torch"]) == ("2", TORCH)


@pytest.fixture
def on_conda_forge(mirror):
    measured_for_this_python("torch-releases", {"name": "pytorch", "version": "1.11.0"})
    request = api.Request(torch="1.11", python=PYTHON)
    stack = api.resolve(request, "A100").stack
    for package in stack.packages:
        names = [name for name in stack.libraries if ("cudnn" in name) == (package.name == "cudnn")]
        mirror.packages.conda(
            package.name, package.version, {f"lib/{name}": "" for name in names}, build=package.build
        )
    files = {f"{SITE_PACKAGES}/torch-1.11.0.dist-info/METADATA": "Name: torch\nVersion: 1.11.0\n"}
    for build in ("cpu_1", "cuda102_1", "cuda112_0"):
        mirror.packages.conda("pytorch", "1.11.0", files, depends=["python", "__cuda"], build=build)
        mirror.packages.conda_python_package("torchvision", "0.12.0", depends=["pytorch"], build=build)
    mirror.packages.wheel("torchvision", "0.12.0", requires=["torch==1.11.0"], day="2022-03-01")
    mirror.packages.wheel("numpy", "1.22.0", day="2022-01-01")
    return request


def test_conda_forges_build_serves_ampere_and_brings_its_own_torchvision(on_conda_forge):
    resolution = api.resolve(api.Request(torch="1.11", python=PYTHON, pip=["timm"]), "A100")
    assert "conda-forge's build" in said(resolution.warnings, "build-from-conda")
    lock = api.lock(resolution, "lock")
    builds = {package.name: package.build for package in lock.conda}
    assert builds["pytorch"] == builds["torchvision"] == "cuda112_0"
    assert (sorted(locked()), lock.beyond_pip) == (["numpy", "timm"], ())
    assert (
        api.build("lock", "env", verify=False).changed and not api.build("lock", "env", verify=False).changed
    )
    assert "torch==1.11.0" in Path("env/share/envsmith/constraints.txt").read_text().split()
    audio = api.resolve(api.Request(torch="1.11", python=PYTHON, pip=["torchaudio"]), "A100")
    assert "conda-forge has no torchaudio" in raised("companion-mismatch", api.lock, audio)


def test_conda_forges_cudnn_8_2_gets_the_driver_by_its_bare_name(on_conda_forge, mirror):
    (cudnn,) = (each for each in api.resolve(on_conda_forge, "A100").stack.packages if each.name == "cudnn")
    files = dict.fromkeys(("lib/libcudnn.so.8", "lib/libcudnn_cnn_infer.so.8"), "")
    mirror.packages.conda("cudnn", cudnn.version, files, build=cudnn.build)
    api.build(api.lock(api.resolve(on_conda_forge, "A100"), "lock"), "env", verify=False)
    assert b"libcuda.so.1" in Path("env/lib/libcuda.so").read_bytes()


def test_an_environment_with_nothing_from_pypi_builds(on_conda_forge, mirror):
    mirror.packages.conda_python_package("numpy", "1.22.0")
    lock = api.lock(api.resolve(api.Request(torch="1.11", python=PYTHON, conda=["numpy"]), "A100"), "lock")
    assert not lock.pypi
    assert api.build("lock", "env", verify=False).changed


def test_conda_forges_older_torchvision_is_found_and_its_pythons_are_named(on_conda_forge, mirror):
    listed = mirror.packages.conda_records["linux-64"]
    for file in [file for file in listed if file.startswith("torchvision")]:
        del listed[file]
    resolution = api.resolve(api.Request(torch="1.11", python=PYTHON, pip=["torchvision"]), "A100")
    mirror.packages.conda("pytorch-gpu", "1.11.0", depends=["pytorch 1.11.0"])
    add = partial(mirror.packages.conda_python_package, "torchvision", "0.12.0", depends=["pytorch-gpu"])
    add(build="py37cuda112h0_0_cuda")
    with pytest.raises(api.EnvsmithError) as refused:
        api.lock(resolution)
    assert refused.value.hint.endswith("--python 3.7")
    add(build=f"py{PYTHON.replace('.', '')}cuda112h0_0_cuda")
    assert {"pytorch-gpu", "torchvision"} < {each.name for each in api.lock(resolution, upgrade=True).conda}


def publish_stack(mirror, resolution):
    add_cuda_wheels(mirror.packages, resolution.stack)
    for line in resolution.stack.requirements:
        name, _, floor = line.partition(">=")
        if floor:
            mirror.packages.wheel(name, floor)


def test_jax_gets_its_plugin_the_cudnn_of_the_gpu_and_the_flax_of_its_time(mirror):
    resolution = api.resolve(api.Request(jax="0.12.1", pip=["flax"]), "V100")
    publish_stack(mirror, resolution)
    mirror.packages.conda("python", f"{resolution.stack.python}.0")
    mirror.packages.wheel("jax", "0.12.1", requires=["jaxlib"])
    mirror.packages.wheel("nvidia-cudnn-cu12", "9.29.0.1")
    mirror.packages.wheel("flax", "1.0", requires=["jax"])
    mirror.packages.wheel("flax", "2.0", requires=["jax"], day="2026-12-20")
    solver = Path(api.api.load_settings().cache_dir, "pythons", "linux-64", resolution.stack.python)
    (solver / "bin").mkdir(parents=True)
    (solver / "bin/python").symlink_to(sys.executable)
    (solver / ".complete").touch()
    versions = api.lock(resolution).versions()
    assert versions["jax-cuda12-plugin"] == versions["jax-cuda12-pjrt"] == versions["jaxlib"] == "0.12.1"
    assert versions["nvidia-cudnn-cu12"].startswith("9.10.") and versions["flax"] == "1.0"


@pytest.fixture
def beside_tensorflow(mirror, tmp_path):
    """TensorFlow, and a PyTorch that pins another cuBLAS than TensorFlow alone gets."""
    for torch in (None, "2.10.0", "2.7.1"):
        publish_stack(
            mirror, api.resolve(api.Request(tensorflow=RELEASE, torch=torch, python=PYTHON), "V100")
        )
    mirror.packages.wheel("nvidia-cublas-cu12", "12.8.4.1")
    mirror.packages.upload(
        "torch", torch_wheel(tmp_path, "2.10.0", requires=["nvidia-cublas-cu12==12.8.4.1"])
    )
    mirror.packages.wheel("lightning", "1.0", requires=["torch==2.10.0"])
    return ("--tf", RELEASE, "--python", PYTHON)


@pytest.mark.parametrize("package", ["torch==2.10.0+cu128", "lightning"])
def test_a_torch_among_the_packages_lends_its_libraries_to_tensorflow(envsmith, beside_tensorflow, package):
    options = (*beside_tensorflow, "--gpu", "V100", "--pip", package)
    stack = envsmith("lock", *options, "-o", "lock", "--json", code=0).json["stack"]
    assert (stack["tensorflow"], stack["torch"], stack["cuda"]) == (RELEASE, "2.10.0", "12.8")
    assert locked()["nvidia-cublas-cu12"].version == "12.8.4.1"
    again = envsmith("lock", *options, "-o", "lock", "--json", code=0).json
    assert not again["lock"]["solved"] and "PyTorch 2.10.0" in again["summary"]
    assert envsmith("lock", *options[:-2], "-o", "lock", "--json", code=0).json["stack"]["torch"] is None
    assert "torch" not in locked()


def test_torch_gets_the_newer_libraries_that_tensorflow_needs(envsmith, beside_tensorflow, mirror, tmp_path):
    mirror.packages.upload("torch", torch_wheel(tmp_path, "2.7.1", requires=["nvidia-cudnn-cu12==9.5.1.17"]))
    ran = envsmith("create", *beside_tensorflow, "--torch", "2.7", "--gpu", "V100", *BUILD, code=0)
    assert "gets cuDNN 9.10" in said(ran.json["warnings"], "libraries-raised")
    assert "leaves out torch," in said(ran.json["warnings"], "environment-yml-inexact")
    (torch,) = distributions(name="torch", path=[str(SITE)])
    cudnn = installed()["nvidia-cudnn-cu12"]
    assert cudnn.startswith("9.10.") and torch.requires == [f"nvidia-cudnn-cu12=={cudnn}"]


def test_a_dependency_without_code_for_the_gpu_is_refused(envsmith, beside_tensorflow, mirror, tmp_path):
    mirror.packages.wheel("needs-new", "1.0", requires=["torch==2.16.0"])
    mirror.packages.upload("torch", torch_wheel(tmp_path, "2.16.0"))
    options = ("lock", *beside_tensorflow, "--gpu", "V100", "--json", "--pip")
    ran = envsmith(*options, "needs-new", code=3)
    assert "PyTorch 2.16.0: Its kernels start at compute capability 7.5" in said(
        ran.json["reasons"], "gpu-too-old"
    )
    assert not Path("locks").exists()
    by_url = torch_wheel(tmp_path, "2.16.0+cu132")
    assert "start at compute capability 7.5" in said(
        envsmith(*options, by_url, code=3).json["reasons"], "gpu-too-old"
    )


def test_a_framework_that_the_verdict_is_not_about_is_named(envsmith, beside_tensorflow, mirror, tmp_path):
    mirror.packages.wheel("jax", "0.12.1", requires=["jaxlib"])
    mirror.packages.wheel("jaxlib", "0.12.1")
    mirror.packages.wheel("flax", "1.0", requires=["jax"])
    more = ("--pip", "flax", "--pip", torch_wheel(tmp_path, "2.17.0.dev1"))
    ran = envsmith("lock", *beside_tensorflow, "--gpu", "V100", *more, "-o", "lock", "--json", code=0)
    assert "add --jax" in said(ran.json["warnings"], "cpu-only-build")
    assert "PyTorch 2.17.0.dev1" in said(ran.json["warnings"], "framework-not-judged")
    assert "envsmith_format: '1'" in Path("lock/conda-lock.yml").read_text()


def test_aarch64_locks_its_own_wheels_and_cannot_be_built_here(envsmith, mirror, tmp_path):
    measured_for_this_python("torch-releases", {"version": TORCH, "platform": "linux-aarch64"})
    mirror.packages.conda_records["linux-aarch64"] = {}
    for name, version in (("python", f"{PYTHON}.0"), ("pip", "25.0")):
        mirror.packages.conda(name, version, subdir="linux-aarch64")
    mirror.packages.upload("torch", torch_wheel(tmp_path, TORCH, tag=TAG.replace("x86_64", "aarch64")))
    ran = envsmith("lock", *ON_V100[:-1], "GH200", "-o", "lock", "--json", code=0)
    assert "no build of it has ever run there" in said(ran.json["warnings"], "unproven-platform")
    assert locked()["torch"].file_name.endswith("_aarch64.whl")
    assert envsmith("create", "--lock", "lock", *BUILD, code=3).json["error"]["code"] == "wrong-platform"


def test_a_scan_replaces_a_declared_variant_by_its_measurement(envsmith, torch_index, tmp_path):
    torch_index.publish("cu126", torch_wheel(tmp_path, f"{TORCH}+cu126", "12.6", "sm_75 sm_80"))
    assert envsmith("resolve", *ON_V100, "--json", code=0).json["stack"]["evidence"] == "declared"
    envsmith("matrix", "scan", "--torch", TORCH, "--platform", "linux-64", code=0)
    refusal = envsmith("resolve", "--torch", f"{TORCH}+cu126", *ON_V100[2:], "--json", code=3).json
    assert "start at compute capability 7.5" in said(refusal["reasons"], "gpu-too-old")
