"""Installing conda packages, in a child process: py-rattler's threads cannot be stopped, a process can."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from envsmith.locks.lock import CondaPackage
from envsmith.solving.conda_cache import layers, looks_damaged
from envsmith.solving.failures import explain_failure
from envsmith.system import process
from envsmith.system.credentials import with_credentials
from envsmith.system.files import write_text
from envsmith.system.progress import Advance
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds

_ATTEMPTS = 3


def install_conda(
    packages: Sequence[CondaPackage],
    prefix: Path,
    *,
    platform: str,
    channels: Sequence[str],
    settings: Settings,
    advance: Advance = lambda amount: None,
    files: Mapping[str, Path] | None = None,
    thorough: bool = False,
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    """`advance` is told of the bytes downloaded. `files` are local copies of the packages, by name.

    A cached package is fetched again if a file is gone or has another size, or, if `thorough`, another hash.
    """

    job = {
        "packages": [asdict(package) for package in packages],
        "files": {name: file.as_uri() for name, file in (files or {}).items()},
        "prefix": str(prefix),
        "platform": platform,
        "cache": list(map(str, layers(packages, settings))),
        "channels": list(map(with_credentials, channels)),
        "mirrors": settings.conda_mirrors,
        "channel_alias": settings.channel_alias,
        "patience": network_seconds(),
        "thorough": thorough or any(looks_damaged(each, settings) for each in packages),
    }
    for attempt in range(_ATTEMPTS):
        with process.started(
            [sys.executable, "-P", "-m", "envsmith.solving.conda_worker"],
            env=os.environ | settings.network_variables() | {"PYTHONUTF8": "1"},
            stdin=json.dumps(job),
            on_line=lambda line: advance(int(line)) if line.isdecimal() else None,
        ) as wait:
            if not attempt:
                meanwhile()
            outcome = wait(None)
        # py-rattler repeats a request that fails, but not one that breaks off.
        if outcome.ok or "error reading a body" not in outcome.stderr:
            break
    if not outcome.ok:
        raise explain_failure("installing conda packages", outcome.tail)
    for package in packages if files else ():
        # conda's record should say where the package is from, not where it lay for a minute.
        record = prefix / "conda-meta" / f"{package.stem}.json"
        write_text(record, json.dumps(json.loads(record.read_bytes()) | {"url": package.url}, indent=2))
