"""Expected failures. Each has a message, a hint, a stable code and an exit code."""

import errno
from typing import NamedTuple

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
CHECK_THE_NETWORK = "check the network and your mirror, proxy and certificate settings"
FREE_SOME_SPACE = "free some space, or move the cache (ENVSMITH_CACHE_DIR) or the environment (--prefix)"
_HELD_OPEN_ON_WINDOWS = (5, 32)


class EnvsmithError(Exception):
    """Base of every error that envsmith raises on purpose."""

    exit_code = 4
    code = "failed"

    def __init__(self, message: str, *, hint: str = "", code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code or self.code


class CheckError(EnvsmithError):
    """A check found a problem."""

    exit_code = 1
    code = "check-failed"


class InputError(EnvsmithError):
    """Bad usage, a bad file, or a machine that cannot be read."""

    exit_code = 2
    code = "bad-input"


class IncompatibleError(EnvsmithError):
    """No stack runs on the target."""

    exit_code = 3
    code = "incompatible"


class SolveError(EnvsmithError):
    """The packages asked for cannot be installed together."""

    code = "solve-failed"


class DownloadError(EnvsmithError):
    """A server failed, or sent something other than what was locked."""

    code = "download-failed"


class BuildError(EnvsmithError):
    """Installing failed."""

    code = "build-failed"


class Report(NamedTuple):
    """The facts that an adapter parsed from a tool's error output."""

    packages: frozenset[str] = frozenset()
    """Each word that could be a package's name. Callers look for the names that they know."""
    dependencies: tuple[tuple[str, str, str], ...] = ()
    """Who depends on which package, in which versions. The first and the last may be empty."""
    ranges: tuple[tuple[str, str], ...] = ()
    """Each package and range of versions that something requires."""
    unbuilt: str = ""
    """The package whose source code did not build."""
    too_new: tuple[str, ...] = ()
    """Packages that have versions newer than the cut-off date, which the solver therefore ignored."""
    wheelless: tuple[str, ...] = ()
    """Packages of which only wheels were allowed, and that have none in the versions needed."""
    lacks_dates: bool = False
    lacks_package: bool = False
    lacks_versions: bool = False
    """These three are about the index."""
    urls: tuple[str, ...] = ()
    status: int | None = None
    """The HTTP status of a server that refused the login."""
    suspects_cache: bool = False

    def names(self, package: str) -> bool:
        from packaging.utils import canonicalize_name

        return canonicalize_name(package) in map(canonicalize_name, self.packages)


class ToolError(EnvsmithError):
    """A failure that code may act on. That code reads `report`, and never the message."""

    def __init__(self, message: str, report: Report | None = None, *, hint: str = "", code: str = "") -> None:
        super().__init__(message, hint=hint, code=code)
        self.report = report or Report()


class Unsatisfiable(ToolError, SolveError):
    """No versions of the report's `packages` go together, or one of them needs a compiler."""


class NotInstalled(ToolError, BuildError):
    """A package could not be built or installed."""


class NotFetched(ToolError, DownloadError):
    """One of the report's `urls` did not give what was asked for."""


class Denied(NotFetched):
    """A server refused the login."""


class IndexOutOfReach(DownloadError):
    """A framework's own index does not answer, or lacks the build."""

    code = "index-out-of-reach"


def from_os_error(error: OSError) -> EnvsmithError:
    where = f": {error.filename}" if error.filename else ""
    if error.errno in NO_SPACE:
        return BuildError(f"{error.strerror}{where}", hint=FREE_SOME_SPACE, code="disk-full")
    if getattr(error, "winerror", None) in _HELD_OPEN_ON_WINDOWS:
        hint = (
            "close the programs that use it (Python, Jupyter, R, a terminal in that folder), then try again"
        )
        return BuildError(f"a file is in use, or may not be changed{where}", hint=hint, code="file-in-use")
    return BuildError(f"{error.strerror or error}{where}", hint="check the path and its permissions")
