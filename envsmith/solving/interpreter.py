"""A real Python of the stack's version, with which uv reads the source packages of that time."""

import sys
from pathlib import Path

from envsmith.errors import SolveError
from envsmith.solving.conda_install import install_conda
from envsmith.solving.conda_solver import CondaSolver, locked
from envsmith.system.file_locks import exclusive
from envsmith.system.files import remove_tree
from envsmith.system.progress import Progress
from envsmith.system.settings import CONDA_FORGE, Settings
from envsmith.tools.rattler.repodata import this_platform


def solver_python(version: str, settings: Settings, progress: Progress) -> Path:
    if version == "{}.{}".format(*sys.version_info):
        return Path(sys.executable)
    platform = this_platform()
    prefix = settings.cache_dir / "pythons" / platform / version
    python = prefix / ("python.exe" if platform.startswith("win") else "bin/python")
    complete = prefix / ".complete"
    if complete.exists() and python.exists():
        return python
    with exclusive(prefix.with_name(f"{version}.lock")):
        if complete.exists() and python.exists():
            return python
        try:
            records = CondaSolver([CONDA_FORGE], platform, None, settings).solve([f"python {version}.*"])
        except SolveError:
            # Apple silicon has no Python 3.7. Ours reads wheels and most source packages just as well.
            return Path(sys.executable)
        remove_tree(prefix)
        with progress.step(f"Fetching Python {version} to solve with"):
            packages = [locked(record) for record in records]
            install_conda(packages, prefix, platform=platform, channels=[CONDA_FORGE], settings=settings)
        complete.touch()
    return python
