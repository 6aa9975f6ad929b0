"""conda's install scripts are not run, and that is never a surprise."""

from dataclasses import replace
from pathlib import Path

import pytest

from envsmith.locking.folder import read_lock, write_lock
from tests.mirror import CPU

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


def test_so_is_an_earlier_lock_that_has_one(envsmith, mirror):
    envsmith("lock", *CPU, "-o", "lock", code=0)
    lock = read_lock(Path("lock"))
    write_lock(
        replace(lock, conda=(*lock.conda, replace(lock.conda[0], name="cudatoolkit-dev"))), Path("lock")
    )
    assert_refused(envsmith("create", "--lock", "lock", *BUILD, code=2), mirror)
    assert_refused(envsmith("pack", "--lock", "lock", "-o", "one.pack", "--json", code=2), mirror)


def test_any_other_script_is_named_unless_it_only_prints_a_licence(envsmith, mirror):
    with_script(mirror, "cudnn")
    with_script(mirror, "gdk-pixbuf", depends=["cudnn"])
    ran = envsmith("create", *CPU, "--conda", "gdk-pixbuf", *BUILD, code=0)
    assert "gdk-pixbuf has an install script" in ran.stderr and "cudnn" not in ran.stderr
    assert not Path("env/ran").exists()
    findings = envsmith("verify", "./env", "--json").json["findings"]
    (skipped,) = (each for each in findings if each["code"] == "link-script-skipped")
    assert "gdk-pixbuf" in skipped["message"]
