"""Tables of request and answer."""

import re
from dataclasses import replace

import pytest

from envsmith.errors import InputError
from envsmith.hardware.target import find_target
from envsmith.matrix.frameworks import KnownIssue
from envsmith.model import Request
from envsmith.resolver.resolve import resolve
from envsmith.spelling.commands import with_commands
from tests.conftest import on_linux
from tests.resolver.asking import ask

WORKS = [
    ("--tf 1.14 --gpu V100", "native", "1.14.0 3.7 10.0 7.6 410.48"),
    ("--tf 1.14 --gpu V100 --glibc 2.17", "native", "1.14.0 3.6 10.0 7.6 410.48"),
    ("--tf 1.14 --gpu 'RTX 2070' --platform win-64", "native", "1.14.0 3.7 10.0 7.6 411.31"),
    ("--tf 1.14 --gpu 'GTX 750 Ti'", "jit", "1.14.0 3.7 10.0 7.6 410.48"),
    ("--tf 1.14 --gpu none", "cpu", "1.14.0 3.7 None None None"),
    ("--tf 1.10 --gpu 'GTX 1080'", "native", "1.10.1 3.6 9.0 7.6 384.81"),
    ("--tf 1.6 --gpu V100", "native", "1.6.0 3.6 9.0 7.0 384.81"),
    ("--tf 1 --gpu T4", "native", "1.15.5 3.7 10.0 7.6 410.48"),
    ("--tf 1.15 --flavor nvidia --gpu A100", "native", "1.15.5 3.8 11.8 8.7 450.80.02"),
    ("--tf 1.15 --flavor directml --gpu 'RTX 4090' --platform win-64", "native", "1.15.8 3.7 None None None"),
    ("--tf 2.4.1 --gpu 'RTX 3090'", "native", "2.4.1 3.8 11.0 8.1 455"),
    ("--tf 2.5 --gpu V100 --python 3.6", "native", "2.5.2 3.6 11.2 8.1 450.80.02"),
    ("--tf 2.10 --gpu V100 --cuda 11.7", "native", "2.10.1 3.10 11.7 8.1 450.80.02"),
    ("--tf 2.10 --gpu 'RTX 4090'", "native", "2.10.1 3.10 11.8 8.6 520"),
    ("--tf 2.10 --gpu 'RTX 4090' --platform win-64", "native", "2.10.1 3.10 11.8 8.9 520"),
    ("--tf 2.14 --gpu K80", "native", "2.14.1 3.11 11.8 8.7 450.80.02"),
    ("--tf 2.15 --gpu H100", "jit", "2.15.1 3.11 12.2 8.9 530.30.02"),
    ("--tf 2.20 --gpu H100", "native", "2.20.0 3.13 12.5 9.3 555.42.02"),
    ("--tf 2.21 --gpu 'RTX 5090'", "jit", "2.21.0 3.13 12.9 9.7 570"),
    ("--tf 2.22 --gpu V100 --python 3.12", "native", "2.22.0 3.12 12.5 9.10 525.60.13"),
    ("--tf latest --gpu K80", "native", "2.14.1 3.11 11.8 8.7 450.80.02"),
    ("--tf latest --gpu T4 --platform win-64", "native", "2.10.1 3.10 11.2 8.1 452.39"),
    ("--tf latest --gpu V100 --driver 440.33", "native", "2.3.4 3.8 10.1 7.6 418.39"),
    ("--tf latest --gpu V100 --glibc 2.17", "native", "2.20.0 3.13 12.5 9.3 525.60.13"),
    ("--tf '>=2.4,<2.7' --gpu V100,A100", "native", "2.6.5 3.9 11.2 8.1 450.80.02"),
]
REFUSED = [
    ("--tf 1.14 --gpu 'RTX A6000'", "gpu-too-new", "flavor upgrade cpu source-build"),
    ("--tf 1.14 --gpu 'RTX A6000' --platform win-64", "gpu-too-new", "flavor upgrade cpu wsl"),
    ("--tf 1.14 --gpu V100 --gpu A100", "gpu-too-new", "flavor upgrade cpu source-build"),
    ("--tf 1.14 --gpu 'RTX 5090'", "gpu-too-new", "flavor upgrade cpu"),
    ("--tf 1.14 --gpu V100 --python 3.9", "python-too-new", "downgrade upgrade flavor cpu"),
    ("--tf 1.15 --gpu 'GTX 680'", "gpu-too-old", "downgrade source-build cpu"),
    ("--tf 2.3.0 --gpu 'GTX 750 Ti'", "gpu-too-old", "upgrade downgrade source-build cpu"),
    ("--tf 2.5.0 --gpu V100 --cuda 10.2", "missing-cuda-library", "toolkit cpu"),
    ("--tf 2.4 --gpu V100 --cuda 11.2", "missing-cuda-library", "toolkit upgrade cpu"),
    ("--tf 2.12 --gpu V100 --cuda 11.2", "toolkit-too-old", "toolkit downgrade cpu"),
    ("--tf 2.5.0 --gpu V100 --driver 440.33.01", "driver-too-old", "driver downgrade cpu"),
    ("--tf 2.10 --gpu A100 --driver 450.51", "driver-too-old", "driver downgrade cpu"),
    ("--tf 2.20 --gpu H100 --driver 535.183.01", "driver-too-old", "driver downgrade cpu"),
    ("--tf 2.10 --gpu V100 --driver 590.44", "driver-too-new", "driver cpu"),
    ("--tf 2.12 --gpu 'GTX 1050 Ti' --platform win-64", "windows-native-no-gpu", "wsl downgrade cpu"),
    ("--tf 2.15 --gpu K80", "gpu-too-old", "downgrade cpu"),
    ("--tf 2.17 --gpu 'GTX 960'", "gpu-too-old", "downgrade source-build cpu"),
    ("--tf 2.20 --gpu 'RTX 5080'", "gpu-too-new", "upgrade downgrade cpu"),
    ("--tf 2.21 --gpu none --glibc 2.17", "system-libc-too-old", "downgrade"),
    ("--tf 2.18 --gpu GH200", "unsupported-platform", "cpu"),
    ("--tf latest --gpu 'GTX 480'", "gpu-too-old", "cpu"),
]


