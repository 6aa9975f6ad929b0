"""Which ways out are offered, in which order, and that each resolves as it is printed."""

import json
import shlex
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path

import pytest
import typer.main
from hypothesis import given, settings
from hypothesis import strategies as st

import envsmith as api
from envsmith.cli.app import build_app
from envsmith.hardware import catalog
from envsmith.matrix.frameworks import KnownIssue
from tests.codes import posix_only
from tests.conftest import on_linux
from tests.fatbins import kernels, tensorflow_wheel
from tests.resolver.asking import ask
from tests.resolver.test_properties import RELEASES

PROGRAM = typer.main.get_command(build_app())


def offered(answer):
    return [each.command.removeprefix("envsmith ").split(" --gpu")[0] for each in answer.alternatives]


def resolved(arguments):
    """The answer of the command line, in this process."""
    with redirect_stdout(printed := StringIO()):
        PROGRAM.main(["resolve", *arguments, "--json"], standalone_mode=False)
    return json.loads(printed.getvalue())


def follow(ways):
    """What each printed `create` resolves to, which must be a stack with the evidence that was shown."""
    creates = [each for each in ways if each["kind"] != "source-build"]
    answers = [resolved(shlex.split(each["command"])[2:]) for each in creates]
    for way, answer in zip(creates, answers, strict=True):
        assert answer["stack"] and answer["stack"]["evidence"] == way["evidence"], way
        assert f"evidence: {way['evidence']}" in way["summary"]
    return answers


@pytest.mark.parametrize(
    ("options", "releases"),
    [
        ("--tf 1.4 --gpu V100", "1.13 1.5"),
        ("--tf 1.4 --gpu V100 --python 3.5", "1.13 1.5"),
        ("--tf 1.4 --gpu V100 --channel anaconda", "1.5"),
        ("--tf 1.4 --gpu T4", "1.13"),
        ("--tf 1.14 --gpu A100", "2.4"),
        ("--tf 1.14 --gpu A6000", "2.5"),
        ("--tf 1.14 --gpu rtx4090", "2.5"),
        ("--tf 1.14 --gpu H100", "2.5 2.16"),
        ("--tf 1.14 --gpu A6000 --cuda 11.0", "2.4"),
    ],
)
def test_the_upgrades_that_are_offered(matrix, options, releases):
    upgrades = [each for each in ask(options, matrix).alternatives if each.kind == "upgrade"]
    assert " ".join(each.command.split()[3] for each in upgrades) == releases


def test_wsl_is_offered_where_no_toolkit_for_windows_knows_the_gpu(matrix):
    answer = ask("--tf 2.3 --gpu rtx5090 --platform win-64", matrix)
    assert [(each.kind, each.command.split()[3]) for each in answer.alternatives] == [
        *(("upgrade", "2.4"), ("wsl", "2.15"), ("cpu", "2.3"))
    ]


def test_an_upgrade_names_its_equals_and_the_channel_that_it_needs(matrix):
    first, second = ask("--tf 1.4 --gpu V100", matrix).alternatives[1:3]
    assert first.summary.startswith("Upgrade to 1.13, or to any release up to 1.15;")
    assert second.command == "envsmith create --tf 1.5 --channel anaconda --gpu V100"


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ("--tf 1.12 --gpu 1080ti", "native 1.12.0"),
        ("--tf '<1.13' --gpu 1080ti", "native 1.12.0"),
        ("--tf 1.12 --gpu K80", "native 1.12.3"),
        ("--tf 1.12.3 --gpu 1080ti", "jit 1.12.3"),
        ("--tf '<2.16' --gpu H100", "jit 2.15.1"),
    ],
)
def test_a_native_patch_comes_before_one_that_compiles(matrix, options, answer):
    found = ask(options, matrix)
    assert f"{found.verdict} {found.stack.tensorflow}" == answer


@pytest.mark.parametrize(("proven", "other"), [("2.6", "2.4"), ("2.4", "2.6")])
def test_among_equal_changes_better_evidence_comes_first(matrix, proven, other):
    # With 2.5 broken for every GPU, its neighbours are equally near.
    issue = {"code": "broken", "releases": "2.5", "effect": "refuse", "message": "No.", "source": "here"}
    proofs = [each for each in matrix.proofs if each.release.startswith(f"{proven}.")]
    answer = ask("--tf 2.5 --gpu V100", replace(matrix, issues=[KnownIssue(**issue)], proofs=proofs))
    assert offered(answer)[:2] == [f"create --tf {proven}", f"create --tf {other}"]
    assert [each.evidence for each in answer.alternatives[:2]] == ["proven", "measured"]


def test_a_smaller_change_comes_before_better_evidence(matrix):
    first, second = ask("--tf 1.12.3 --gpu 1080ti", matrix).alternatives[:2]
    assert [(each.command.split()[3], each.evidence) for each in (first, second)] == [
        *(("1.12.0", "declared"), ("1.13", "proven"))
    ]


