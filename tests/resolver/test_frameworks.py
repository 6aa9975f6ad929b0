"""Tables of request and answer for PyTorch and JAX, alone and beside others."""

import shlex
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

import envsmith as api
from envsmith.errors import InputError
from envsmith.hardware.readings import Reading
from envsmith.hardware.target import find_target
from envsmith.resolver.resolve import judge_stack, resolve
from tests import fatbins
from tests.codes import posix_only, said
from tests.conftest import on_linux
from tests.resolver.asking import ask

WORKS = [
    ("--torch 1.10 --gpu V100", "1.10.2+cu102 pypi 10.2 7"),
    ("--torch 1.10 --gpu A100", "1.10.2+cu111 index 11.1 8.0"),
    ("--torch 1.10 --gpu A100 --cuda 11.3", "1.10.2+cu113 index 11.3 8.2"),
    ("--torch 1.10 --gpu A100 --flavor conda-forge", "1.10.2+cu112 conda 11.2 8.2"),
    ("--torch 1.8.1+cu111 --gpu A100", "1.8.1+cu111 index 11.1 8.0"),
    ("--torch 1.13 --gpu 'RTX 3090' --driver 460.91", "1.13.1+cu117 pypi 11.7 8.5"),
    ("--torch 2.0 --gpu L4", "2.0.1+cu118 index 11.8 8.7"),
    ("--torch 2.1 --gpu A100 --driver 470.82", "2.1.2+cu118 index 11.8 8.7"),
    ("--torch 2.7 --gpu 'RTX 5090'", "2.7.1+cu128 index 12.8 9.7"),
    ("--torch 2.10 --gpu V100", "2.10.0+cu128 pypi 12.8 9.10"),
    ("--torch 2.10 --gpu V100,1080ti", "2.10.0+cu126 index 12.6 9.10"),
    ("--torch latest --gpu V100", "2.14.1+cu126 index 12.6 9.10"),
    ("--torch latest --gpu 1080ti", "2.14.1+cu126 index 12.6 9.10"),
    ("--torch latest --gpu A100 --glibc 2.17", "2.6.0+cu124 pypi 12.4 9.1"),
    ("--torch 2.6 --gpu T4 --platform win-64", "2.6.0+cu118 index 11.8 9.1"),
    ("--torch 2.6 --gpu none", "2.6.0+cpu index None None"),
    ("--torch 2.6 --gpu none --platform win-64", "2.6.0+cpu pypi None None"),
    ("--torch 2.6 --gpu GH200 --platform linux-aarch64", "2.6.0+cu126 index 12.6 9.5"),
    ("--torch 2.11 --gpu GB10 --platform linux-aarch64", "2.11.0+cu130 pypi 13.0 9.19"),
    ("--jax 0.4.30 --gpu V100", "0.4.30+cuda12 pypi 12.3 9.1"),
    ("--jax 0.12 --gpu V100", "0.12.1+cuda12 pypi 12.9 9.10"),
    ("--jax 0.12 --gpu none", "0.12.2+cpu pypi None None"),
    ("--jax 0.12 --gpu H100 --cuda 13", "0.12.1+cuda13 pypi 13.4 9.12"),
    ("--jax 0.4.38 --gpu B200", "0.4.38+cuda12 pypi 12.8 9.7"),
    ("--tf 2.15 --torch latest --gpu A100", "2.15.1 pypi 12.2 8.9, 2.3.1+cu121 pypi 12.2 8.9"),
    ("--tf 2.15 --pip torch==2.1.2 --gpu A100", "2.15.1 pypi 12.2 8.9, 2.1.2+cu121 pypi 12.2 8.9"),
    ("--tf 2.15 --pip torchvision==0.16.1 --gpu A100", "2.15.1 pypi 12.2 8.9, 2.1.1+cu121 pypi 12.2 8.9"),
    ("--tf 2.10 --pip torch==1.10.2 --gpu A100", "2.10.1 pypi 11.3 8.2, 1.10.2+cu113 index 11.3 8.2"),
    ("--tf 2.10 --pip torch==1.10.2 --gpu none", "2.10.1 pypi None None"),
    ("--tf 2.22 --jax 0.12 --gpu A100", "2.22.0 pypi 12.9 9.10, 0.12.1+cuda12 pypi 12.9 9.10"),
]
REFUSED = [
    ("--torch 1.10.1+cu102 --gpu A100", "gpu-too-new", "--torch 1.10.1+cu111"),
    ("--torch 1.4 --gpu A100", "gpu-too-new", "--torch 1.7"),
    ("--torch 1.13 --gpu H100", "gpu-too-new", "--torch 2.0"),
    ("--torch 2.8.0+cu128 --gpu 1080ti", "gpu-too-old", "--torch 2.8.0+cu126"),
    ("--torch 2.16 --gpu V100", "gpu-too-old", "--torch 2.10"),
    ("--torch 2.16 --gpu A100 --driver 535.104", "driver-too-old", "--driver 580"),
    ("--torch 1.3.1+cu101 --gpu 'TITAN Xp' --driver 410.48", "driver-too-old", "--torch 1.3.1+cu92"),
    ("--torch 2.1.2+cpu --gpu T4", "cpu-only-build", "--torch 2.1.2+cu121"),
    ("--torch 2.1.2+cu102 --gpu T4", "no-build", "--torch 2.1.2+cu121"),
    ("--torch 2.1 --gpu T4 --cuda 10.2", "missing-cuda-library", "--torch 2.1.2+cu121"),
    ("--torch 1.13 --gpu T4 --python 3.12", "python-too-new", "--torch 1.13 --gpu T4"),
    ("--torch 2.4 --gpu GH200 --platform linux-aarch64", "cpu-only-build", "--torch 2.11"),
    ("--torch latest --gpu 'Jetson AGX Orin' --platform linux-aarch64", "unsupported-platform", "--gpu none"),
    ("--jax 0.4.26 --gpu 'RTX 5090'", "gpu-too-new", "--jax 0.6.0"),
    ("--jax 0.3.15 --gpu none", "release-withdrawn", "--jax 0.4.13"),
    ("--jax 0.4.13 --gpu A100", "cpu-only-build", "--gpu none"),
    ("--jax 0.6 --gpu T4 --platform win-64", "windows-native-no-gpu", "--platform linux-64"),
    ("--jax 0.6 --gpu B200 --cuda 12.6", "ptxas-too-old", "--cuda 12.8"),
    ("--tf 2.15 --torch 2.8 --gpu A100", "libraries-clash", "--torch 2.3"),
    ("--tf 1.14 --torch 2.6 --gpu V100", "no-common-python", "--tf 2.18"),
    ("--tf 2.15 --jax 0.7 --gpu none", "requirements-clash", "--tf 2.18"),
    ("--tf 1.15 --torch 1.8.1 --gpu A100", "gpu-too-new", "--tf 1.15 --torch 1.9.1 --flavor compat"),
    ("--tf 2.10 --pip torch==1.10.2+cu102 --gpu A100", "gpu-too-new", "--gpu none"),
]


