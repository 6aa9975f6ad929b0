"""What the real uv and py-rattler say of a failure reaches code as data."""

import pickle

import pytest

import envsmith as api
from envsmith.errors import Denied, SolveError, Unsatisfiable
from tests.mirror import PYTHON, RELEASE


def failure(kind, **more):
    with pytest.raises(kind) as raised:
        api.lock(api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON, **more), "none"))
    return raised.value


def test_a_pypi_conflict_says_who_needs_what(mirror):
    for version in ("1.0", "2.0"):
        mirror.packages.wheel("plots", version, requires=["my_colours<2"])
        mirror.packages.wheel("my_colours", version)
    error = failure(Unsatisfiable, pip=("plots==1.0", "My.Colours==2.0"))
    assert isinstance(error, SolveError) and error.code == "pip-conflict"
    assert ("plots<=1.0", "my-colours", "<2") in error.report.dependencies
    assert ("my-colours", "<2") in error.report.ranges
    assert [error.report.names(name) for name in ("My.Colours", "colours", "envsmith")] == [
        True,
        False,
        False,
    ]
    assert pickle.loads(pickle.dumps(error)).report == error.report


def test_a_conda_conflict_names_only_the_packages_at_fault(mirror):
    mirror.packages.conda("viewer", "1.0", depends=["codec <2"])
    for name in ("codec", "view"):
        mirror.packages.conda(name, "2.0")
    error = failure(Unsatisfiable, conda=("view", "viewer"))
    assert [error.report.names(name) for name in ("viewer", "codec", "view")] == [True, True, False]
    assert error.hint.startswith("loosen or drop viewer, take it")


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_login_gives_the_address_and_status(mirror, status):
    url = f"{mirror.url}/private/foo-1.0-py3-none-any.whl"
    mirror.fault = lambda handler, path: "/private/" in path and (handler.reply(status) or True)
    report = failure(Denied, pip=(f"foo @ {url}",)).report
    assert report.status == status and any(each.startswith(url) for each in report.urls)
