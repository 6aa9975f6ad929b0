"""py-rattler's cache of unpacked packages. Each has a folder, named NAME-VERSION-BUILD."""

import json
import os
from pathlib import Path

from envsmith.system.settings import Settings


def package_cache(settings: Settings) -> Path:
    return settings.cache_dir / "conda"


def is_cached(stem: str, settings: Settings) -> bool:
    return (package_cache(settings) / stem).is_dir()


def looks_damaged(stem: str, settings: Settings) -> bool:
    """Whether a file is gone or has another size. py-rattler compares either no sizes or every hash."""
    cached = package_cache(settings) / stem
    try:
        listed = json.loads((cached / "info" / "paths.json").read_bytes())["paths"]
        return any(
            os.lstat(f"{cached}/{each['_path']}").st_size != each.get("size_in_bytes")
            and each["path_type"] == "hardlink"
            for each in listed
        )
    except (OSError, ValueError, LookupError, TypeError):
        return cached.exists()
