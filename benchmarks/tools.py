"""envsmith, conda-lock, pixi and bare uv, each set up to lock and build the same packages."""

import json
import os
import sys
from abc import ABC, abstractmethod
from importlib.metadata import distributions
from pathlib import Path

import yaml
from packaging.utils import canonicalize_name, canonicalize_version

from benchmarks.measuring import Sample, measure
from envsmith.locks.lock import Lock
from envsmith.matrix.packaging import pypi_name
from envsmith.system.files import remove_tree
from tests.conftest import tool
from tests.other_tools import conda_forge_only

ENVSMITH = Path(sys.executable).with_name("envsmith")
_UV = ENVSMITH.with_name("uv")
_REQUESTS = {
    # Its wheel for Python 3.14 has requirements of its own, which conda-lock does not read.
    "2.22": "--tf 2.22 --python 3.13 --gpu V100",
    "torch": "--torch latest --gpu H100",
    "jax": "--jax latest --gpu H100",
}
"""Any other name is a release of TensorFlow, for a V100."""
# conda-lock's list of platform tags lacks the one that 2.22 and its cuDNN have.
_CONDA_LOCK = "import conda_lock as c; c.pypi_solver.MANYLINUX_TAGS.insert(-1, '_2_27'); c.main()"


class Tool(ABC):
    """Has a folder to itself, with a home in which it keeps every cache."""

    name: str
    lock_files: tuple[str, ...]
    prefix = "env"

    def __init__(self, parent: Path, release: str) -> None:
        self.folder, self.release = parent / self.name, release
        self.empty_cache()

    def empty_cache(self) -> None:
        remove_tree(home := self.folder / "home")
        remove_tree(self.folder / self.prefix)
        home.mkdir(parents=True)
        own = ("ENVSMITH_", "XDG_", "CONDA", "MAMBA", "PIP_", "UV_", "PIXI_", "PYTHON")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        self.env |= conda_forge_only(home) | {
            "HOME": str(home),
            "PIXI_TLS_ROOT_CERTS": "system",
        }

    def lock(self, *options: str) -> Sample:
        for name in self.lock_files:
            (self.folder / name).unlink(missing_ok=True)
        return measure([*self.lock_command(), *options], self.folder, self.env)

    def build(self) -> Sample:
        remove_tree(self.folder / self.prefix)
        return measure(self.build_command(), self.folder, self.env)

    def wanted_of(self, installed: set[str]) -> set[str]:
        """Which of envsmith's packages this tool must have installed too."""
        return installed

    def installed(self) -> set[str]:
        prefix = self.folder / self.prefix
        site = max(prefix.glob("lib/python3.*/site-packages"), key=lambda path: len(str(path)))
        return {path.stem for path in prefix.glob("conda-meta/*.json")} | {
            f"{canonicalize_name(each.name)} {canonicalize_version(each.version)}"
            for each in distributions(path=[str(site)])
        }

    @abstractmethod
    def lock_command(self) -> list[str | Path]: ...

    @abstractmethod
    def build_command(self) -> list[str | Path]: ...


class Envsmith(Tool):
    name = "envsmith"
    lock_files = ("lock/conda-lock.yml", "lock/environment.yml")

    def lock_command(self) -> list[str | Path]:
        request = _REQUESTS.get(self.release, f"--tf {self.release} --gpu V100")
        return [ENVSMITH, "lock", *request.split(), "-o", "lock"]

    def build_command(self) -> list[str | Path]:
        return [ENVSMITH, "create", "--lock", "lock", "-p", self.prefix, "--no-verify"]


class Peer(Tool):
    """Is given every version that envsmith chose, so it has no search to do, and local name mappings."""

    def describe(self, lock: Lock) -> None:
        names = {each.name: pypi_name(each.name) for each in lock.conda if "python" in dict(each.depends)}
        self.write_request(lock, names)

    @abstractmethod
    def write_request(self, lock: Lock, pypi_names: dict[str, str]) -> None: ...


