"""What a second lock takes from the cache, and what it must ask the servers for."""

import json
import os

import pytest

import envsmith as api
from envsmith.model import Leeway
from envsmith.solving.index_pages import installable
from envsmith.system.settings import load_settings
from tests.mirror import LATE, PYTHON, RELEASE
from tests.projects_on_disk import sdist


@pytest.fixture
def lock(mirror):
    def run(pip, *, of_project=False, upgrade=False):
        leeway = Leeway(pins=frozenset([pip])) if of_project else None
        request = api.Request(tensorflow=RELEASE, python=PYTHON, pip=(pip,), leeway=leeway)
        mirror.requests.clear()
        return api.lock(api.resolve(request, "none"), upgrade=upgrade)

    return run


def test_a_project_whose_pins_give_way_is_locked_again_without_the_index(lock, mirror):
    for version in range(1, 4):
        mirror.packages.wheel("plots", f"{version}.0", requires=["numpy<1.20"] if version < 3 else [])
    first = lock("plots==1.0", of_project=True)
    assert first.versions()["plots"] == "3.0"
    assert lock("plots==1.0", of_project=True) == first
    assert not [each for each in mirror.requests if not each.startswith("/conda")]

    lock("plots==1.0", of_project=True, upgrade=True)
    assert "/simple/plots/" in mirror.requests


def test_a_pin_that_was_published_a_moment_ago_is_kept(lock, mirror):
    for version in ("1.0", "2.0"):
        mirror.packages.wheel("ours", version)
        assert lock(f"ours=={version}", of_project=True).versions()["ours"] == version


def test_an_older_version_is_not_taken_because_the_cache_has_it(lock, mirror):
    for version in ("1.0", "2.0"):
        mirror.packages.wheel("markup", version)
    lock("markup==1.0")
    assert lock("markup").versions()["markup"] == "2.0"


def test_a_file_that_a_sites_index_replaced_is_read_again(lock, mirror):
    mirror.packages.wheel("ours", "1.0")
    lock("ours")
    mirror.packages.wheel("ours", "1.0", requires=["pandas"])
    assert "pandas" in lock("ours", upgrade=True).versions()


def test_an_upgrade_asks_pypi_for_listings_and_not_for_files(lock, mirror, monkeypatch, tmp_path):
    monkeypatch.setattr("pypi_simple.PYPI_SIMPLE_ENDPOINT", os.environ["ENVSMITH_PYPI_INDEX"])
    monkeypatch.setattr("envsmith.system.other_tools.read_settings", dict)
    monkeypatch.delenv("ENVSMITH_PYPI_INDEX")
    sdist(mirror.packages, tmp_path, "source")
    lock("source", upgrade=True)
    lock("source", upgrade=True)
    assert "/simple/source/" in mirror.requests
    assert not [each for each in mirror.requests if each.startswith("/files")]


def test_an_upgrade_asks_for_a_listing_that_its_server_said_to_keep(lock, mirror):
    def keep_for_an_hour(handler, path):
        send = handler.send_header
        handler.send_header = lambda name, text: send(name, "max-age=3600" if text == "no-cache" else text)

    mirror.fault = keep_for_an_hour
    for version in ("1.0", "2.0"):
        mirror.packages.wheel("ours", version)
        assert lock("ours", upgrade=True).versions()["ours"] == version


def test_the_cut_off_lets_a_source_be_built_though_locking_did_not_build_it(lock, mirror, tmp_path):
    sdist(mirror.packages, tmp_path, "source")
    mirror.packages.wheel("setuptools", "40.0.0")
    mirror.packages.wheel("setuptools", "41.0.0", day=LATE)
    assert str(lock("source").lifted["setuptools"]) > LATE


def test_a_wheel_for_several_pythons_counts_for_each(mirror):
    mirror.packages.wheel("gui", "1.0", tag="cp35.cp36.cp37-none-manylinux1_x86_64")
    found = [installable("gui", each, "linux-64", load_settings()) for each in ("3.5", "3.6", "3.7", "3.8")]
    assert list(map(len, found)) == [1, 1, 1, 0]


@pytest.mark.parametrize("page", ["text/html", "application/vnd.pypi.simple.v1+json"])
def test_a_listing_is_read_in_either_format(mirror, page):
    names = ["old-tool-1.0.tar.gz", "old_tool-2.0-py3-none-any.whl", "old_tool-odd-py3-none-any.whl", "notes"]
    links = "".join(f'<a href="{name}">{name}</a>' for name in names)
    text = links if page == "text/html" else json.dumps({"files": [{"filename": name} for name in names]})
    mirror.fault = lambda handler, path: handler.reply(200, page, text.encode()) or True
    assert list(map(str, installable("Old_Tool", PYTHON, "linux-64", load_settings()))) == ["1.0", "2.0"]
