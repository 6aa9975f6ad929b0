"""The request that a lock was made for, read back from its inputs."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.model import Leeway, Request
from envsmith.released import FRAMEWORKS
from envsmith.system.requirements import absolute_path, parse_pip, unpinned
from envsmith.system.safety import check_variable
from envsmith.system.settings import CONDA_FORGE

_CONTENT_HASH = re.compile(r" #[0-9a-f]{64}$")
_LOCAL = re.compile(r"(?:-e )?(\./.*?)(?:\[[^\]]*\])?")


def request_of(lock: Lock, folder: Path | None = None) -> Request:
    """`folder` is where its relative paths started, if that is known."""
    try:
        return _read(lock, folder)
    except (TypeError, ValueError, AttributeError, KeyError) as error:
        message = f"the request in the lock of {lock.name} is damaged: {type(error).__name__}: {error}"
        raise InputError(message, hint="make the lock again with `envsmith lock`") from None


def package_for(spec: str, request: Request, lock: Lock) -> PypiPackage | None:
    """The locked PyPI package that this entry of the request's `pip` stands for."""
    parsed = parse_pip(spec, request.folder)
    for package in lock.pypi:
        if parsed.name:
            matches = canonicalize_name(parsed.name) == package.name
        elif parsed.path:
            matches = parsed.path.resolve() == package.path
        else:
            matches = not package.from_index and _place(parsed.url or "") == _place(package.url)
        if matches:
            return package
    return None


def _place(url: str) -> tuple[str, str]:
    """Without its scheme, its login and its git revision."""
    repository, subdirectory = unpinned(url)
    return repository.partition("://")[2].rpartition("@")[2], subdirectory


def _read(lock: Lock, folder: Path | None) -> Request:
    inputs = lock.inputs

    def text(key: str) -> str | None:
        return inputs[key].strip() if key in inputs else None

    def texts(key: str) -> tuple[str, ...]:
        return tuple(each.strip() for each in inputs.get(key, ()))

    pip, conda = tuple(_CONTENT_HASH.sub("", spec) for spec in texts("pip")), texts("conda")
    releases = {name: release for name in FRAMEWORKS if (release := text(name))}
    channels, day, nvcc = texts("channels"), text("exclude_newer"), text("nvcc")
    if any(channel.startswith(".") for channel in channels):
        channels = tuple(channel for channel in lock.channels if channel != CONDA_FORGE)
    variables = tuple((name, str(value)) for name, value in inputs.get("variables", {}).items())
    for name, _ in variables:
        check_variable(name, foreign=False)
    leeway = None
    if pins := inputs.get("pins"):
        leeway = Leeway(
            pins=frozenset(pip + conda),
            variants=frozenset(releases.values()),
            python=None if pins["python"] == "any" else pins["python"].strip(),
            strict=pins["strict"] == "true",
            compiles="the project has code to compile" if text("compiler") == "if possible" else "",
        )
    own = canonicalize_name(lock.stack.build.distribution)
    return Request.naming(
        releases,
        python=text("python"),
        cuda=text("cuda"),
        flavor=text("flavor"),
        wheel=next((each.path for each in lock.pypi if each.name == own), None) if text("wheel") else None,
        pip=pip,
        conda=conda,
        channels=channels,
        exclude_newer=date.fromisoformat(day) if day else None,
        variables=variables,
        leeway=leeway,
        compiler=text("compiler") == "yes" or None,
        nvcc=Path(nvcc) if nvcc else None,
        folder=_starting_folder(pip, lock, folder),
    )


def _starting_folder(pip: tuple[str, ...], lock: Lock, known: Path | None) -> Path:
    """The folder from which most of the request's relative paths lead to the lock's local packages."""
    relative = [found[1] for spec in pip if (found := _LOCAL.fullmatch(spec))]
    local = [package.path for package in lock.pypi if package.path]
    guesses = [start for path in relative for package in local for start in _starts(path, package)]
    return max(
        [*filter(None, [known]), Path.cwd(), *guesses],
        key=lambda start: sum(absolute_path(path, start).resolve() in local for path in relative),
    )


def _starts(relative: str, package: Path) -> Iterator[Path]:
    parts = PurePosixPath(relative).parts
    down = tuple(part for part in parts if part != "..")
    if (kept := len(package.parts) - len(down)) > 0 and package.parts[kept:] == down:
        # The names of the folders that ".." leaves are lost, and any will do.
        yield Path(*package.parts[:kept], *["_"] * parts.count(".."))
