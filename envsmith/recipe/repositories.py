"""The team repositories that a user has added. Reading one needs neither git nor the network.

Each has a folder under the data folder:

    source.json       its URL, without credentials, and its ref
    git/              a bare clone
    copy/files/       the files of one commit
    copy/state.json   which commit that is; it is replaced together with the files
"""

import json
from dataclasses import dataclass
from pathlib import Path

from envsmith.errors import InputError
from envsmith.model import Json
from envsmith.system.faults import did_you_mean
from envsmith.system.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Repository:
    name: str
    folder: Path
    url: str = ""
    ref: str | None = None
    commit: str | None = None
    """None if the copy is missing or damaged."""
    dropped: tuple[str, ...] = ()
    """Symlinks that were left out of the copy, since they lead outside it."""

    @property
    def files(self) -> Path:
        return self.folder / "copy" / "files"

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "url": self.url,
            "ref": self.ref,
            "commit": self.commit,
            "path": str(self.files),
            "dropped": list(self.dropped),
        }


def store(settings: Settings) -> Path:
    return settings.data_dir.absolute() / "repositories"


def list_repositories(settings: Settings) -> list[Repository]:
    return [load_repository(folder) for folder in sorted(store(settings).glob("[!.]*")) if folder.is_dir()]


def get_repository(name: str, settings: Settings) -> Repository:
    known = {repository.name: repository for repository in list_repositories(settings)}
    if name not in known:
        hint = did_you_mean(name, known) or "add one with `envsmith recipe add NAME URL`"
        raise InputError(f'no recipe repository is called "{name}"', hint=hint, code="unknown-repository")
    return known[name]


def load_repository(folder: Path) -> Repository:
    remote, state = _read(folder / "source.json"), _read(folder / "copy" / "state.json")
    return Repository(
        name=folder.name,
        folder=folder,
        url=remote.get("url", ""),
        ref=remote.get("ref"),
        commit=state.get("commit"),
        dropped=tuple(state.get("dropped", ())),
    )


def _read(path: Path) -> Json:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}
