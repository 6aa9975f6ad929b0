"""Building a locked source package into a wheel."""

import tempfile
import zipfile
from pathlib import Path

from envsmith.errors import BuildError
from envsmith.locks.lock import Lock, PypiPackage
from envsmith.solving.interpreter import solver_python
from envsmith.solving.uv_setup import uv_for
from envsmith.system.credentials import with_credentials
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.tools.git import clone_at
from envsmith.tools.reports import explain_failure
from envsmith.tools.uv import cutoff_arguments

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
    """`source` is an archive or a project. A `portable` wheel is for another platform, so must be pure."""
    python = solver_python(lock.stack.python, settings, progress)
    uv = uv_for(lock.stack, settings)
    then, now = cutoff_arguments(lock.cutoff, lock.lifted), list[str]()
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        built = Path(scratch, "built")
        arguments = ["build", "--wheel", "--no-sources", f"--python={python}", f"--out-dir={built}"]
        # Without a compiler, optional extensions are left out.
        variables = _NO_COMPILER if portable else {}
        for cutoff in (then, now) if package.kind == "sdist" else (now, then):
            outcome = uv.run([*arguments, source, *cutoff], Path(scratch), variables)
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
    address, _, subdirectory = with_credentials(package.url).removeprefix("git+").partition("#subdirectory=")
    repository, _, commit = address.rpartition("@")
    clone_at(repository, commit, folder, f"fetching {package.name}", settings.network_variables())
    return folder / subdirectory
