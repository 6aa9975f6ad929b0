"""What an environment remembers of its checks."""

import contextlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from envsmith.building.environment import OWN_FOLDER, verified_mark
from envsmith.model import Finding
from envsmith.system.files import write_text


class Verification(NamedTuple):
    when: str
    errors: tuple[str, ...] = ()
    """The codes of the checks that failed."""
    on_gpu: bool = False


def sought_path(prefix: Path) -> Path:
    """Lists each top-level module that Python looked for during the checks, found or not."""
    return prefix / OWN_FOLDER / "sought.txt"


def note_verification(prefix: Path, findings: Sequence[Finding]) -> None:
    noted = Verification(
        when=datetime.now(UTC).isoformat(timespec="seconds"),
        errors=tuple(dict.fromkeys(each.code for each in findings if each.severity == "error")),
        on_gpu=any(each.code == "gpu-computes" for each in findings),
    )
    with contextlib.suppress(OSError):  # It may be another user's environment.
        write_text(_path(prefix), json.dumps(noted._asdict(), indent=2) + "\n")


def last_verification(prefix: Path) -> Verification | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        data = json.loads(_path(prefix).read_bytes())
        return Verification(str(data["when"]), tuple(map(str, data["errors"])), data["on_gpu"] is True)
    with contextlib.suppress(OSError):
        passed = datetime.fromtimestamp(verified_mark(prefix).stat().st_mtime, UTC)
        return Verification(passed.isoformat(timespec="seconds"))
    return None


def forget_verification(prefix: Path) -> None:
    for path in (verified_mark(prefix), sought_path(prefix), _path(prefix)):
        path.unlink(missing_ok=True)


def checks_would_notice(prefix: Path, modules: set[str]) -> bool:
    """Whether adding or removing these top-level modules could change what the checks find."""
    if not (verified_mark(prefix).exists() and sought_path(prefix).exists()):
        return True
    return not modules.isdisjoint(sought_path(prefix).read_text(encoding="utf-8", errors="replace").split())


def _path(prefix: Path) -> Path:
    return prefix / OWN_FOLDER / "verification.json"
