"""A lock: every file of an environment, and what it was made for."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from envsmith.matrix.frameworks import framework_named
from envsmith.model import Json, Note, Stack, Target, Verdict

PypiKind = Literal["wheel", "sdist", "url", "git", "file", "project", "editable"]
_LARGEST_JIT_CACHE = 1 << 32


@dataclass(frozen=True, kw_only=True)
class CondaPackage:
    name: str
    version: str
    build: str
    url: str
    sha256: str | None
    """Only channels older than sha256 leave it out; md5 is then what is checked."""
    md5: str
    depends: tuple[tuple[str, str], ...] = ()
    """Each dependency's name and constraint."""

    @property
    def stem(self) -> str:
        """What conda calls its folder in a cache, and its record in an environment."""
        return f"{self.name}-{self.version}-{self.build}"

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True, kw_only=True)
class PypiPackage:
    name: str
    version: str
    kind: PypiKind
    url: str = ""
    """A git URL ends in its commit. Empty for what is local."""
    path: Path | None = None
    """A project or an archive on this machine."""
    sha256: str | None = None

    @property
    def from_index(self) -> bool:
        return self.kind in ("wheel", "sdist")

    @property
    def is_source(self) -> bool:
        return self.kind != "wheel" and not (self.path.name if self.path else self.file_name).endswith(".whl")

    @property
    def requirement(self) -> str:
        """Index packages go by version, not by URL, so that any mirror serves them."""
        if self.from_index:
            return f"{self.name}=={self.version}"
        return f"{self.name} @ {self.path.as_uri() if self.path else self.url}"

    @property
    def file_name(self) -> str:
        return unquote(urlsplit(self.url).path).rpartition("/")[2]

    @property
    def commit(self) -> str | None:
        return self.url.partition("#")[0].rpartition("@")[2] if self.kind == "git" else None


@dataclass(frozen=True, kw_only=True)
class Lock:
    name: str
    verdict: Verdict
    target: Target
    stack: Stack
    inputs: Json
    """What was asked for, as inputs.py describes it."""
    channels: tuple[str, ...]
    conda: tuple[CondaPackage, ...]
    pypi: tuple[PypiPackage, ...]
    bridge_sources: tuple[PypiPackage, ...] = ()
    """The wheels from which a bridge takes files. They are downloaded, and not installed."""
    variables: tuple[tuple[str, str], ...] = ()
    cutoff: date | None = None
    lifted: dict[str, date | None] = field(default_factory=dict)
    """Packages with a later cut-off of their own, or with none."""
    beyond_pip: tuple[str, ...] = ()
    """PyPI packages that environment.yml cannot hold."""
    extra_index: str | None = None
    """A second index, which a flavor needs."""
    megabytes: dict[str, int] = field(default_factory=dict)
    """The download size of each package that has a megabyte or more."""
    warnings: tuple[Note, ...] = ()
    projects: dict[str, list[str]] = field(default_factory=dict)
    """What each local project declared that it needs. In a pack, the hash of the wheel built of it."""
    compiled: tuple[str, ...] = ()
    """The source packages that are built in the environment, against its frameworks."""
    for_compiler: tuple[str, ...] = ()
    """The wheels that only the compiler needs. No framework may load their libraries."""

    def versions(self) -> dict[str, str]:
        """Each package's version, under a name that says where it comes from."""
        conda = {f"{package.name} (conda)": package.version for package in self.conda}
        bridged = {f"{b.framework} ({b.flavor})": b.release for b in self.stack.builds if b.runs_on}
        compiler = {"(compiler)": self.stack.compiler.describe()} if self.stack.compiler else {}
        return (
            conda
            | bridged
            | compiler
            | {
                package.name: package.version + (f" @ {package.commit[:12]}" if package.commit else "")
                for package in self.pypi
            }
        )

    def describe(self) -> str:
        gpus = ", ".join(gpu.name for gpu in self.target.gpus) or "the CPU"
        return f"{self.stack.describe()}, for {gpus} on {self.target.platform}"

    def runtime_variables(self) -> dict[str, str]:
        """What programs in the environment should start with, unless the user says otherwise."""
        variables: dict[str, str] = {}
        for build in self.stack.builds if self.target.gpus else ():
            variables |= framework_named(build.framework).gpu_variables
        if self.stack.compiles_kernels:
            variables["CUDA_CACHE_MAXSIZE"] = str(_LARGEST_JIT_CACHE)
        return variables | dict(self.variables)

    def same_environment(self, other: "Lock") -> bool:
        """Whether building either gives the same files."""
        mine, theirs = (
            (each.conda, each.pypi, each.bridge_sources, each.versions(), each.runtime_variables())
            for each in (self, other)
        )
        return mine == theirs


def describe_changes(old: Lock, new: Lock) -> list[str]:
    """What differs, a line for each package or variable."""
    before, after = old.versions(), new.versions()
    before |= {f"${name}": value for name, value in old.runtime_variables().items()}
    after |= {f"${name}": value for name, value in new.runtime_variables().items()}
    builds = {package.name: package.build for package in old.conda}
    lines = []
    for name in sorted(before.keys() | after.keys()):
        if name not in before:
            lines.append(f"+ {name} {after[name]}")
        elif name not in after:
            lines.append(f"- {name} {before[name]}")
        elif before[name] != after[name]:
            lines.append(f"~ {name} {before[name]} -> {after[name]}")
    return lines + [
        f"~ {package.name} (conda) build {builds[package.name]} -> {package.build}"
        for package in new.conda
        if before.get(f"{package.name} (conda)") == package.version and builds[package.name] != package.build
    ]
