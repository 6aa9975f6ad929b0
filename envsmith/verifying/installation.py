"""What is installed in any conda environment or venv, read without importing the framework."""

import json
import os
import shutil
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.building.pip_guard import is_alias
from envsmith.errors import InputError
from envsmith.hardware.values import default_platform
from envsmith.matrix.frameworks import Framework, flavors_of, framework_named
from envsmith.matrix.platforms import PlatformRow, platforms
from envsmith.released import FRAMEWORKS
from envsmith.system import process
from envsmith.system.versions import within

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
    framework: Framework
    prefix: Path
    python: Path
    python_version: str
    platform: PlatformRow
    variables: dict[str, str]
    """As a program in the environment has them."""
    packages: dict[str, Distribution]
    folder: Path | None
    """The first folder on sys.path that holds the framework's module."""
    copies: tuple[Path, ...] = ()
    """Each folder or zipped egg on sys.path that holds it. Python imports the first."""

    bridged_release: str | None = None
    """The release that a bridge shows to programs, in place of the files' own."""
    bridged_flavor: str | None = None

    @property
    def recorded(self) -> list[str]:
        """The framework's distributions that are listed as installed."""
        return [name for name in self.framework.distributions if name in self.packages]

    def requirements_of(self, name: str) -> list[Requirement]:
        """What an installed package declares that it needs on this Python, without its extras."""
        python = dict.fromkeys(("python_version", "python_full_version"), self.python_version)
        found = []
        for line in (self.packages[name].requires if name in self.packages else None) or ():
            with suppress(InvalidRequirement):
                requirement = Requirement(line)
                if not requirement.marker or requirement.marker.evaluate(python | {"extra": ""}):
                    requirement.marker = None
                    found.append(requirement)
        return found


def read_installations(prefix: Path, *, activate: bool) -> list[Installation]:
    """One for each framework, whether or not it is there.

    `activate` applies a conda environment's own hooks and variables, where people put library paths.
    """
    platform = platforms()[default_platform()]
    scripts = (f"{platform.scripts}/{name}{platform.program_suffix}" for name in ("python", "python3"))
    python = next(filter(Path.exists, map(prefix.joinpath, (platform.python, *scripts))), None)
    if python is None:
        hint = "give the top folder of a conda environment or a venv"
        raise InputError(f"{prefix} has no Python", hint=hint, code="unknown-environment")
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    command: list[str | Path] = [python, "-c", _ASK]
    if activate:
        env["PATH"] = os.pathsep.join([str(python.parent), env.get("PATH", os.defpath)])
    if activate and (prefix / "conda-meta").is_dir():
        if platform.windows:
            env["PATH"] = os.pathsep.join([str(prefix / platform.conda_libraries), env["PATH"]])
        else:
            env["CONDA_PREFIX"] = str(prefix)
            command = [shutil.which("bash") or "sh", "-c", _ACTIVATE, "sh", *command]
        env |= _conda_variables(prefix)
    outcome = process.run(command, env=env, cwd=prefix, timeout=_SECONDS)
    hint = "the environment's Python is broken; build it again"
    said = process.check(outcome, InputError, f"starting {python}", hint)
    answer = json.loads(said.splitlines()[-1])
    common = Installation(
        framework=framework_named(FRAMEWORKS[0]),
        prefix=prefix,
        python=python,
        python_version=answer["python"],
        platform=platform,
        variables=answer["variables"],
        packages=_distributions(answer["path"]),
        folder=None,
    )
    return [_of(framework_named(name), answer["path"], common) for name in FRAMEWORKS]


def _of(framework: Framework, path: list[str], common: Installation) -> Installation:
    copies = tuple(dict.fromkeys(Path(each) for each in path if _holds(Path(each), framework)))
    folder = next(filter(Path.is_dir, copies), None)
    flavor, release = _bridged(common.packages, framework)
    # The files that are read must be judged by their own records, not by another copy's.
    own = distributions_in(folder, framework) if folder else {}
    if folder and flavor:
        # A bridge shows pip made-up records, which hide those of the packages that are really there.
        own = _distributions([str(folder)])
    return replace(
        common,
        framework=framework,
        packages=common.packages | own,
        folder=folder,
        copies=copies,
        bridged_release=release,
        bridged_flavor=flavor,
    )


def _bridged(packages: dict[str, Distribution], framework: Framework) -> tuple[str | None, str | None]:
    """The flavor whose bridge is installed, and the release that it tells pip of."""
    for name, flavor in flavors_of(framework.name).items():
        if (bridge := flavor.bridge) and bridge.distribution in packages:
            versions = (packages[each].version for each in bridge.answers_to if each in packages)
            return name, next((each for each in versions if within(each, bridge.releases)), bridge.api)
    return None, None


def distributions_in(place: Path, framework: Framework) -> dict[str, Distribution]:
    found = _distributions([str(place)])
    return {name: found[name] for name in framework.distributions if name in found}


def _distributions(path: list[str]) -> dict[str, Distribution]:
    packages: dict[str, Distribution] = {}
    for found in distributions(path=path):
        if (name := found.metadata["Name"]) and not is_alias(found):
            packages.setdefault(canonicalize_name(name), found)
    return packages


def _holds(place: Path, framework: Framework) -> bool:
    start = f"{framework.module}/__init__.py"
    return (zipfile.Path(place, start) if zipfile.is_zipfile(place) else place / start).exists()


def _conda_variables(prefix: Path) -> dict[str, str]:
    """Those of an environment.yml. conda keeps them in conda-meta/state, and micromamba in either place."""
    variables: dict[str, str] = {}
    for path in (*sorted(prefix.glob("etc/conda/env_vars.d/*.json")), prefix / "conda-meta" / "state"):
        try:
            data = json.loads(path.read_bytes())
            variables |= {str(name): str(value) for name, value in data.get("env_vars", data).items()}
        except (OSError, ValueError, AttributeError):
            continue
    return {name: value for name, value in variables.items() if value != "***unset***"}
