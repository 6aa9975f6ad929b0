"""Running uv with envsmith's settings and none of the user's own."""

import json
import math
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path

from uv import find_uv_bin

from envsmith.matrix.frameworks import Flavor, flavors_of
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Stack
from envsmith.system import process
from envsmith.system.process import Command
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds

# Found before any thread starts: this fills sysconfig's table, which in Python 3.11 two threads must not do.
_PROGRAM = find_uv_bin()
_KEPT_VARIABLES = ("UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES", "UV_CONCURRENT_DOWNLOADS", "UV_KEYRING_PROVIDER")


def uv_cache(settings: Settings) -> Path:
    return settings.cache_dir / "uv"


def has_wheel(name: str, version: str, settings: Settings) -> bool:
    """Whether uv's cache seems to hold that version. Good enough to estimate the space that a build needs."""
    places = (f"wheels-*/{index}/{name}/{version}-*.http" for index in ("pypi", "index/*"))
    return any(any(uv_cache(settings).glob(place)) for place in places)


def run_uv(
    arguments: Command,
    *,
    stack: Stack,
    settings: Settings,
    scratch: Path,
    variables: Mapping[str, str] | None = None,
) -> process.Outcome:
    with start_uv(arguments, stack=stack, settings=settings, scratch=scratch, variables=variables) as wait:
        return wait(None)


def start_uv(
    arguments: Command,
    *,
    stack: Stack,
    settings: Settings,
    scratch: Path,
    variables: Mapping[str, str] | None = None,
) -> AbstractContextManager[Callable[[float | None], process.Outcome]]:
    """Runs in `scratch`, so that no project around the user's folder has a say."""
    config = scratch / "uv.toml"
    config.write_text(_config(stack, settings), encoding="utf-8")
    env = process.environ_without("UV_", "PIP_", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME")
    env["UV_HTTP_TIMEOUT"] = str(math.ceil(network_seconds()))
    env |= {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    env |= settings.network_variables() | {"UV_NO_WRAP": "1", "GIT_TERMINAL_PROMPT": "0"}
    env |= variables or {}
    # A variable, since other users can read a command line.
    env |= {"UV_DEFAULT_INDEX": settings.pypi_index} if settings.pypi_index else {}
    common = ["--config-file", str(config), "--cache-dir", str(uv_cache(settings))]
    common += ["--no-python-downloads", "--no-progress", "--color", "never"]
    # Solving writes only to `scratch` and uv's own cache, so one that is left running harms nothing.
    solves = list(arguments[:2]) == ["pip", "compile"]
    return process.started([_PROGRAM, *arguments, *common], env=env, cwd=scratch, tied=not solves)


def cutoff_arguments(cutoff: date | None, lifted: Mapping[str, date | None]) -> list[str]:
    if cutoff is None:
        return []
    own = [
        f"--exclude-newer-package={name}={_instant(day) if day else 'false'}" for name, day in lifted.items()
    ]
    return [f"--exclude-newer={_instant(cutoff)}", *own]


def _instant(day: date) -> str:
    # A bare date would be read in the local time zone.
    return f"{day.isoformat()}T00:00:00Z"


def _config(stack: Stack, settings: Settings) -> str:
    tables = [
        f"[[dependency-metadata]]\nname = '{row.name}'\nversion = '{version}'\n"
        f"requires-dist = {json.dumps(row.requires)}\n"
        for row in packaging_facts().metadata
        for version in row.versions
    ]
    if uses_nvidia_index(stack):
        tables.append(
            f"[[index]]\nname = 'nvidia'\nurl = {json.dumps(nvidia_index(settings))}\nexclude-newer = false\n"
        )
    return "".join(tables)


def nvidia_index(settings: Settings) -> str:
    return settings.nvidia_index or packaging_facts().nvidia_index


def uses_nvidia_index(stack: Stack) -> bool:
    return any(flavors_of(b.framework).get(b.flavor or "", Flavor()).from_nvidia_index for b in stack.builds)
