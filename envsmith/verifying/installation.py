"""What is installed in any conda environment or venv, read without importing TensorFlow."""

import json
import os
import re
import shutil
import zipfile
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from envsmith.binaries.contents import Binary, Contents, is_library, read_binary
from envsmith.building.pip_guard import is_alias
from envsmith.errors import InputError
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.rows import Build
from envsmith.model import Platform
from envsmith.released import FRAMEWORK
from envsmith.scanning import releases
from envsmith.system import process
from envsmith.system.versions import numbers

_SECONDS = 120
# For any Python from 2.7 on. Its variables are read last, as a .pth file may have set some.
_ASK = (
    "import json, os, sys; print('\\n' + json.dumps({'path': [p for p in sys.path if p], "
    "'python': '%d.%d' % sys.version_info[:2], 'variables': dict(os.environ)}))"
)
_ACTIVATE = (
    'for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -f "$hook" ] && . "$hook"; done '
    '>&2; exec "$@"'
)


@dataclass(frozen=True, kw_only=True)
class Installation:
    prefix: Path
    python: Path
    python_version: str
    platform: Platform
    variables: dict[str, str]
    """As a program in the environment has them."""
    packages: dict[str, Distribution]
    folder: Path | None
    """The one on sys.path that holds tensorflow/."""
    copies: tuple[Path, ...] = ()
    """Each folder or zipped egg on sys.path that holds it. Python imports the first."""

    @property
    def tensorflows(self) -> list[str]:
        return [name for name in framework_named(FRAMEWORK).distributions if name in self.packages]


def read_installation(prefix: Path, *, activate: bool) -> Installation:
    """`activate` applies a conda environment's own hooks and variables, where people put library paths."""
    places = ("python.exe", "Scripts/python.exe") if os.name == "nt" else ("bin/python", "bin/python3")
    python = next((prefix / place for place in places if (prefix / place).exists()), None)
    if python is None:
        hint = "give the top folder of a conda environment or a venv"
        raise InputError(f"{prefix} has no Python", hint=hint, code="unknown-environment")
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    command: list[str | Path] = [python, "-c", _ASK]
    if activate:
        env["PATH"] = os.pathsep.join([str(python.parent), env.get("PATH", os.defpath)])
        if (prefix / "conda-meta").is_dir() and os.name == "nt":
            env |= {
                "PATH": os.pathsep.join([str(prefix / "Library" / "bin"), env["PATH"]])
            } | _conda_variables(prefix)
        elif (prefix / "conda-meta").is_dir():
            env |= {"CONDA_PREFIX": str(prefix)} | _conda_variables(prefix)
            command = [shutil.which("bash") or "sh", "-c", _ACTIVATE, "sh", *command]
    outcome = process.run(command, env=env, cwd=prefix, timeout=_SECONDS)
    said = process.check(
        outcome, InputError, f"starting {python}", "the environment's Python is broken; build it again"
    )
    answer = json.loads(said.splitlines()[-1])
    copies = tuple(dict.fromkeys(Path(each) for each in answer["path"] if _holds_tensorflow(Path(each))))
    folder = next(filter(Path.is_dir, copies), None)
    packages = _distributions(answer["path"])
    # The files that are read must be judged by their own records, not by another copy's.
    packages |= tensorflows_in(folder) if folder else {}
    return Installation(
        prefix=prefix,
        python=python,
        python_version=answer["python"],
        platform="win-64" if os.name == "nt" else "linux-64",
        variables=answer["variables"],
        packages=packages,
        folder=folder,
        copies=copies,
    )


def tensorflows_in(place: Path) -> dict[str, Distribution]:
    found = _distributions([str(place)])
    return {name: found[name] for name in framework_named(FRAMEWORK).distributions if name in found}


def _distributions(path: list[str]) -> dict[str, Distribution]:
    packages: dict[str, Distribution] = {}
    for found in distributions(path=path):
        if (name := found.metadata["Name"]) and not is_alias(found):
            packages.setdefault(canonicalize_name(name), found)
    return packages


def _holds_tensorflow(place: Path) -> bool:
    start = "tensorflow/__init__.py"
    return (zipfile.Path(place, start) if zipfile.is_zipfile(place) else place / start).exists()


def _conda_variables(prefix: Path) -> dict[str, str]:
    """conda keeps an environment.yml's variables in conda-meta/state, and micromamba there or beside
    the hooks.
    """
    variables: dict[str, str] = {}
    for path in (*sorted(prefix.glob("etc/conda/env_vars.d/*.json")), prefix / "conda-meta" / "state"):
        try:
            data = json.loads(path.read_bytes())
            variables |= {str(name): str(value) for name, value in data.get("env_vars", data).items()}
        except (OSError, ValueError, AttributeError):
            continue
    return {name: value for name, value in variables.items() if value != "***unset***"}


def read_tensorflow(installation: Installation) -> tuple[Build, list[Binary]]:
    """The build as its files are now, whatever the package records claim."""
    folder = installation.folder
    assert folder
    skip, wanted_text = re.compile(releases.SEARCH.skip), re.compile(releases.SEARCH.texts)
    binaries, texts = [], {}
    for top in ("tensorflow", "tensorflow_core"):
        for path in sorted((folder / top).rglob("*")):
            name = path.relative_to(folder).as_posix()
            if skip.search(name) or path.is_symlink() or not path.is_file():
                continue
            if wanted_text.search(name):
                texts[name] = path.read_text(errors="replace")
            elif is_library(name) and (binary := read_binary(path, releases.SEARCH, path=str(path))):
                binaries.append(binary)
    # A wheel may hold one library under several names.
    binaries = list({binary.name: binary for binary in binaries}.values())
    name = _owner(installation)
    glibcs = [binary.glibc for binary in binaries if binary.glibc]
    row = {
        "name": name,
        "version": installation.packages[name].version if name in installation.packages else "0",
        "platform": installation.platform,
        "pythons": installation.python_version,
        "glibc": max(glibcs, key=numbers, default=None),
    }
    described = releases.describe_build(
        Contents(binaries=tuple(binaries), texts=texts), installation.platform
    )
    return Build.from_row(row | described), binaries


def _owner(installation: Installation) -> str:
    """Of several distributions that write tensorflow/, the one that was installed last."""

    def installed(name: str) -> float:
        files = installation.packages[name].files or ()
        record = next(
            (Path(str(file.locate())) for file in files if file.name in ("RECORD", "PKG-INFO")), None
        )
        return record.stat().st_ctime if record and record.exists() else 0

    beside = tensorflows_in(installation.folder) if installation.folder else {}
    return max(beside or installation.tensorflows, key=installed, default="tensorflow")
