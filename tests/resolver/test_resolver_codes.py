import pytest

import envsmith as api
from tests.codes import raised, said


def resolve(release, gpu, platform="linux-64"):
    return api.resolve(release, api.find_target(gpu=gpu, platform=platform))


@pytest.mark.parametrize(
    ("release", "gpu", "code", "words"),
    [
        ("1.13", "RTX 2080", "cudnn-needs-memory", "set gpu_options.allow_growth"),
        ("2.21", "RTX 5090", "blackwell-unconfirmed", "one second-hand report"),
        ("2.22", "RTX 5090", "blackwell-unconfirmed", "jit_compile=False"),
        ("1.12", "T4", "toolkit-older-than-gpu", "CUDA 9.0 is older than"),
    ],
)
def test_a_stack_that_works_comes_with_a_warning(release, gpu, code, words):
    resolution = resolve(release, gpu)
    assert resolution.stack and words in said(resolution.warnings, code)


@pytest.mark.parametrize(
    ("release", "code", "words"),
    [
        ("9.0", "release-not-measured", "TensorFlow 9.0 is newer than envsmith's compatibility matrix"),
        ("1.16", "unknown-release", "no final release of TensorFlow that matches 1.16"),
    ],
)
def test_a_release_that_the_matrix_lacks(release, code, words):
    assert words in raised(code, resolve, release, "none")


def test_a_release_that_was_not_built_for_the_platform():
    assert "no such build of 1.4.1 for win-64" in said(resolve("1.4.1", "none", "win-64").reasons, "no-build")


def test_a_refusal_cannot_be_locked():
    assert "cannot run on" in raised("incompatible", api.lock, resolve("1.14", "A100"))
