"""Installing locked conda packages."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from envsmith.locks.lock import CondaPackage
from envsmith.model import Json
from envsmith.system.credentials import with_credentials
from envsmith.system.files import write_text
from envsmith.system.progress import Advance
from envsmith.system.settings import Settings
from envsmith.tools.rattler.cache import layers, looks_damaged
from envsmith.tools.rattler.install import install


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

    def job() -> Json:
        return {
            "packages": [asdict(package) for package in packages],
            "files": {name: file.as_uri() for name, file in (files or {}).items()},
            "prefix": str(prefix),
            "platform": platform,
            "cache": list(map(str, layers(packages, settings))),
            "channels": list(map(with_credentials, channels)),
            "thorough": thorough or any(looks_damaged(each, settings) for each in packages),
        }

    install(job, settings, advance, meanwhile)
    for package in packages if files else ():
        # conda's record should say where the package is from, not name the temporary copy.
        record = prefix / "conda-meta" / f"{package.stem}.json"
        write_text(record, json.dumps(json.loads(record.read_bytes()) | {"url": package.url}, indent=2))
