"""Programs give on the bridge what they give on real 1.15, and each reads the files that the other wrote."""

import sys

import pytest
from uv import find_uv_bin

from tests.compat.parity import CASES, Relay
from tests.real.support import run

SHORT = [
    "compiled_ops.gather_tree",
    "compiled_ops.resampler",
    "files.frozen_graph",
    "files.meta_graph",
    "keras_models.built_in_convolutional",
    "keras_models.standalone_backend",
    "layers.shapes_known_beforehand",
    "layers.slim_with_batch_norm",
    "sequences.beam_search_from_a_saved_graph",
]
STANDALONE_KERAS = [case for case in CASES if case.startswith("keras_models.standalone")]


def differences(relay, cases):
    return {case: found for case in cases if (found := relay.differences(case))}


@pytest.mark.real
def test_a_few_cases(real, bridge, tmp_path):
    relay = Relay(tmp_path).run(real, bridge, SHORT)
    assert differences(relay, SHORT) == {}
    assert relay.new_warnings() == set()


@pytest.fixture(scope="module")
def relay(real, bridge, tmp_path_factory):
    return Relay(tmp_path_factory.mktemp("relay")).run(real, bridge, CASES)


@pytest.mark.heavy
@pytest.mark.parametrize("case", CASES)
def test_each_case(relay, case):
    assert relay.differences(case) == []


@pytest.mark.heavy
def test_no_case_prints_a_warning_that_it_did_not(relay):
    assert relay.new_warnings() == set()


@pytest.mark.heavy
@pytest.mark.parametrize("release", ["2.1.6", "2.3.1"])
def test_other_releases_of_keras(real, bridge, tmp_path, release):
    folder = tmp_path / "packages"
    run(
        find_uv_bin(),
        "pip",
        "install",
        "-p",
        sys.executable,
        "--no-deps",
        "--target",
        folder,
        f"keras=={release}",
    )
    relay = Relay(tmp_path).run(real, bridge, STANDALONE_KERAS, PYTHONPATH=str(folder))
    assert differences(relay, STANDALONE_KERAS) == {}


@pytest.mark.heavy
@pytest.mark.parametrize("python", ["3.6", "3.8"])
def test_other_pythons(real, build, tmp_path, python):
    bridge = build("--tf", "1.15", "--flavor", "compat", "--python", python, packages=("keras==2.2.4",))
    cases = [*SHORT, "estimators.custom", "eager.function"]
    assert differences(Relay(tmp_path).run(real, bridge, cases), cases) == {}
