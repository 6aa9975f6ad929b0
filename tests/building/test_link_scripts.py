"""conda's install scripts are not run, and that is never a surprise."""

from pathlib import Path

import pytest

import envsmith as api
from tests.mirror import CPU, PYTHON, RELEASE

BUILD = ("-p", "env", "--no-verify", "--json")


def with_script(mirror, name, **options):
    mirror.packages.conda(name, "1.0", {f"bin/.{name}-post-link.sh": 'touch "$PREFIX/ran"\n'}, **options)


def assert_refused(ran, mirror):
    assert (ran.json["error"]["code"], "nvcc" in ran.json["error"]["hint"]) == ("needs-link-script", True)
    assert not Path("env").exists()
    assert not any(path.endswith(".tar.bz2") for path in mirror.requests)


@pytest.mark.parametrize("spec", ["cudatoolkit-dev", "conda-forge::cudatoolkit-dev=1.0", "kit"])
def test_a_package_that_is_only_its_script_is_refused(envsmith, mirror, spec):
    with_script(mirror, "cudatoolkit-dev")
    mirror.packages.conda("kit", "1.0", depends=["cudatoolkit-dev"])
    assert_refused(envsmith("create", *CPU, "--conda", spec, *BUILD, code=2), mirror)


def test_a_stored_lock_that_has_one_still_builds_and_says_so(envsmith, mirror):
    with_script(mirror, "cudatoolkit-dev")
    with pytest.MonkeyPatch.context() as like_0_1_0:
        like_0_1_0.setattr("envsmith.solving.conda_request._check_none_needs_its_script", lambda names: None)
        request = api.Request(tensorflow=RELEASE, python=PYTHON, conda=("cudatoolkit-dev",))
        api.lock(api.resolve(request, "none"), "lock")
    (finding,) = envsmith("create", "--lock", "lock", *BUILD, code=0).json["findings"]
    assert "cudatoolkit-dev has an install script" in finding["message"]


def test_any_other_script_is_named_unless_it_only_prints_a_licence(envsmith, mirror):
    with_script(mirror, "cudnn")
    with_script(mirror, "gdk-pixbuf", depends=["cudnn"])
    ran = envsmith("create", *CPU, "--conda", "gdk-pixbuf", *BUILD, code=0)
    assert "gdk-pixbuf has an install script" in ran.stdout and "cudnn has" not in ran.stdout
    assert not Path("env/ran").exists()
    findings = envsmith("verify", "./env", "--json").json["findings"]
    (skipped,) = (each for each in findings if each["code"] == "link-script-skipped")
    assert "gdk-pixbuf" in skipped["message"]
