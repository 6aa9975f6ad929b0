"""Building a locked source package into a wheel."""

import tempfile
import zipfile
from pathlib import Path

from envsmith.errors import BuildError, DownloadError
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.solving.failures import explain_failure
from envsmith.solving.interpreter import solver_python
from envsmith.solving.uv import cutoff_arguments, run_uv
from envsmith.system import process
from envsmith.system.credentials import refused_login, with_credentials
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.tools.git import git, require_git

_NO_COMPILER = dict.fromkeys(("CC", "CXX", "FC"), "false")


def build_wheel(
    package: PypiPackage,
    source: Path,
    folder: Path,
    lock: Lock,
    settings: Settings,
    progress: Progress,
    *,
    portable: bool,
) -> Path:
    """`source` is an archive or a project.

    A `portable` wheel is for another platform, so it must be pure Python.
    """
    python = solver_python(lock.stack.python, settings, progress)
    then, now = cutoff_arguments(lock.cutoff, lock.lifted), list[str]()
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        built = Path(scratch, "built")
        arguments = [
            "build",
            "--wheel",
            "--no-sources",
            "--python",
            str(python),
            "--out-dir",
            str(built),
            str(source),
        ]
        for era in (then, now) if package.kind == "sdist" else (now, then):
            # Without a compiler, optional extensions are left out.
            variables = _NO_COMPILER if portable else {}
            outcome = run_uv(
                [*arguments, *era],
                stack=lock.stack,
                settings=settings,
                scratch=Path(scratch),
                variables=variables,
            )
            if outcome.ok:
                break
        wheel = next(built.glob("*.whl"), None) if outcome.ok else None
        if portable and not (wheel and _is_pure(wheel)):
            raise BuildError(
                f"{package.name} {package.version} has no wheel for {lock.target.platform}, and needs "
                f"a compiler there:\n{outcome.tail}",
                hint=f"pin a version of {package.name} that has a wheel, or take it from conda with --conda",
                code="needs-compiler",
            )
        if wheel is None:
            raise explain_failure(
                f"building {package.name}", f"Failed to build {package.name}:\n{outcome.tail}"
            )
        # A build that fell back to pure Python may still name this machine's platform.
        name = "-".join([*wheel.stem.split("-")[:2], "py3-none-any.whl"]) if portable else wheel.name
        (folder / name).write_bytes(wheel.read_bytes())
        return folder / name


def _is_pure(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        return not any(name.endswith((".so", ".pyd", ".dylib")) for name in archive.namelist())


def check_out(package: PypiPackage, folder: Path, settings: Settings) -> Path:
    """A git package's project folder, at its commit."""
    require_git()
    address, _, subdirectory = with_credentials(package.url).removeprefix("git+").partition("#subdirectory=")
    steps = (
        ("clone", "--quiet", "--", address.rpartition("@")[0], folder),
        ("-C", folder, "checkout", "--quiet", "--detach", f"{package.commit}^{{commit}}"),
        ("-C", folder, "submodule", "update", "--quiet", "--init", "--recursive"),
    )
    for step in steps:
        outcome = git(*step, variables=settings.network_variables())
        if not outcome.ok and (refusal := refused_login(f"fetching {package.name}", outcome.tail)):
            raise refusal
        process.check(outcome, DownloadError, f"fetching {package.name}", "check the network and your access")
    return folder / subdirectory