@pytest.mark.parametrize(("options", "verdict", "stack"), WORKS)
def test_what_works(matrix, options, verdict, stack):
    answer = ask(options, matrix)
    chosen = (getattr(answer.stack, name) for name in ("tensorflow", "python", "cuda", "cudnn", "min_driver"))
    assert (answer.verdict, " ".join(map(str, chosen))) == (verdict, stack)


@pytest.mark.parametrize(("options", "code", "kinds"), REFUSED)
def test_what_is_refused(matrix, options, code, kinds):
    answer = ask(options, matrix)
    assert (answer.verdict, answer.stack, answer.reasons[0].code) == ("incompatible", None, code)
    assert " ".join(dict.fromkeys(each.kind for each in answer.alternatives)) == kinds


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--tf 1.10 --gpu 'GTX 1080'", "toolkit-not-on-channel"),
        ("--tf 1.10 --gpu 'GTX 1080'", "not-measured"),
        ("--tf 1.12.0 --gpu 'RTX 2080'", "cublas-9-on-turing"),
        ("--tf 1.0 --gpu none --platform win-64", "python-out-of-reach"),
        ("--tf 1.15 --flavor nvidia --gpu A100", "unproven-flavor"),
        ("--tf 1.15 --gpu T4 --driver 418.39", "xla-needs-newer-driver"),
        ("--tf 2.15 --gpu H100", "jit-compilation"),
        ("--tf 2.10 --gpu K80,H100", "no-common-driver"),
        ("--tf 2.3 --gpu A100", "source-build-would-not-help"),
        ("--tf 2.12 --gpu T4 --platform win-64", "source-build-would-not-help"),
    ],
)
def test_warnings(matrix, options, code):
    assert code in [note.code for note in ask(options, matrix).warnings]


def test_ptxas_is_left_out_where_the_driver_cannot_load_its_code(matrix):
    names = [
        [each.name for each in ask(f"--tf 1.15 --gpu T4 --driver {driver}", matrix).stack.packages]
        for driver in (418, 470)
    ]
    assert names == [["cudatoolkit", "cudnn"], ["cudatoolkit", "cudnn", "nvidia-cuda-nvcc-cu11"]]


def test_the_jit_cache_grows_whenever_any_group_compiles(matrix):
    assert [ask(f"--tf 2.10 --gpu {gpu}", matrix).stack.compiles_kernels for gpu in ("V100", "A100")] == [
        False,
        True,
    ]


def test_a_processor_without_avx_gets_an_old_release_or_a_build(matrix):
    answer = resolve(
        Request(tensorflow="2.10"), replace(find_target(gpu="none", platform="linux-64"), avx=False), matrix
    )
    assert answer.reasons[0].code == "cpu-instruction-missing"
    assert [each.command.split(" --gpu")[0] for each in with_commands(answer).alternatives] == [
        "envsmith create --tf 1.5",
        "envsmith export source-build --tf 2.10",
    ]


def test_a_known_issue_can_refuse(matrix):
    issue = {
        "code": "broken",
        "releases": "2.5",
        "capabilities": "7.0",
        "effect": "refuse",
        "message": "No.",
        "source": "here",
    }
    strict = replace(matrix, issues=[KnownIssue(**issue)])
    assert [ask(f"--tf 2.5 --gpu {gpu}", strict).verdict for gpu in ("V100", "T4")] == [
        "incompatible",
        "native",
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--tf 1.16", "no final release"),
        ("--tf 1.13.0", "1.13.1"),
        ("--tf 2.99", "matrix scan"),
        ("--tf 3", "matrix scan"),
        ("--tf two", "not a version"),
        ("--tf ''", "not a version"),
        ("--tf 2.10 --python snake", "not a version"),
        ("--tf 2.10 --flavor nvidia", "--tf 1.15"),
        ("--flavor amd", "compat, nvidia, directml"),
    ],
)
def test_bad_requests(matrix, options, said):
    with pytest.raises(InputError) as caught:
        ask(f"{options} --gpu T4", matrix)
    assert said in caught.value.message + caught.value.hint


def test_the_refusal_of_a_detected_gpu(envsmith, snapshot, tmp_path, home):
    ran = envsmith(
        "create", "--tf", "1.14", "--gpu", "auto", gpus="NVIDIA RTX A6000:8.6,NVIDIA RTX A6000:8.6", code=3
    )
    assert ran.stdout == snapshot
    assert not [*tmp_path.iterdir(), *home.iterdir()]


@on_linux
@pytest.mark.parametrize(
    "options",
    [
        ("--tf", "2.20", "--gpu", "RTX 5080", "--explain"),
        ("--tf", "1.14", "--gpu", "RTX A6000", "--platform", "win-64"),
        ("--tf", "2.15", "--gpu", "H100"),
    ],
    ids=["explained", "windows", "jit"],
)
def test_what_users_read(envsmith, snapshot, options):
    ran = envsmith("resolve", *options)
    assert re.sub(r"\d{4}-\d\d-\d\d", "DATE", ran.stdout + ran.stderr) == snapshot
