"""Installing conda packages, in a child process: py-rattler's threads cannot be stopped, a process can."""

import json
import os
import sys
from collections.abc import Callable

from envsmith.model import Json
from envsmith.system import process
from envsmith.system.progress import Advance
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds
from envsmith.tools.reports import explain_failure

_ATTEMPTS = 3


def install(
    job: Callable[[], Json], settings: Settings, advance: Advance, meanwhile: Callable[[], None]
) -> None:
    """worker.py reads what `job` returns, which is worked out while it starts. `meanwhile` then runs once."""
    servers = {"mirrors": settings.conda_mirrors, "channel_alias": settings.channel_alias}
    for attempt in range(_ATTEMPTS):
        with process.started(
            [sys.executable, "-P", "-m", "envsmith.tools.rattler.worker"],
            env=os.environ | settings.network_variables() | {"PYTHONUTF8": "1"},
            stdin=lambda: json.dumps(job() | servers | {"patience": network_seconds()}),
            on_line=lambda line: advance(int(line)) if line.isdecimal() else None,
        ) as wait:
            if not attempt:
                meanwhile()
            outcome = wait(None)
        if outcome.ok:
            return
        # py-rattler repeats a request that fails, but not one that breaks off.
        if "error reading a body" not in outcome.stderr:
            break
    raise explain_failure("installing conda packages", outcome.tail)
