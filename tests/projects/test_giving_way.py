"""Pins that give way when locking."""

from pathlib import Path

import pytest

from envsmith.locks.folder import read_lock
from envsmith.system.files import sha256_of
from tests.mirror import LATE, PYTHON, RELEASE, SITE_PACKAGES
from tests.projects.support import write
from tests.projects_on_disk import project, sdist


@pytest.fixture
def lock(envsmith, mirror):
    def run(conda="", pip="", *options, code=0):
        Path("environment.yml").write_text(
            f"dependencies: [python={PYTHON}, tensorflow={RELEASE}, {conda} pip: [{pip}]]\n"
        )
        ran = envsmith(
            "lock", "--from", "environment.yml", "--gpu", "none", "-o", "lock", "--json", *options, code=code
        )
        if code:
            return ran.json["error"]["message"]
        return read_lock(Path("lock")).versions(), "\n".join(each["message"] for each in ran.json["warnings"])

    return run


def test_only_the_pin_at_fault_moves_and_by_the_smallest_step(lock, mirror):
    for version in range(1, 9):
        mirror.packages.wheel("plots", f"{version}.0", requires=["numpy<1.20"] if version < 4 else ["numpy"])
    versions, said = lock(pip="plots==1.0, numpy==1.26.0")
    assert (versions["plots"], versions["numpy"]) == ("4.0", "1.26.0")
    assert "plots==1.0 becomes 4.0" in said and "numpy==1.26.0 becomes" not in said
    assert "plots==1.0 becomes 4.0" in lock("", "plots==1.0", "--strict", code=4)


def test_a_pin_that_breaks_tensorflow_or_has_no_wheel(lock, mirror):
    mirror.packages.wheel("numpy", "1.10.0")
    mirror.packages.wheel("fast", "1.0", tag="cp27-cp27m-manylinux1_x86_64")
    for version in ("2.0", "3.0"):
        mirror.packages.wheel("fast", version)
    versions, said = lock(pip="numpy==1.10.0, fast==1.0")
    assert (versions["numpy"], versions["fast"]) == ("1.26.0", "2.0")
    assert "requires numpy" in said and "was not found on PyPI" in said


def test_what_conda_lacks_comes_from_pypi_only_by_a_known_name(lock, mirror):
    mirror.packages.wheel("opencv-python", "4.0.0")
    mirror.packages.wheel("unheard-of", "1.0")
    for version in ("3.0", "5.0", "6.0"):
        mirror.packages.conda("ffmpeg", version)
    versions, said = lock(conda="py-opencv, ffmpeg=4.1,")
    assert (versions["opencv-python"], versions["ffmpeg (conda)"]) == ("4.0.0", "5.0")
    assert "py-opencv comes from PyPI" in said
    assert "no channel has the conda package unheard-of" in lock(conda="unheard-of,", code=4)


def test_a_requirement_that_cannot_be_fetched_is_named(lock, mirror):
    assert "lost.git" in lock(pip=f"'git+{mirror.url}/lost.git'", code=4)


def recipe_of(archive):
    source = f"url: https://index.example/packages/source/s/{archive.name.rpartition('-')[0]}/{archive.name}"
    return {"info/recipe/meta.yaml": f"{source}\nsha256: {sha256_of(archive)}"}


def test_a_conda_package_for_another_python_comes_from_the_project_that_its_recipe_builds(
    lock, mirror, tmp_path
):
    options = {"depends": ["python 2.7.*"], "build": "py27_0"}
    mirror.packages.conda(
        "speedy-python", "1.0", recipe_of(sdist(mirror.packages, tmp_path, "speedy")), **options
    )
    versions, said = lock(conda="speedy-python,")
    assert versions["speedy"] == "1.0" and "speedy-python comes from PyPI, as speedy" in said

    # A stranger has this name on PyPI, with another archive than the one that conda's recipe builds.
    sdist(mirror.packages, tmp_path, "squatted")
    mirror.packages.conda("squatted", "1.0", {"info/recipe/meta.yaml": f"sha256: {'0' * 64}"}, **options)
    assert "cannot be installed together" in lock(conda="squatted,", code=4)


