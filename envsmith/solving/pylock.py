"""uv's answer, a pylock.toml, as one file for each package."""

import json
import tomllib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging import tags
from packaging.pylock import Package, PackageArchive, PackageSdist, PackageWheel, Pylock
from packaging.utils import parse_wheel_filename

from envsmith.errors import SolveError
from envsmith.locks.lock import PypiPackage
from envsmith.matrix.platforms import is_windows, platforms
from envsmith.model import Json, Platform, Stack
from envsmith.system.files import sha256_of
from envsmith.system.secrets import redact

_LEGACY_MANYLINUX = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}
_UV_GLIBC_MINORS = (17, 28, *range(31, 41))


def uv_platform(platform: Platform, glibc: str | None) -> str:
    return platforms()[platform].uv_target.format(glibc_minor=_glibc_minor(glibc))


def read_pylock(path: Path, stack: Stack, platform: Platform) -> list[tuple[PypiPackage, int]]:
    """Each package, with its size in bytes where the index gives one."""
    best_first = tags.create_compatible_tags_selector(installable_tags(stack.python, stack.glibc, platform))
    measured = {package.sha256 for package in stack.packages if package.sha256}

    def best(wheels: Iterable[PackageWheel]) -> PackageWheel:
        newest = sorted(wheels, key=lambda each: parse_wheel_filename(each.filename)[2], reverse=True)
        ranked = [*best_first((each, parse_wheel_filename(each.filename)[3]) for each in newest), *newest]
        return next((each for each in ranked if each.hashes.get("sha256") in measured), ranked[0])

    files = [(each, best(each.wheels) if each.wheels else each.sdist or each.archive) for each in _load(path)]
    return [(_locked(each, file, path.parent), (file and file.size) or 0) for each, file in files]


def write_preferences(path: Path, packages: Iterable[PypiPackage]) -> None:
    """uv keeps the versions that it finds in its output file."""
    tables = [
        f"{{name = {json.dumps(each.name)}, version = {json.dumps(each.version)}}}"
        for each in packages
        if each.from_index
    ]
    text = f'lock-version = "1.0"\ncreated-by = "envsmith"\npackages = [{", ".join(tables)}]\n'
    path.write_text(text, encoding="utf-8")


def _load(path: Path) -> Iterable[Package]:
    data: Json = {"packages": []} | tomllib.loads(path.read_text(encoding="utf-8"))
    # packaging refuses two things that uv passes on: a file with no hash, and an old sdist's odd name.
    for entry in data["packages"]:
        for file in filter(None, [entry.get("sdist"), entry.get("archive"), *entry.get("wheels", ())]):
            file["hashes"] = file.get("hashes") or {"sha256": ""}
        if "sdist" in entry:
            entry["sdist"]["name"] = f"{entry['name']}-{entry['version']}.tar.gz"
    return Pylock.from_dict(data).packages


def _locked(
    package: Package, file: PackageWheel | PackageSdist | PackageArchive | None, folder: Path
) -> PypiPackage:
    locked = partial(PypiPackage, name=package.name, version=str(package.version or 0))
    if vcs := package.vcs:
        url = f"git+{redact(str(vcs.url))}@{vcs.commit_id}{_within(vcs.subdirectory)}"
        return locked(kind="git", url=url)
    if project := package.directory:
        return locked(
            kind="editable" if project.editable else "project", path=(folder / project.path).resolve()
        )
    assert file
    url, sha256 = redact(str(file.url or file.path)), file.hashes.get("sha256") or None
    if not isinstance(file, PackageArchive):
        return locked(kind="wheel" if package.wheels else "sdist", url=url, sha256=sha256)
    if file.path or url.startswith("file:"):
        local = (folder / (file.path or url2pathname(urlsplit(str(file.url)).path))).resolve()
        return locked(kind="file", path=local, sha256=sha256_of(local))
    if not sha256:
        raise SolveError(f"no hash is known for {url}", hint="end the URL in #sha256=...")
    return locked(kind="url", url=url.partition("#")[0] + _within(file.subdirectory), sha256=sha256)


def _within(subdirectory: str | None) -> str:
    return f"#subdirectory={subdirectory}" if subdirectory else ""


def _glibc_minor(glibc: str | None) -> int:
    """uv knows only some glibcs. Rounding down keeps out wheels that the target could not load."""
    minor = int(glibc.split(".")[1]) if glibc else 0
    return max((known for known in _UV_GLIBC_MINORS if known <= minor), default=_UV_GLIBC_MINORS[0])


def installable_tags(python: str, glibc: str | None, platform: Platform) -> list[tags.Tag]:
    """Those of the wheels that can be installed, best first."""
    major, minor = map(int, python.split(".")[:2])
    systems = [platforms()[platform].wheel_tag]
    if not is_windows(platform):
        names = [
            [f"manylinux_2_{each}", _LEGACY_MANYLINUX.get(each)] for each in range(_glibc_minor(glibc), 4, -1)
        ]
        machine = platforms()[platform].machine
        systems = [f"{name}_{machine}" for pair in names for name in pair if name] + [f"linux_{machine}"]
    interpreter = f"cp{major}{minor}"
    abi = interpreter + ("m" if (major, minor) < (3, 8) else "")
    return [
        *tags.cpython_tags((major, minor), [abi], systems),
        *tags.compatible_tags((major, minor), interpreter, systems),
    ]
