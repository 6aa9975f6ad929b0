"""The project itself and what it imports, from the lock to the check after the build."""

import os
import sys
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock
from envsmith.model import Use
from envsmith.verifying.imports import check_imports
from envsmith.verifying.subject import Subject
from tests.codes import said
from tests.conftest import on_linux
from tests.mirror import LATE, PYTHON, RELEASE
from tests.projects.support import write
from tests.projects_on_disk import project


@pytest.fixture
def lock(envsmith, mirror):
    def run(code, *options):
        write({"app/requirements.txt": f"python=={PYTHON}\ntensorflow=={RELEASE}", "app/train.py": code})
        ran = envsmith("lock", "--from", "app", "--gpu", "none", "-o", "lock", "--json", *options, code=0)
        return {each.name: each for each in read_lock(Path("lock")).pypi}, ran.json["warnings"]

    return run


@on_linux
def test_added_packages_are_of_the_projects_time_and_never_stop_the_lock(lock, mirror):
    mirror.packages.wheel("pyyaml", "5.0")
    mirror.packages.wheel("pyyaml", "9.0", day=LATE)
    mirror.packages.wheel("scipy", "1.0", requires=["numpy<1"])
    mirror.packages.wheel("mystery", "1.0")
    packages, warnings = lock("import yaml, scipy, cv2, mystery")
    assert packages["pyyaml"].version == "5.0" and not packages.keys() & {"scipy", "opencv-python", "mystery"}
    assert all(
        f"{name} is left out" in said(warnings, "package-dropped") for name in ("scipy", "opencv-python")
    )


@on_linux
def test_a_project_whose_own_pins_do_not_fit_is_installed_without_them(lock):
    Path("app").mkdir()
    project(Path("app"), requires=["numpy==1.10.0"])
    packages, warnings = lock("")
    assert (packages["mine"].kind, packages["numpy"].version) == ("editable", "1.26.0")
    assert "installed without what it requires" in said(warnings, "pin-changed")
    assert "mine" not in lock("", "--no-install-project")[0]


def test_the_imports_that_stay_unmet_are_listed(matrix, tmp_path):
    write({"lib/needs_gl.py": "raise ImportError('libGL.so.1')", "lib/aborts.py": "import os; os._exit(9)"})
    variables = {**os.environ, "PYTHONPATH": str(Path("lib").absolute())}
    subject = Subject(
        framework=matrix.framework, prefix=tmp_path, python=Path(sys.executable), variables=variables
    )
    uses = [
        Use(name, f"m.py:{n}", "module") for n, name in enumerate(("aborts", "json", "needs_gl", "absent"))
    ]
    (finding,) = check_imports(subject, uses)
    assert (finding.code, finding.severity) == ("import-unmet", "warning")
    assert finding.evidence == (
        "m.py:0 imports aborts: it ended Python, with status 9",
        "m.py:2 imports needs_gl: ImportError: libGL.so.1",
        "m.py:3 imports absent: ModuleNotFoundError: No module named 'absent'",
    )
    assert said(check_imports(subject, uses[1:2]), "imports-met")
