from pathlib import Path

import envsmith as api
from tests.codes import posix_only, raised, said
from tests.mirror import PYTHON, RELEASE

pytestmark = posix_only


def resolve(*pip):
    return api.resolve(api.Request(tensorflow=RELEASE, python=PYTHON, pip=pip), "none")


def test_an_edited_lock_is_built_and_another_lock_does_not_replace_it(envsmith, mirror):
    api.lock(resolve(), "lock")
    Path("lock/environment.yml").unlink()
    built = envsmith("create", "--lock", "lock", "-p", "env", "--no-verify", "--json", code=0).json
    assert "environment.yml is missing" in said(built["warnings"], "lock-edited")
    other = api.lock(resolve("pandas"))
    assert "holds another environment" in raised("environment-exists", api.build, other, "env", verify=False)