class CondaLock(Peer):
    name = "conda-lock"
    lock_files = ("conda-lock.yml",)

    def write_request(self, lock: Lock, pypi_names: dict[str, str]) -> None:
        conda = [f"{each.name}={each.version}={each.build}" for each in lock.conda]
        virtual = {"__glibc": lock.stack.glibc, "__unix": "0", "__linux": "3.10"}
        files = {
            "environment.yml": {
                "channels": ["conda-forge"],
                "platforms": ["linux-64"],
                "dependencies": [*conda, {"pip": [each.requirement for each in lock.pypi]}],
            },
            "virtual-packages.yml": {"subdirs": {"linux-64": {"packages": virtual}}},
            "names.yaml": {
                pypi: {"conda_name": name, "pypi_name": pypi, "import_name": pypi, "mapping_source": "local"}
                for name, pypi in pypi_names.items()
            },
        }
        for name, content in files.items():
            (self.folder / name).write_text(yaml.safe_dump(content))

    def lock_command(self) -> list[str | Path]:
        mapping = ("--pypi_to_conda_lookup_file", (self.folder / "names.yaml").as_uri())
        return [sys.executable, "-c", _CONDA_LOCK, "lock", "--conda", tool("micromamba"), *mapping]

    def build_command(self) -> list[str | Path]:
        where = ("--prefix", self.folder / self.prefix)
        return [ENVSMITH.with_name("conda-lock"), "install", "--conda", tool("micromamba"), *where]


class Pixi(Peer):
    name = "pixi"
    lock_files = ("pixi.lock",)
    prefix = ".pixi/envs/default"

    def write_request(self, lock: Lock, pypi_names: dict[str, str]) -> None:
        (self.folder / "names.json").write_text(json.dumps(pypi_names))
        lines = ["[workspace]", 'channels = ["conda-forge"]', 'platforms = ["linux-64"]']
        lines += ['conda-pypi-map = { conda-forge = "names.json" }']
        lines += ["[system-requirements]", f'libc = "{lock.stack.glibc}"', "[dependencies]"]
        lines += [f'"{p.name}" = {{ version = "=={p.version}", build = "{p.build}" }}' for p in lock.conda]
        lines += ["[pypi-dependencies]", *(f'"{each.name}" = "=={each.version}"' for each in lock.pypi)]
        (self.folder / "pixi.toml").write_text("\n".join(lines))

    def lock_command(self) -> list[str | Path]:
        return [tool("pixi"), "lock"]

    def build_command(self) -> list[str | Path]:
        return [tool("pixi"), "install", "--frozen"]


class Uv(Peer):
    """Installs only the wheels, with their hashes. Its Python and its empty venv are made off the clock."""

    name = "uv"
    lock_files = ()

    def write_request(self, lock: Lock, pypi_names: dict[str, str]) -> None:
        lines = [f"{each.requirement} --hash=sha256:{each.sha256}" for each in lock.pypi]
        (self.folder / "requirements.txt").write_text("\n".join(lines))
        self._python, self._names = lock.stack.python, {each.name for each in lock.pypi}

    def lock_command(self) -> list[str | Path]:
        where = ("--prefix", self.folder / "python", "--always-copy")
        return [tool("micromamba"), "create", "--yes", *where, f"python={self._python}"]

    def build(self) -> Sample:
        remove_tree(self.folder / self.prefix)
        measure(
            [_UV, "venv", "--no-config", "--python", "python/bin/python", self.prefix], self.folder, self.env
        )
        return measure(self.build_command(), self.folder, self.env)

    def build_command(self) -> list[str | Path]:
        options = "--no-config --no-deps --require-hashes -r requirements.txt"
        return [_UV, "pip", "install", "--python", self.prefix, *options.split()]

    def wanted_of(self, installed: set[str]) -> set[str]:
        return {each for each in installed if each.partition(" ")[0] in self._names}
