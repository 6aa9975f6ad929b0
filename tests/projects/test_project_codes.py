from pathlib import Path

from tests.codes import said

FROM_HERE = ("resolve", "--from", ".", "--gpu", "none", "--platform", "linux-64", "--json")
CONDA_EXPORT = """\
name: old
channels: [defaults]
dependencies:
  - python=3.7.6=h0371630_2
  - ca-certificates=2020.1.1=0
  - openssl=1.1.1d=h7b6447c_4
  - cudatoolkit=10.0.130=0
  - pandas=0.25.3=py37he6710b0_0
  - tensorflow-gpu=1.14.0=h0d30ee6_0
prefix: /opt/conda/envs/old
"""


def assert_said(notes, expected):
    for code, words in expected.items():
        assert words in said(notes, code)


def test_what_is_made_of_a_conda_export(envsmith):
    Path("environment.yml").write_text(CONDA_EXPORT)
    assert_said(
        envsmith(*FROM_HERE, code=0).json["warnings"],
        {
            "project-file": "Read environment.yml",
            "package-dropped": "the stack brings its own CUDA: cudatoolkit",
            "package-moved": "come from PyPI",
            "channel-dropped": "are not used: defaults",
        },
    )


def test_what_is_made_of_requirements_that_say_too_little(envsmith):
    Path("requirements.txt").write_text("--no-binary :all:\ntensorflow\nnumpy==1.16.4\n")
    assert_said(
        envsmith(*FROM_HERE, code=0).json["warnings"],
        {"release-inferred": "does not pin TensorFlow", "option-ignored": "--no-binary"},
    )


def test_a_release_candidate_gives_way_unless_strict(envsmith):
    Path("requirements.txt").write_text("tensorflow==2.0.0rc1\n")
    assert "is changed to 2.0.0" in said(envsmith(*FROM_HERE, code=0).json["warnings"], "pin-changed")
    error = envsmith(*FROM_HERE, "--strict", code=2).json["error"]
    assert "is changed to 2.0.0" in said([error], "pin-changed")


def test_strict_refuses_each_pin_that_clashes(envsmith):
    pins = "[tensorflow==2.10.1, absl-py==0.1.0, tensorflow-addons==0.6.0]"
    Path("environment.yml").write_text(f"dependencies:\n  - python=3.6\n  - pip: {pins}\n")
    assert_said(
        envsmith(*FROM_HERE, "--strict", code=3).json["reasons"],
        {
            "python-mismatch": "would have to be changed to 3.7",
            "dependency-mismatch": "The project has absl-py==0.1.0",
            "companion-mismatch": "The project has tensorflow-addons==0.6.0",
        },
    )