def builds(stack):
    return ", ".join(
        f"{'+'.join(filter(None, (b.release, b.variant)))} {b.origin} {b.cuda} {b.cudnn}"
        for b in stack.builds
    )


@pytest.mark.parametrize(("options", "wanted"), WORKS)
def test_what_works(matrix, options, wanted):
    answer = ask(options, matrix, alternatives=False)
    assert answer.stack, answer.reasons
    assert builds(answer.stack) == wanted
    assert judge_stack(answer.stack, answer.target, matrix).verdict == answer.verdict


@pytest.mark.parametrize(("options", "code", "way"), REFUSED)
def test_what_is_refused_has_ways_out_that_work(matrix, options, code, way):
    answer = ask(options, matrix)
    assert (answer.verdict, answer.reasons[0].code) == ("incompatible", code)
    commands = [shlex.join(shlex.split(each.command)[2:]) for each in answer.alternatives]
    assert any(f"{way} " in f"{command} " for command in commands), commands
    assert all(ask(command, matrix, alternatives=False).stack for command in commands)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--torch 1.13 --gpu 'RTX 4090'", "cufft-on-ada"),
        ("--torch 1.12 --gpu 'RTX 4090'", "nvrtc-older-than-gpu"),
        ("--torch 1.10 --gpu A100", "not-measured"),
        ("--jax 0.5 --gpu 'RTX 5090'", "blackwell-unconfirmed"),
    ],
)
def test_warnings(matrix, options, code):
    answer = ask(options, matrix, alternatives=False)
    assert answer.stack and said(answer.warnings, code)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--torch 2.1+rocm5.6", "is not a variant"),
        ("--torch 9", "newer than envsmith's compatibility matrix"),
        ("--torch 2.1 --flavor compat", 'there is no "compat"'),
        ("--jax banana", "--jax"),
    ],
)
def test_bad_requests(matrix, options, message):
    with pytest.raises(InputError, match=message):
        ask(f"{options} --gpu T4", matrix)


@pytest.mark.parametrize("release", ["2.15", "2.16", "2.17", "2.19"])
@on_linux
def test_no_pin_for_tensorflow_is_under_what_jax_needs(release):
    stack = api.resolve(api.Request(tensorflow=release, jax="latest"), "A100").stack
    pins = {package.name: package.version for package in stack.packages}
    needs = [Requirement(line) for line in stack.requirements]
    assert (
        needs
        and [each for each in needs if each.name in pins and pins[each.name] not in each.specifier] == []
    )


