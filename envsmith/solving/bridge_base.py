"""Locking what lies under a bridge. To other packages, the framework is the release that the bridge gives."""

from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from envsmith.errors import SolveError
from envsmith.locks.lock import PypiPackage
from envsmith.matrix.frameworks import Bridge
from envsmith.model import Platform, Stack
from envsmith.solving import pylock
from envsmith.solving.uv_setup import uv_for
from envsmith.system.package_index import index_files
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Base:
    wheel: PypiPackage
    size: int
    needs: frozenset[str]
    """The names of all that it brings with it."""


def solve_base(
    stack: Stack, platform: Platform, options: list[str], settings: Settings, scratch: Path
) -> Base:
    """`options` give uv the Python, the platform and the cut-off."""
    build, uv = stack.build, uv_for(stack, settings)
    uv = replace(uv, metadata=[*uv.metadata, (build.distribution, str(build.runs_on), stack.requirements)])
    lines = [f"{build.distribution}=={build.runs_on}", *stack.bounds]
    (scratch / "base.in").write_text("\n".join(lines), encoding="utf-8")
    uv.solve(["base.in", *options, "--output-file", (answer := scratch / "pylock.base.toml").name], scratch)
    found = {package.name: (package, size) for package, size in pylock.read_pylock(answer, stack, platform)}
    wheel, size = found.pop(build.distribution)
    return Base(wheel=wheel, size=size, needs=frozenset(found))


def bridge_sources(bridge: Bridge, settings: Settings) -> tuple[PypiPackage, ...]:
    return tuple(_locked(file_name, settings) for file_name in bridge.takes_from)


def _locked(file_name: str, settings: Settings) -> PypiPackage:
    name, version, _, _ = parse_wheel_filename(file_name)
    for file in index_files(name, settings):
        if file.filename == file_name and (sha256 := file.digests.get("sha256")):
            url = redact(file.url.partition("#")[0])
            return PypiPackage(name=name, version=str(version), kind="wheel", url=url, sha256=sha256)
    message = f"the package index does not list {file_name} with a sha256, and this flavor needs it"
    raise SolveError(message, hint="have it added to your mirror")
