"""Finding out when locking that a package needs a compiler, since Windows machines seldom have one."""

import tarfile
import tempfile
import zipfile
from pathlib import Path

from envsmith.errors import BuildError, SolveError
from envsmith.hardware.detect.host import detect_host
from envsmith.locks.lock import Lock
from envsmith.solving.fetching import Fetcher
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90")


def check_no_compiler_is_needed(lock: Lock, settings: Settings, progress: Progress) -> None:
    """Such code is often optional, so a package that has some is built to see."""
    portable = detect_host(with_gpus=False).platform != lock.target.platform
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        fetcher = Fetcher(lock, Path(scratch), settings, progress)
        for package in (each for each in lock.pypi if each.kind == "sdist"):
            source = fetcher.source_of(package)
            try:
                if any(name.lower().endswith(_COMPILED) for name in _names(source)):
                    fetcher.wheel_of(package, source, portable=portable)
            except BuildError as error:
                message = f"Failed to build `{package.name}=={package.version}`. {error.message}"
                raise SolveError(message, hint=error.hint, code="needs-compiler") from None


def _names(archive: Path) -> list[str]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            return zipped.namelist()
    with tarfile.open(archive) as packed:
        return packed.getnames()
