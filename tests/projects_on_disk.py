"""Source trees, source archives and git repositories to install from."""

import subprocess
import tarfile

from tests.fatbins import wheel

BACKEND = """\
import shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy({wheel!r}, wheel_directory)
    return {wheel!r}
build_editable = build_wheel
"""
FAILING_BACKEND = """\
def build_wheel(*_, **__):
    raise SystemExit("fatal error: Box.h: No such file or directory")
build_editable = build_wheel
"""


def project(folder, name="mine", requires=(), *, compiles=True):
    """A source tree whose build needs nothing from an index."""
    built = wheel(folder, name, "1.0", requires=requires)
    (folder / "backend.py").write_text(BACKEND.format(wheel=built.name) if compiles else FAILING_BACKEND)
    build_system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    (folder / "pyproject.toml").write_text(
        f'{build_system}[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {list(requires)}\n'
    )
    return folder


def sdist(packages, folder, name, **options):
    project(folder / f"{name}-1.0", name, **options)
    with tarfile.open(path := folder / f"{name}-1.0.tar.gz", "w:gz") as archive:
        archive.add(folder / f"{name}-1.0", f"{name}-1.0")
    return packages.upload(name, path)


def repository(folder):
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "one"],
    ):
        subprocess.run(["git", "-C", folder, *command], check=True)
    return subprocess.check_output(["git", "-C", folder, "rev-parse", "HEAD"], text=True).strip()
