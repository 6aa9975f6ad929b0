"""The user's own wheel, measured like any release."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from envsmith.binaries.contents import read_package
from envsmith.errors import InputError
from envsmith.frameworks.measuring import measuring_of
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.matrix.tags import read_tags
from envsmith.model import Json
from envsmith.scanning import releases
from envsmith.scanning.index import File
from envsmith.system.versions import within


def _wheel_row(path: Path, framework: Framework) -> Json:
    if not path.is_file():
        raise InputError(f"there is no file {path}", hint="check the path given to --wheel")
    try:
        name, version, _, tags = parse_wheel_filename(path.name)
    except InvalidWheelFilename:
        example = f"{framework.plain}-2.21.0-cp312-cp312-linux_x86_64.whl"
        hint = f"keep the name that the build gave it, like {example}"
        raise InputError(f"{path.name} is not named like a wheel", hint=hint) from None
    platforms, python, glibc = read_tags(tags)
    if any(each.core for each in framework.scanned):
        message = f"--wheel takes one file, but a build of {framework.title} consists of several wheels"
        raise InputError(message, hint="pass each of them to --pip")
    if name not in framework.distributions:
        raise InputError(f"{path.name} is not a {framework.title} wheel", hint="pass other packages to --pip")
    if not (platforms and python):
        hint = "envsmith takes wheels for one CPython on Linux or Windows"
        raise InputError(f"{path.name} is for another kind of machine or Python", hint=hint)
    file = File(
        registry="pypi",
        name=name,
        version=str(version),
        platform=platforms[0],
        filename=path.name,
        glibc=glibc,
    )
    contents = read_package(path, measuring_of(framework.name).SEARCH)
    return releases.release_row(framework, releases.Wheel(file, (python,)), contents)


def with_wheel(matrix: Matrix, path: Path) -> Matrix:
    """The matrix with this wheel added. It gets the date of the release that it was built from."""
    build = Build.from_row(_wheel_row(path, matrix.framework))
    marks = {name: row.version_mark for name, row in matrix.flavors.items() if row.version_mark}
    marked = (name for name, mark in marks.items() if mark in build.version)
    flavor = next(marked, matrix.flavor_of(build.distribution))
    release = build.version.partition("+")[0]
    twins = [
        b for v, builds in matrix.builds.items() if within(v, release) for b in builds if b.flavor == flavor
    ]
    build = build._replace(own=True, flavor=flavor, uploaded=twins[0].uploaded if twins else None)
    of_version = [*matrix.builds.get(build.version, []), build]

    def others(name: str) -> Matrix:
        """Whoever goes to another framework's matrix and back must find the wheel again."""
        return changed if name == matrix.framework.name else replace(matrix.of(name), others=others)

    changed = replace(matrix, builds=matrix.builds | {build.version: of_version}, others=cache(others))
    return changed
