"""Where an environment came from, and so where a change to it belongs. Release 0.1.0 noted none of this."""

import contextlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from envsmith.building.environment import OWN_FOLDER
from envsmith.system.files import write_text

_FORMAT = 1
_PATHS = ("folder", "lock_folder", "recipe")


@dataclass(frozen=True, kw_only=True)
class Origin:
    commands: tuple[str, ...] = ()
    """The one that made it, and then each that changed it. The first is empty if it is not known."""
    folder: Path | None = None
    """Where the relative paths of its request start."""
    lock_folder: Path | None = None
    """Where `create` wrote its lock. A lock that it was only given is never changed."""
    recipe: Path | None = None
    """Only a recipe that is the user's to change."""
    glibc: str | None = None
    """The target's, which a lock does not hold."""
    frameworks_apart: bool = False
    """Its project never imports two frameworks in one file, so they need not work in one process."""


def _path(prefix: Path) -> Path:
    return prefix / OWN_FOLDER / "origin.json"


def read_origin(prefix: Path) -> Origin | None:
    """None if it is missing or damaged: the lock alone is enough to change an environment."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        data = json.loads(_path(prefix).read_bytes())
        paths = {key: Path(data[key]) for key in _PATHS if data[key]}
        glibc, apart = data["glibc"] and str(data["glibc"]), data["frameworks_apart"] is True
        return Origin(
            commands=tuple(map(str, data["commands"])), glibc=glibc, frameworks_apart=apart, **paths
        )
    return None


def write_origin(prefix: Path, origin: Origin) -> None:
    with contextlib.suppress(OSError):  # It may be another user's environment.
        write_text(
            _path(prefix), json.dumps({"format": _FORMAT} | asdict(origin), indent=2, default=str) + "\n"
        )