def test_each_series_gets_the_add_ons_that_were_made_for_it(matrix):
    def companions(release):
        return set(ask(f"--torch {release} --gpu V100", matrix, alternatives=False).stack.companions)

    assert {"torchvision==0.11.3", "torchaudio==0.10.2"} == companions("1.10.2")
    assert {"torchvision==0.15.2", "torchaudio==2.0.2", "xformers==0.0.22"} == companions("2.0.1")


@settings(max_examples=40)
@given(
    st.sampled_from(
        [("torch", v) for v in ("1.7", "1.11", "2.0", "2.7", "2.12", "latest")]
        + [("jax", "0.4"), ("jax", "0.9")]
    ),
    st.lists(
        st.sampled_from(["3.7", "5.2", "6.1", "7.0", "7.5", "8.6", "8.9", "9.0", "12.0"]),
        min_size=1,
        max_size=2,
    ),
)
def test_a_yes_holds_for_each_gpu_and_for_the_oldest_driver(matrix, asked, gpus):
    target = find_target(gpu=gpus, platform="linux-64")
    if stack := resolve(api.Request.of(*asked), target, matrix, alternatives=False).stack:
        assert all(
            judge_stack(stack, replace(target, gpus=(gpu,)), matrix).verdict != "incompatible"
            for gpu in target.gpus
        )
        assert judge_stack(stack, replace(target, driver="340"), matrix).verdict == "incompatible"


@on_linux
def test_with_the_index_switched_off_only_what_can_be_had_is_offered(envsmith):
    shown = envsmith("resolve", "--torch", "1.10", "--gpu", "A100", "--json", code=0).json["stack"]
    assert (shown["tensorflow"], shown["torch"], shown["jax"], shown["variant"]) == (
        None,
        "1.10.2",
        None,
        "cu112",
    )
    assert [(each["name"], each["origin"]) for each in shown["frameworks"]] == [("torch", "conda")]
    assert api.resolve(api.Request(torch="latest"), "1080ti").stack.torch == "2.7.1"
    ways = api.resolve(api.Request(torch="1.4"), "A100").alternatives
    assert ways and "declared" not in {way.evidence for way in ways}
    named = api.resolve(api.Request(torch="1.12.1+cu113"), "A100")
    assert named.verdict == "native" and "cannot be locked here" in said(named.warnings, "index-out-of-reach")


@pytest.fixture
def on_aarch64(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")


@on_linux
def test_an_aarch64_machine_is_the_target_of_the_frameworks_that_have_builds_for_it(on_aarch64):
    assert api.resolve(api.Request(torch="2.10"), "none").target.platform == "linux-aarch64"
    assert api.resolve("1.14", "V100").target.platform == "linux-64"
    assert api.resolve(api.Request(torch="2.10"), api.Target()).target.platform == "linux-64"


@on_linux
def test_a_jetson_with_no_nvidia_smi_is_refused(on_aarch64, monkeypatch, tmp_path):
    (tree := tmp_path / "compatible").write_text(
        "nvidia,p3449-0000-b00\0nvidia,jetson-nano\0nvidia,tegra210\0"
    )
    monkeypatch.setattr("envsmith.hardware.detect.fallbacks.DEVICE_TREE", tree)
    monkeypatch.setattr("envsmith.hardware.detect.host._read_driver", lambda: Reading(fault="not-installed"))
    answer = api.resolve(api.Request(torch="latest"), "auto")
    assert "comes with JetPack" in said(answer.reasons, "unsupported-platform")
    assert answer.alternatives[0].command.endswith("--gpu none --platform linux-aarch64")


@posix_only
def test_a_torch_that_one_compiled_gets_the_toolkit_that_it_links(envsmith, tmp_path):
    links = [fatbins.library(tmp_path / name) for name in ("libcudnn.so.9", "libcublas.so.12")]
    python = fatbins.library(
        tmp_path / "libtorch_python.so", b"sm_61", flags=["-Wl,--no-as-needed", "-x", "none", *links]
    )
    files = {"torch/version.py": "cuda = '12.6'", "torch/lib/libtorch_python.so": python.read_bytes()}
    wheel = fatbins.wheel(tmp_path, "torch", "2.9.0a0+git1", files, tag="cp312-cp312-linux_x86_64")
    request = api.Request(torch="latest", wheel=wheel)
    stack = api.resolve(request, "1080ti").stack
    assert (stack.cuda, stack.cudnn) == ("12.6", "9.10") and stack.packages
    refusal = envsmith("resolve", "--wheel", wheel, "--gpu", "A100", "--json", code=3).json
    assert "end at compute capability 6.1" in said(refusal["reasons"], "gpu-too-new")
