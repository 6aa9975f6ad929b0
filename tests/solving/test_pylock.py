"""Choosing one file for each package of uv's answer."""

from dataclasses import replace
from pathlib import Path

import pytest

from envsmith.model import Package, Stack
from envsmith.solving.pylock import read_pylock

STACK = Stack(tensorflow="2.5.0", distribution="tensorflow", python="3.7", glibc="2.17")


def chosen(files, stack=STACK, platform="linux-64"):
    head = 'lock-version = "1.0"\ncreated-by = "uv"\n[[packages]]\nname = "foo"\nversion = "1.0"\n'
    Path("pylock.toml").write_text(head + files)
    ((package, _),) = read_pylock(Path("pylock.toml"), stack, platform)
    return package


def wheels(*tags):
    rows = (
        f'{{url = "https://index.example/foo-1.0-{tag}.whl", hashes = {{sha256 = "{tag}"}}}}' for tag in tags
    )
    return f"wheels = [{', '.join(rows)}]"


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ("py3-none-any", "cp37-cp37m-manylinux1_x86_64"),
        ("cp37-cp37m-manylinux1_x86_64", "cp37-cp37m-manylinux2014_x86_64"),
        ("cp37-cp37m-manylinux_2_28_x86_64", "py3-none-any"),
        ("py3-none-any", "2-py3-none-any"),
    ],
)
def test_the_wheel_that_fits_best_unless_another_was_measured(worse, better):
    assert chosen(wheels(worse, better)).sha256 == chosen(wheels(better, worse)).sha256 == better
    measured = Package(source="pypi", name="foo", version="1.0", sha256=worse)
    assert chosen(wheels(worse, better), replace(STACK, packages=(measured,))).sha256 == worse


def test_windows_gets_its_own_wheel():
    assert "win" in chosen(wheels("py3-none-any", "cp37-cp37m-win_amd64"), platform="win-64").url


def test_an_old_sdist_with_an_odd_name_and_no_hash():
    package = chosen('sdist = {url = "https://index.example/Foo-1.0.tgz", hashes = {}}')
    assert (package.kind, package.url, package.sha256) == ("sdist", "https://index.example/Foo-1.0.tgz", None)
