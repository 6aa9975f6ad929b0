"""--from on projects that are written for PyTorch or JAX."""

from pathlib import Path

import pytest

from envsmith.errors import InputError
from envsmith.hardware.target import find_target
from envsmith.projects.request import request_from_project
from envsmith.resolver.resolve import resolve
from tests.conftest import on_linux

LINKS = "https://wheels.example/whl"


def conda(*specs):
    return "channels: [pytorch]\ndependencies:\n" + "".join(f"  - {spec}\n" for spec in specs)


def read(matrix, text, **options):
    name = "environment.yml" if "dependencies:" in text else "pyproject.toml" if "[tool" in text else "r.txt"
    Path(name).write_text(text)
    return request_from_project(Path(name), matrix, **options)


def answer(matrix, text, gpu, **options):
    return resolve(read(matrix, text, **options), find_target(gpu=gpu, platform="linux-64"), matrix)


@pytest.mark.parametrize(
    ("text", "releases", "pip"),
    [
        ("torch==1.13.1\ntensorboard==1.15.0", {"torch": "1.13.1"}, "tensorboard==1.15.0"),
        ("torch==1.9.0+cu111\ntorchvision==0.10.0+cu111", {"torch": "1.9.0+cu111"}, "torchvision==0.10.0"),
        (f"--extra-index-url {LINKS}/cu118\ntorch==2.1.*", {"torch": "2.1+cu118"}, ""),
        (f"torch==2.1.2 --index-url={LINKS}/cpu", {"torch": "2.1.2+cpu"}, ""),
        (f"-f {LINKS}/cu113/torch_stable.html\ntorch==1.10.1", {"torch": "1.10.1+cu113"}, ""),
        (f"-f {LINKS}/torch_stable.html\ntorch==1.10.1", {"torch": "1.10.1"}, ""),
        (f"{LINKS}/torch-1.7.1%2Bcu92-cp38-cp38-linux_x86_64.whl", {"torch": "1.7.1+cu92"}, ""),
        ("torchvision==0.11.3", {"torch": "1.10.2"}, "torchvision==0.11.3"),
        ("torch>=1.7\ntorchaudio==2.0.2+cu118", {"torch": "2.0.1+cu118"}, "torchaudio==2.0.2"),
        ("pytorch-lightning", {"torch": "latest"}, "pytorch-lightning"),
        ("torch==0.4.1", {"torch": "1.0.0"}, ""),
        (
            f'[tool.poetry.dependencies]\ntorch = "2.2.1"\n[[tool.poetry.source]]\nurl = "{LINKS}/cu118"',
            {"torch": "2.2.1+cu118"},
            "",
        ),
        (
            conda("pytorch::pytorch=1.12.1", "torchvision=0.13.1", "cudatoolkit=11.3", "mkl"),
            {"torch": "1.12.1+cu113"},
            "torchvision==0.13.1",
        ),
        (conda("pytorch=1.8.1", "cudatoolkit=11.3"), {"torch": "1.8.1+cu111"}, ""),
        (
            conda("pytorch=1.7.1=py3.8_cuda10.1.243_cudnn7.6.3_0", "cudatoolkit=11.0"),
            {"torch": "1.7.1+cu101"},
            "",
        ),
        (conda("pytorch=2.1.0", "pytorch-cuda=11.8", "cuda-cudart=12.1"), {"torch": "2.1.0+cu118"}, ""),
        (conda("pytorch=1.13.1", "cpuonly"), {"torch": "1.13.1+cpu"}, ""),
        (conda("pytorch-cpu=1.13.1"), {"torch": "1.13.1+cpu"}, ""),
        (
            "pytorch  1.10.0  py3.9_cuda11.3_cudnn8.2.0_0  pytorch\nsix  1.16.0  pyhd3eb1b0_0",
            {"torch": "1.10.0+cu113"},
            "six==1.16.0",
        ),
        (f"jax[cuda12_pip]==0.4.26 -f {LINKS}/jax.html\nflax", {"jax": "0.4.26+cuda12"}, "flax"),
        ("jaxlib==0.4.28+cuda12.cudnn89\njax==0.4.30", {"jax": "0.4.30+cuda12"}, ""),
        ("jax==0.8.1\njaxlib==0.8.1\njax-cuda13-plugin==0.8.1", {"jax": "0.8.1+cuda13"}, ""),
        ("jax==0.2.14", {"jax": "0.2.14"}, ""),
        ("jax==0.6.2\ntorch==2.7.1", {"torch": "2.7.1", "jax": "0.6.2"}, ""),
        ("tensorflow==2.10.1\ntorch==1.12.1", {"tensorflow": "2.10.1"}, "torch==1.12.1"),
        (conda("tensorflow=2.10.1", "pytorch=1.12.1"), {"tensorflow": "2.10.1"}, "torch==1.12.1"),
        ("numpy", {"tensorflow": "latest"}, "numpy"),
    ],
)
def test_the_framework_its_release_and_its_variant(matrix, text, releases, pip):
    request = read(matrix, text)
    assert (request.releases, request.pip, request.conda) == (releases, tuple(pip.split()), ())


@pytest.mark.parametrize(
    ("toolkit", "gpu", "variant", "told"),
    [
        ("cudatoolkit=11.6", "A100", "cu116", False),
        ("cudatoolkit=11.3", "V100", "cu113", False),
        ("cudatoolkit=10.2", "A100", "cu113", True),
        ("cpuonly", "V100", "cu102", True),
        ("cudatoolkit=11.6", "none", "cpu", False),
    ],
)
def test_the_files_variant_holds_unless_the_gpu_needs_another(matrix, toolkit, gpu, variant, told):
    text = conda("pytorch=1.12.1", toolkit)
    found = answer(matrix, text, gpu)
    assert (found.stack.variant, "pin-changed" in [note.code for note in found.warnings]) == (variant, told)
    assert (answer(matrix, text, gpu, strict=True).stack is None) == told


def test_a_variant_that_never_existed(matrix):
    text = conda("pytorch=2.4.0", "cudatoolkit=10.2")
    assert any(
        "no build for the file's CUDA 10.2" in n.message for n in answer(matrix, text, "A100").warnings
    )
    with pytest.raises(InputError, match=r"CUDA 10\.2"):
        read(matrix, text, strict=True)


def test_a_jax_that_is_gone_is_named_unless_it_is_one_pin_of_a_tensorflow_freeze(matrix):
    gone = answer(matrix, "jax==0.2.14", "none")
    assert gone.stack is None and "JAX 0.2.14" in gone.summary and gone.alternatives[0].request.jax
    assert answer(matrix, "tensorflow==2.5.0\njax==0.2.14", "V100").stack.releases == {"tensorflow": "2.5.0"}


@on_linux
def test_options_beside_a_project(envsmith):
    Path("requirements.txt").write_text("torch==1.10.2+cu113\ntqdm\n")
    Path("plain.txt").write_text("tqdm\n")

    def stack(*options, code=0):
        return envsmith("resolve", "--gpu", "A100", "--json", "--from", *options, code=code).json["stack"]

    assert stack(".", "--flavor", "conda-forge", "--torch", "1.10")["flavor"] == "conda-forge"
    assert stack(".", "--flavor", "conda-forge")["torch"] == "1.10.2"
    assert stack(".", "--torch", "1.10.2+cu102", code=3) is None
    assert [each["name"] for each in stack("plain.txt", "--jax", "0.6")["frameworks"]] == ["jax"]
