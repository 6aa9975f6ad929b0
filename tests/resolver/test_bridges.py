"""The compat flavor: what it runs on, and where it is offered."""

import shlex
from datetime import date
from pathlib import Path

import pytest

from envsmith.errors import InputError
from envsmith.hardware.target import find_target
from envsmith.resolver.resolve import judge_stack, verdict_of
from tests.resolver.asking import ask


def compat(options, matrix):
    return ask(f"--flavor compat {options}", matrix)


@pytest.mark.parametrize(
    ("options", "verdict", "stack"),
    [
        ("--tf 1.14 --gpu A6000", "native", "1.14.0 2.5.3 3.7 11.2"),
        ("--tf 1.15.2 --gpu A100 --python 3.6", "native", "1.15.2 2.5.2 3.6 11.2"),
        ("--tf 1.13 --gpu 'RTX 4090' --python 3.8", "native", "1.13.2 2.5.3 3.8 11.8"),
        ("--tf 1.4 --gpu H100", "jit", "1.4.1 2.5.3 3.7 11.8"),
        ("--tf 1.14 --gpu 'RTX 5090'", "jit", "1.14.0 2.5.3 3.7 11.8"),
        ("--tf 1.14 --gpu A6000 --platform win-64", "native", "1.14.0 2.5.3 3.7 11.2"),
        ("--tf 1.14 --gpu A6000 --platform wsl", "native", "1.14.0 2.5.3 3.7 11.2"),
        ("--gpu none", "cpu", "1.15.5 2.5.3 3.7 None"),
    ],
)
def test_it_takes_any_1_x_and_says_what_it_runs_on(matrix, options, verdict, stack):
    answer = compat(options, matrix)
    shown = answer.stack.to_json()
    assert " ".join(str(shown[key]) for key in ("tensorflow", "runs_on", "python", "cuda")) == stack
    assert (answer.verdict, shown["flavor"]) == (verdict, "compat")
    assert f"on the kernels of {shown['runs_on']}" in answer.summary
    codes = {note.code for note in answer.warnings}
    assert "runs-on-another-release" in codes
    assert ("api-of-a-later-release" in codes) == ("--tf 1.4" in options)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--tf 1.14 --gpu V100 --driver 418.39", "driver-too-old"),
        ("--tf 1.14 --gpu A100 --python 3.9", "python-too-new"),
        ("--tf 1.14 --gpu A100 --cuda 10.0", "missing-cuda-library"),
        ("--tf 1.14 --gpu 'GTX 680'", "gpu-too-old"),
    ],
)
def test_the_rules_judge_its_base(matrix, options, code):
    answer = compat(options, matrix)
    assert answer.reasons[0].code == code and answer.alternatives
    assert "source-build" not in {each.kind for each in answer.alternatives}


@pytest.mark.parametrize(
    "options",
    [
        "--tf 1.14 --gpu A6000",
        "--tf 1.15.0 --gpu 'RTX 5090'",
        "--tf 1.14 --gpu 'RTX 4090' --platform win-64",
        "--tf 1.14 --gpu A100 --cuda 10.0 --python 3.6",
        "--tf 1.4 --gpu V100",
        "--tf '<2' --gpu H100",
        "--tf 1.15 --flavor nvidia --gpu 'RTX 5090'",
    ],
)
def test_it_is_the_first_way_out_for_a_gpu_that_is_too_new(matrix, options):
    first = ask(options, matrix).alternatives[0]
    assert first.summary.startswith("Run your TF 1 code unchanged, tf.contrib included, on TensorFlow 2.5's")
    assert ask(shlex.join(shlex.split(first.command)[2:]), matrix).stack.runs_on


def test_it_is_not_offered_for_tensorflow_2_and_refuses_it(matrix):
    assert not any("compat" in each.command for each in ask("--tf 2.3 --gpu A100", matrix).alternatives)
    with pytest.raises(InputError, match=r"has no 2\.3"):
        compat("--tf 2.3 --gpu A100", matrix)


def test_the_users_packages_are_of_the_programs_time_where_its_python_is(matrix):
    days = {
        options: compat(f"{options} --gpu A100", matrix).stack.cutoff
        for options in ("--tf 1.14", "--tf 1.4", "--tf 1.14 --python 3.8")
    }
    assert days["--tf 1.14"] == ask("--tf 1.14 --gpu V100", matrix).stack.cutoff
    assert days["--tf 1.4"] == ask("--tf 1.13.1 --gpu V100", matrix).stack.cutoff
    assert days["--tf 1.14 --python 3.8"] == date(2022, 3, 5)


def test_a_stored_stack_is_judged_by_its_base(matrix):
    stack = compat("--tf 1.14 --gpu A6000", matrix).stack
    on = {name: find_target(gpu=name, platform="linux-64") for name in ("A100", "GTX 680")}
    assert [verdict_of(stack, target, matrix)[0] for target in on.values()] == ["native", "incompatible"]
    assert "runs-on-another-release" in {n.code for n in judge_stack(stack, on["A100"], matrix).warnings}
    for_the_cpu = compat("--tf 1.14 --gpu none", matrix).stack
    assert verdict_of(for_the_cpu, on["A100"], matrix)[1][0].code == "cpu-only-build"


def test_a_project_keeps_its_release_on_the_way_out(envsmith):
    Path("requirements.txt").write_text("tensorflow-gpu==1.13.1\nnumpy==1.16.2\nkeras==2.2.4\n")
    refused = envsmith("resolve", "--from", ".", "--gpu", "A100", "--json", code=3).json
    answer = envsmith(
        "resolve", *shlex.split(refused["alternatives"][0]["command"])[2:], "--json", code=0
    ).json
    assert (answer["stack"]["tensorflow"], answer["stack"]["runs_on"]) == ("1.13.1", "2.5.3")
    (change,) = (each["message"] for each in answer["warnings"] if each["code"] == "pin-must-change")
    assert change.startswith("numpy==1.16.2 is changed") and "runs on 2.5.3, which requires numpy" in change