@pytest.fixture
def create(envsmith, mirror, tmp_path):
    """Of a project, where the source of `exr` gives its metadata and then fails to compile."""
    archive = sdist(mirror.packages, tmp_path / "sources", "exr", compiles=False)

    def run(requirement, *options, code=0):
        write({"app/requirements.txt": f"python=={PYTHON}\ntensorflow=={RELEASE}\n{requirement}"})
        where = ("--gpu", "none", "-p", "env", "-o", "lock", "--no-verify", "--json")
        ran = envsmith("create", "--from", "app", *where, *options, code=code)
        if code:
            return ran.json["error"]["message"]
        return read_lock(Path("lock")).versions(), "\n".join(each["message"] for each in ran.json["warnings"])

    return run, archive


@pytest.mark.parametrize("requirement", ["exr==1.0", "viewer"])
def test_a_source_that_does_not_build_gives_way_to_the_first_later_wheel(create, mirror, requirement):
    mirror.packages.wheel("viewer", "1.0", requires=["exr"])
    for version in ("2.0", "3.0"):
        mirror.packages.wheel("exr", version, day=LATE)
    versions, said = create[0](requirement)
    assert versions["exr"] == "2.0" and "exr==1.0 becomes 2.0: its source does not build" in said
    assert Path("env", SITE_PACKAGES, "exr-2.0.dist-info").is_dir()


def test_with_no_wheel_it_comes_from_conda(create, mirror):
    run, archive = create
    mirror.packages.conda("exr-python", "1.0", recipe_of(archive), depends=["python"])
    versions, said = run("exr")
    assert versions["exr-python (conda)"] == "1.0" and "exr" not in versions
    assert "exr comes from the conda channels, as exr-python" in said


@pytest.mark.parametrize("options", [(), ("--strict",)])
def test_where_nothing_may_replace_it_the_compilers_error_is_shown(create, mirror, options):
    if options:
        mirror.packages.wheel("exr", "2.0")
    assert "Box.h: No such file" in create[0]("exr==1.0", *options, code=4)
    assert not Path("env").exists() and not Path("lock").exists()


def test_a_project_that_does_not_build_is_left_out(create):
    Path("app").mkdir()
    project(Path("app"), compiles=False)
    versions, said = create[0]("")
    assert "mine" not in versions and "itself is left out" in said


@pytest.mark.parametrize("pythons", [">=2.7,!=3.0*", ">=3.6.*"])
def test_a_pin_stays_though_its_release_misspells_its_pythons(lock, mirror, pythons):
    for version in ("1.0", "2.0"):
        mirror.packages.wheel("sockets", version)
    mirror.packages.pypi_files["sockets"][0]["requires-python"] = pythons
    versions, said = lock(pip="sockets==1.0")
    assert versions["sockets"] == "1.0" and "sockets" not in said


def test_a_pin_may_give_way_to_a_version_from_before_its_wheels(lock, mirror, tmp_path):
    sdist(mirror.packages, tmp_path, "wraps")
    mirror.packages.wheel("wraps", "2.0")
    mirror.packages.wheel("tensorflow", RELEASE, requires=["numpy", "wraps~=1.0"])
    versions, said = lock(pip="wraps==2.0")
    assert versions["wraps"] == "1.0" and "wraps==2.0 becomes 1.0" in said


def test_a_pin_gives_way_to_a_final_version_before_a_prerelease(lock, mirror, tmp_path):
    sdist(mirror.packages, tmp_path, "markup")
    for version in ("2.0", "3.0b1"):
        mirror.packages.wheel("markup", version)
    mirror.packages.wheel("trainer", "1.0", requires=["markup!=2.*"])
    assert lock(pip="trainer==1.0, markup==2.0")[0]["markup"] == "1.0"


def test_an_export_keeps_a_version_from_pypi_before_it_takes_another_from_conda(lock, mirror, tmp_path):
    recipe = recipe_of(sdist(mirror.packages, tmp_path, "heads"))
    mirror.packages.conda("heads", "0.1", depends=["python"])
    mirror.packages.conda("heads", "1.0", recipe, depends=["python", "absent"])
    versions, said = lock(conda="heads=1.0, ca-certificates=2021.1, zlib=1.2,")
    assert versions["heads"] == "1.0" and "comes from PyPI, as heads" in said


@pytest.mark.parametrize(("version", "is_added"), [("0.10.3.post1", True), ("0.12.1", False)])
def test_a_library_that_a_wheel_opens_and_does_not_bring_comes_from_conda(lock, mirror, version, is_added):
    mirror.packages.wheel("soundfile", version)
    mirror.packages.wheel("audio", "1.0", requires=["soundfile"])
    mirror.packages.conda("libsndfile", "1.2")
    assert ("libsndfile (conda)" in lock(pip="audio")[0]) == is_added