def test_a_flavor_in_doubt_comes_last_because_its_data_says_so(matrix):
    flavored = ["create --tf 1.15 --flavor nvidia", "export source-build --tf 1.15 --flavor nvidia"]
    answer = ask("--tf 1.14 --gpu A6000", matrix)
    assert offered(answer) == [
        "create --tf 1.14 --flavor compat",
        "create --tf 2.5",
        "create --tf 1.14",
        *flavored,
    ]
    assert ["retired" in each.summary for each in answer.alternatives] == [False, False, False, True, True]
    sound = matrix.flavors["nvidia"]._replace(doubt="")
    answer = ask("--tf 1.14 --gpu A6000", replace(matrix, flavors={"nvidia": sound}))
    assert offered(answer) == [flavored[0], "create --tf 2.5", flavored[1], "create --tf 1.14"]


@posix_only
@pytest.mark.parametrize("release", ["2.21", "latest"])
def test_ways_out_of_a_recipes_wheel_resolve(release):
    wheel = tensorflow_wheel(Path("built"), "2.21.0", kernels("120", "120"), "cp313-cp313-linux_x86_64")
    Path("lab.yml").write_text(f"tensorflow: {release}\nwheel: {wheel}\ntargets: {{old: {{gpu: V100}}}}")
    answers = follow(resolved(["--recipe", "lab.yml"])["alternatives"])
    assert [(each["verdict"], "your wheel" in each["summary"]) for each in answers] == [
        *[("native", False)] * 3,
        ("cpu", True),
    ]


@pytest.mark.parametrize("where", ["--gpu auto", "--target cpu --gpu auto", "--machine node.txt"])
def test_a_way_out_keeps_the_machine_that_replaced_a_recipes_targets(envsmith, where):
    Path("lab.yml").write_text("tensorflow: 1.14\ntargets: {cpu: {gpu: none}}")
    Path("node.txt").write_text("GPU 0: NVIDIA RTX A6000 (UUID: GPU-1)")
    here = {"gpus": "NVIDIA RTX A6000:8.6"}
    refusal = envsmith("resolve", "--recipe", "lab.yml", *where.split(), "--json", code=3, **here).json
    words = shlex.split(refusal["alternatives"][0]["command"])[2:]
    # Without --gpu, `create` would choose among the recipe's targets.
    assert "--gpu" in words
    assert envsmith("resolve", *words, "--json", code=0, **here).json["verdict"] == "native"


@on_linux
@pytest.mark.parametrize(
    ("pins", "options"),
    [
        ("tensorflow-gpu==1.14.0\nnumpy==1.16.4", "--gpu A6000 --strict"),
        ("tensorflow-gpu==1.4.0", "--gpu V100"),
        ("nvidia-tensorflow", "--gpu rtx5090"),
        ("nvidia-tensorflow", "--gpu A100 --python 3.7"),
    ],
)
def test_ways_out_of_a_project_resolve(pins, options):
    Path("requirements.txt").write_text(pins)
    answers = follow(resolved(["--from", "requirements.txt", *options.split()])["alternatives"])
    assert len(answers) > 1


@on_linux
@settings(max_examples=150)
@given(
    RELEASES,
    st.builds(
        api.Target,
        gpus=st.lists(
            st.sampled_from([each for each in catalog.models() if not each.arm_only]).map(
                lambda model: api.Gpu(name=model.name, compute_capability=model.capability)
            ),
            max_size=2,
        ),
        platform=st.sampled_from(["linux-64", "win-64", "wsl"]),
        driver=st.sampled_from([None, "418.39", "452.39", "520.06", "570.26", "595.45"]),
        glibc=st.sampled_from([None, "2.17"]),
    ),
)
def test_ways_out_for_a_programs_own_target_resolve_to_its_gpus(release, target):
    capabilities = {str(gpu.compute_capability) for gpu in target.gpus}
    for answer in follow(api.resolve(release, target).to_json()["alternatives"]):
        found = {gpu["compute_capability"] for gpu in answer["target"]["gpus"]}
        assert found == (set() if answer["verdict"] == "cpu" else capabilities)
        assert not any(note["code"] == "no-gpu" for note in answer["warnings"])


@on_linux
def test_a_changed_target_is_spelled_anew_and_a_detected_one_is_not():
    changed = replace(api.find_target(gpu="V100"), gpus=(api.Gpu(name="mine", compute_capability=(8, 6)),))
    assert api.resolve("1.14", changed).alternatives[1].command == "envsmith create --tf 2.5 --gpu 8.6"
    detected = api.resolve(api.Request(tensorflow="1.14", python="3.9"), api.find_target())
    assert detected.alternatives[0].command == "envsmith create --tf 1.14"
