"""Build folders for Docker and Apptainer. Both run the same two scripts."""

import shlex
import shutil
from dataclasses import replace
from importlib.metadata import requires, version
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement

from envsmith.building.layout import Layout
from envsmith.errors import InputError
from envsmith.exports.folder import exporting
from envsmith.exports.sealed import Say
from envsmith.locks.folder import write_lock
from envsmith.locks.lock import Lock
from envsmith.matrix.platforms import is_windows
from envsmith.system.files import write_text
from envsmith.system.resources import filled, shipped
from envsmith.system.versions import numbers
from envsmith.verifying.built import subjects_of
from envsmith.verifying.probing import probe_files
from envsmith.verifying.subject import Subject

Engine = Literal["docker", "apptainer"]
RECIPE_NAMES: dict[Engine, str] = {"docker": "Dockerfile", "apptainer": "apptainer.def"}
_PREFIX = Path("/opt/env")
_LEFT_BEHIND = shutil.ignore_patterns("__pycache__", ".git", ".venv", ".env", "*.egg-info", ".envsmith-*")


def export_container(lock: Lock, engine: Engine, folder: Path, say: Say) -> None:
    if is_windows(lock.target.platform):
        message = f"containers need a lock for Linux, and this lock is for {lock.target.platform}"
        raise InputError(message, hint="add --platform linux-64")
    if (compiler := lock.stack.compiler) and compiler.is_sites_own:
        message = f"a container build cannot reach the toolkit in {compiler.root}"
        raise InputError(message, hint="lock it with --compiler in place of --nvcc, or make a pack")
    nvidia = {}
    if lock.target.gpus:
        nvidia = {
            "NVIDIA_VISIBLE_DEVICES": "all",
            "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
            "NVIDIA_REQUIRE_CUDA": f"driver>={numbers(lock.stack.min_driver or '0')[0]}",
            # Where Kubernetes mounts the driver.
            "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64",
        }
    values = {
        "DOCKER_VARIABLES": "".join(f' \\\n    {name}="{value}"' for name, value in nvidia.items()),
        "TITLE": lock.stack.build.title,
        "CHECKS": "\n".join(
            map(_check, subjects_of(lock, Layout(_PREFIX, lock.target.platform, lock.stack.python)))
        ),
        "NEEDS_DRIVER": "yes" if lock.stack.links_driver else "no",
    }
    with exporting(folder, say) as draft:
        build = draft / "build"
        write_lock(_with_local_packages(lock, build / "packages", folder), build / "lock")
        _copy_envsmith(build)
        for framework in lock.stack.releases:
            (draft / "checks" / framework).mkdir(parents=True)
            for file in probe_files(framework):
                shutil.copy(file, draft / "checks" / framework)
        write_text(build / "build.sh", filled(__file__, "build-image.sh", values), executable=True)
        write_text(draft / "checks" / "check.sh", filled(__file__, "check-image.sh", values), executable=True)
        write_text(draft / RECIPE_NAMES[engine], filled(__file__, RECIPE_NAMES[engine], values))


def _check(subject: Subject) -> str:
    steps = ["import", "train", *(["bridge"] if subject.bridged_release else []), "libraries"]
    return shlex.join(["check", subject.framework.name, *steps, "--", *subject.library_words])


def _with_local_packages(lock: Lock, packages: Path, folder: Path) -> Lock:
    """Copies them in, as Docker sees only this folder. The image lacks it, so none can stay editable."""

    def left_behind(parent: str, names: list[str]) -> set[str]:
        exports = {name for name in names if Path(parent, name).resolve() == folder.resolve()}
        return _LEFT_BEHIND(parent, names) | exports

    pypi = []
    for package in lock.pypi:
        if package.url.startswith(("git+file:", "git+ssh:", "file:")):
            message = f"a container build cannot reach {package.url}, which {package.name} is installed from"
            raise InputError(message, hint="lock that package from a folder or an https URL")
        if package.path:
            copy = packages / package.name / (package.path.name if package.path.is_file() else "source")
            copy.parent.mkdir(parents=True)
            if package.path.is_file():
                shutil.copy(package.path, copy)
            else:
                shutil.copytree(package.path, copy, symlinks=True, ignore=left_behind)
            kind = "project" if package.kind == "editable" else package.kind
            package = replace(package, path=copy.resolve(), kind=kind)
        pypi.append(package)
    return replace(lock, pypi=tuple(pypi))


def _copy_envsmith(build: Path) -> None:
    """envsmith is on no index, so this very copy builds the image, with the libraries that it has here."""
    shutil.copytree(Path(__file__).parents[1], build / "envsmith", ignore=_LEFT_BEHIND)
    shutil.copytree(shipped("matrices"), build / "envsmith" / "matrices", dirs_exist_ok=True)
    needed = [
        each for each in map(Requirement, requires("envsmith") or ()) if "extra" not in str(each.marker)
    ]
    # One with a marker may be needed only by the image's Python, so it has no version here.
    lines = [str(each) if each.marker else f"{each.name}=={version(each.name)}" for each in needed]
    write_text(build / "requirements.txt", "".join(f"{line}\n" for line in lines))
