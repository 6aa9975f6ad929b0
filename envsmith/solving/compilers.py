"""Finding out when locking that a package needs a compiler, since Windows machines seldom have one."""

import tarfile
import tempfile
import zipfile
from pathlib import Path

from envsmith.errors import BuildError, Report, Unsatisfiable
from envsmith.hardware.detect.host import detect_host
from envsmith.locks.lock import Lock
from envsmith.solving.fetching import Fetcher
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90")


def check_no_compiler_is_needed(lock: Lock, settings: Settings, progress: Progress) -> None:
    """C code and the like is often optional, so a package that has some is built to find out."""
    portable = detect_host(with_gpus=False).platform != lock.target.platform
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        fetcher = Fetcher(lock, Path(scratch), settings, progress)
        for package in (each for each in lock.pypi if each.kind == "sdist"):
            sdist = fetcher.fetch(package)
            try:
                if any(name.lower().endswith(_COMPILED) for name in _names(sdist)):
                    fetcher.wheel_of(package, sdist, portable=portable)
            except BuildError as error:
                message = f"Failed to build `{package.name}=={package.version}`. {error.message}"
                report = Report(unbuilt=package.name)
                raise Unsatisfiable(message, report, hint=error.hint, code="needs-compiler") from None


def _names(archive: Path) -> list[str]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            return zipped.namelist()
    with tarfile.open(archive) as packed:
        return packed.getnames()
