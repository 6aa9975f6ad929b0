"""What makes a lock stale, and what becomes of the lock that a new one meets."""

from dataclasses import replace
from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock, write_lock
from envsmith.projects.files.declared import read_declared
from tests.mirror import CPU, RELEASE

DEFAULT, BESIDE = Path("locks/tf2.22-cpu"), Path("locks/tf2.22-cpu-2")
BACKEND = """\
import pathlib, zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    needs = "".join(f"Requires-Dist: {each}\\n" for each in open("requirements.txt").read().split())
    files = {str(path): path.read_text() for path in pathlib.Path("mine").glob("*.py")}
    files["mine-1.0.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: mine\\nVersion: 1.0\\n" + needs
    files["mine-1.0.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["mine-1.0.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in files)
    with zipfile.ZipFile(f"{wheel_directory}/mine-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "mine-1.0-py3-none-any.whl"
"""
PYPROJECT = """\
build-system = {requires = [], build-backend = "backend", backend-path = ["."]}
project = {name = "mine", version = "1.0", dynamic = ["dependencies"]}
tool.setuptools.dynamic.dependencies.file = "requirements.txt"
"""


@pytest.fixture
def mine(mirror):
    Path("p/mine").mkdir(parents=True)
    files = {"backend.py": BACKEND, "pyproject.toml": PYPROJECT, "requirements.txt": "numpy"}
    for name, text in (files | {"mine/__init__.py": "print(1)"}).items():
        Path("p", name).write_text(text)
    return (*CPU, "--pip", "./p", "-o", "lock")


def test_create_leaves_another_requests_lock_where_it_is(envsmith, mirror):
    envsmith("lock", *CPU, "--pip", "pandas", code=0)
    create = ("create", *CPU, "-p", "other", "--no-verify", "--json")
    for _ in range(2):
        ran = envsmith(*create, code=0)
        assert ran.json["lock"]["folder"] == str(BESIDE) and "left as it is" in ran.stderr
    envsmith("lock", *CPU, "--pip", "pandas", "--check", code=0)


@pytest.mark.parametrize("command", [["lock"], ["create", "-p", "env", "--yes", "--no-verify"]])
def test_a_change_of_ones_own_options_keeps_the_earlier_lock(envsmith, mirror, command):
    envsmith(*command, *CPU, code=0)
    assert f"kept in {BESIDE}" in envsmith(*command, *CPU, "--pip", "pandas", code=0).stderr
    envsmith("lock", *CPU, "--pip", "pandas", "--check", code=0)
    envsmith("lock", *CPU, "-o", BESIDE, "--check", code=0)
    envsmith("lock", *CPU, "--pip", "pandas", "--upgrade", code=0)
    assert sorted(Path("locks").iterdir()) == [DEFAULT, BESIDE]


def test_words_that_clear_nothing_change_nothing(envsmith, mirror):
    plain, cleared = ("--tf", RELEASE, "--gpu", "none"), ("--flavor", "None", "--cuda", "any")
    for first, second in ((), cleared), (cleared, ()):
        envsmith("lock", *CPU, *first, "-o", "lock", "--upgrade", code=0)
        envsmith("lock", *CPU, *second, "-o", "lock", "--check", code=0)
    lock = read_lock(Path("lock"))
    write_lock(replace(lock, inputs=lock.inputs | {"python": "ANY"}), Path("lock"))
    envsmith("lock", *plain, "-o", "lock", "--check", code=0)
    Path("r.yml").write_text(f"tensorflow: {RELEASE}\npython: '{CPU[3]}'\ntargets: {{cpu: {{gpu: none}}}}\n")
    envsmith("lock", "--recipe", "r.yml", code=0)
    envsmith("lock", "--recipe", "r.yml", *cleared, "--check", code=0)


@pytest.mark.parametrize("by", ["now", "0.1.0"])
def test_a_project_that_gains_a_dependency(envsmith, mirror, mine, by):
    envsmith("lock", *mine, code=0)
    if by == "0.1.0":
        write_lock(replace(read_lock(Path("lock")), projects={}), Path("lock"))
    Path("p/mine/__init__.py").write_text("print(2)")
    envsmith("lock", *mine, "--check", code=0)
    Path("p/requirements.txt").write_text("numpy\npandas")
    mirror.requests.clear()
    for options in (mine, ("-o", "lock")):
        assert "mine now needs pandas" in envsmith("lock", *options, "--check", code=1).stdout
    assert mirror.requests == []
    assert "+ pandas" in envsmith("lock", *mine, code=0).stdout
    envsmith("lock", *mine, "--check", code=0)


@pytest.mark.parametrize("by", ["now", "0.1.0"])
def test_create_installs_a_projects_new_code(envsmith, mine, by):
    def create():
        ran = envsmith("create", *mine, "-p", "env", "--no-verify", "--json", code=0)
        return ran.json["environment"]["changed"], envsmith(
            "run", "./env", "python", "-c", "import mine"
        ).stdout

    create()
    if by == "0.1.0":
        Path("env/.envsmith/projects.json").unlink(missing_ok=True)
    Path("p/train.py").write_text("# No part of the package.")
    assert create() == (False, "1\n")
    Path("p/mine/__init__.py").write_text("print(2)")
    assert create() == (True, "2\n")


def test_a_new_pack_brings_a_projects_new_code(envsmith, mine):
    for number in "12":
        Path("p/mine/__init__.py").write_text(f"print({number})")
        envsmith("pack", *CPU, "--pip", "./p", "-o", "a.pack", code=0)
        envsmith("create", "--pack", "a.pack", "-p", "env", "--no-verify", code=0)
        assert envsmith("run", "./env", "python", "-c", "import mine").stdout == f"{number}\n"


@pytest.mark.parametrize(
    ("name", "text", "certain", "likely"),
    [
        (
            "pyproject.toml",
            "[project]\ndependencies = ['A_b']\n"
            "optional-dependencies = {io = ['mine[more]'], more = ['c'], dev = ['d']}",
            ["a-b", "c"],
            [],
        ),
        ("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.8'\na = '^1.2'", ["a<2,>=1.2"], []),
        (
            "setup.cfg",
            "[options]\ninstall_requires = a; b\n[options.extras_require]\nio = c",
            list("abc"),
            [],
        ),
        ("setup.py", "X = ['a']\nsetup(install_requires=X, extras_require={'io': 'c'})", ["a", "c"], []),
        ("setup.py", "X = ['a']\nX.remove('a')\nsetup(install_requires=X)", [], ["a"]),
        ("setup.py", "setup(install_requires=open('requirements.txt').readlines())", [], ["z"]),
        ("setup.py", "print 'old'", [], []),
    ],
)
def test_what_a_project_declares(name, text, certain, likely):
    Path(name).write_text(text)
    Path("requirements.txt").write_text("z  # why\n-r requirements.txt\n")
    declared = read_declared(Path(), "mine", ["io"])
    assert (declared.certain, declared.likely) == (certain, likely)
