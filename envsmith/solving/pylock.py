"""uv's answer, a pylock.toml, as one file for each package."""

import json
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from packaging import tags
from packaging.utils import parse_wheel_filename

from envsmith.errors import SolveError
from envsmith.locks.lock import PypiPackage
from envsmith.matrix.platforms import is_windows
from envsmith.model import Platform, Stack
from envsmith.system.files import sha256_of
from envsmith.system.secrets import redact

_LEGACY_MANYLINUX = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}
_UV_GLIBC_MINORS = (17, 28, *range(31, 41))


def uv_platform(platform: Platform, glibc: str | None) -> str:
    return "x86_64-pc-windows-msvc" if is_windows(platform) else f"x86_64-manylinux_2_{_glibc_minor(glibc)}"


def read_pylock(path: Path, stack: Stack, platform: Platform) -> list[tuple[PypiPackage, int]]:
    """Each package, with its size in bytes where the index gives one."""
    rank = _ranks(stack.python, stack.glibc, platform)
    measured = {package.sha256 for package in stack.packages}

    def fitness(wheel: dict[str, Any]) -> tuple[bool, int, Any]:
        name = wheel.get("name") or unquote(urlsplit(_location(wheel)).path.rpartition("/")[2])
        _, _, build, offered = parse_wheel_filename(name)
        best = max(rank.get(tag, -len(rank)) for tag in offered)
        return bool(_sha256(wheel)) and _sha256(wheel) in measured, best, build

    found = []
    for entry in tomllib.loads(path.read_text(encoding="utf-8")).get("packages", []):
        identity = {"name": entry["name"], "version": entry.get("version", "0")}
        if vcs := entry.get("vcs"):
            url = f"git+{redact(vcs['url'])}@{vcs['commit-id']}{_subdirectory(vcs)}"
            found.append((PypiPackage(**identity, kind="git", url=url), 0))
        elif folder := entry.get("directory"):
            local = (path.parent / folder["path"]).resolve()
            found.append(
                (
                    PypiPackage(
                        **identity, kind="editable" if folder.get("editable") else "project", path=local
                    ),
                    0,
                )
            )
        elif archive := entry.get("archive"):
            found.append((_archive(identity, archive, path.parent), archive.get("size", 0)))
        else:
            wheels = entry.get("wheels", [])
            wheel = wheels[0] if len(wheels) == 1 else max(wheels, key=fitness, default=None)
            file = wheel or entry["sdist"]
            package = PypiPackage(
                **identity,
                kind="wheel" if wheel else "sdist",
                url=redact(_location(file)),
                sha256=_sha256(file),
            )
            found.append((package, file.get("size", 0)))
    return found


def write_preferences(path: Path, packages: Iterable[PypiPackage]) -> None:
    """uv keeps the versions that it finds in its output file."""
    lines = ['lock-version = "1.0"', 'created-by = "envsmith"']
    for package in packages:
        if package.from_index:
            lines += [
                "[[packages]]",
                f"name = {json.dumps(package.name)}",
                f"version = {json.dumps(package.version)}",
            ]
    lines += ["packages = []"] * (len(lines) == 2)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _archive(identity: dict[str, str], archive: dict[str, Any], folder: Path) -> PypiPackage:
    name, version, location = identity["name"], identity["version"], _location(archive)
    if "path" in archive or location.startswith("file:"):
        local = (folder / archive.get("path", url2pathname(urlsplit(location).path))).resolve()
        return PypiPackage(name=name, version=version, kind="file", path=local, sha256=sha256_of(local))
    if not _sha256(archive):
        raise SolveError(f"no hash is known for {redact(location)}", hint="end the URL in #sha256=...")
    url = redact(location).partition("#")[0] + _subdirectory(archive)
    return PypiPackage(name=name, version=version, kind="url", url=url, sha256=_sha256(archive))


def _subdirectory(source: dict[str, Any]) -> str:
    return f"#subdirectory={source['subdirectory']}" if source.get("subdirectory") else ""


def _location(file: dict[str, Any]) -> str:
    return str(file.get("url") or file["path"])


def _sha256(file: dict[str, Any]) -> str | None:
    digest = file.get("hashes", {}).get("sha256")
    return str(digest) if digest else None


def _glibc_minor(glibc: str | None) -> int:
    """uv knows only some glibcs. Rounding down keeps out wheels that the target could not load."""
    minor = int(glibc.split(".")[1]) if glibc else 0
    return max((known for known in _UV_GLIBC_MINORS if known <= minor), default=_UV_GLIBC_MINORS[0])


@cache
def _ranks(python: str, glibc: str | None, platform: Platform) -> dict[tags.Tag, int]:
    """The better a tag fits, the higher."""
    major, minor = map(int, python.split(".")[:2])
    platforms = ["win_amd64"]
    if not is_windows(platform):
        names = [
            [f"manylinux_2_{each}", _LEGACY_MANYLINUX.get(each)] for each in range(_glibc_minor(glibc), 4, -1)
        ]
        platforms = [f"{name}_x86_64" for pair in names for name in pair if name] + ["linux_x86_64"]
    interpreter = f"cp{major}{minor}"
    abi = interpreter + ("m" if (major, minor) < (3, 8) else "")
    ordered = [
        *tags.cpython_tags((major, minor), [abi], platforms),
        *tags.compatible_tags((major, minor), interpreter, platforms),
    ]
    return {tag: -position for position, tag in reversed(list(enumerate(ordered)))}
