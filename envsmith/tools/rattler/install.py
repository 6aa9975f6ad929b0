"""Installing conda packages, in a child process: py-rattler's threads cannot be stopped, a process can."""

import json
import os
import sys

from envsmith.model import Json
from envsmith.system import process
from envsmith.system.progress import Advance
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds
from envsmith.tools.rattler.cache import package_cache
from envsmith.tools.reports import explain_failure

_ATTEMPTS = 3


def install(job: Json, settings: Settings, advance: Advance) -> None:
    """worker.py reads `job`."""
    servers = {"mirrors": settings.conda_mirrors, "channel_alias": settings.channel_alias}
    job = job | servers | {"cache": str(package_cache(settings)), "patience": network_seconds()}
    for _ in range(_ATTEMPTS):
        outcome = process.run(
            [sys.executable, "-P", "-m", "envsmith.tools.rattler.worker"],
            env=os.environ | settings.network_variables() | {"PYTHONUTF8": "1"},
            stdin=json.dumps(job),
            on_line=lambda line: advance(int(line)) if line.isdecimal() else None,
        )
        if outcome.ok:
            return
        # py-rattler repeats a request that fails, but not one that breaks off.
        if "error reading a body" not in outcome.stderr:
            break
    raise explain_failure("installing conda packages", outcome.tail)
