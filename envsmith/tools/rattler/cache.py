"""py-rattler's cache of unpacked packages. Each has a folder, named NAME-VERSION-BUILD."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from envsmith.system.settings import Settings


class Cached(Protocol):
    @property
    def stem(self) -> str: ...
    @property
    def sha256(self) -> str | None: ...


def layers(packages: Sequence[Cached], settings: Settings) -> list[Path]:
    """The folders in which py-rattler looks. It writes to the first."""
    own = (own_layer(package, settings) for package in packages)
    return [settings.cache_dir / "conda", *filter(Path.is_dir, own)]


def own_layer(package: Cached, settings: Settings) -> Path:
    """Where envsmith unpacks a package. No other lies there, so a rename is all the locking that it needs."""
    return settings.cache_dir / "conda-by-hash" / str(package.sha256)


def is_cached(package: Cached, settings: Settings) -> bool:
    return any((layer / package.stem).is_dir() for layer in layers([package], settings))


def looks_damaged(package: Cached, settings: Settings) -> bool:
    """Whether a file is gone or has another size. py-rattler compares either no sizes or every hash."""
    return any(_has_wrong_sizes(layer / package.stem) for layer in layers([package], settings))


def _has_wrong_sizes(cached: Path) -> bool:
    try:
        listed = json.loads((cached / "info" / "paths.json").read_bytes())["paths"]
        return any(
            os.lstat(f"{cached}/{each['_path']}").st_size != each.get("size_in_bytes")
            and each["path_type"] == "hardlink"
            for each in listed
        )
    except (OSError, ValueError, LookupError, TypeError):
        return cached.exists()
