"""The curated rows of matrices/frameworks/NAME/. The files there explain their keys."""

from datetime import date
from functools import cache
from typing import Literal, NamedTuple

from envsmith.matrix import curated
from envsmith.model import Json, Platform, Registry, Severity, StackBuild
from envsmith.system.versions import numbers


class Scanned(NamedTuple):
    name: str
    releases: str
    platforms: tuple[Platform, ...] = ()
    registry: Registry = "pypi"
    core: str = ""
    plugins: dict[str, list[str]] | None = None


class OwnIndex(NamedTuple):
    title: str
    url: str
    setting: str
    packages: tuple[str, ...]


class Withdrawn(NamedTuple):
    releases: str
    message: str
    cpu_only: str


class Framework(NamedTuple):
    name: str
    title: str
    short_name: str
    option: str
    version_examples: str
    module: str
    distributions: tuple[str, ...]
    conda_packages: tuple[str, ...]
    other_names: tuple[str, ...]
    measurements: str
    scanned: tuple[Scanned, ...]
    plain: str
    needs_avx: str
    gpu_variables: dict[str, str]
    too_new_symptom: str
    ptxas_user: str
    has_variants: bool = False
    wheels_bring_cuda: bool = False
    old_ptx_counts: bool = True
    compiles_at_run_time: bool = False
    series_length: int = 2
    on_upgrading: str = "code rarely needs changes"
    paired: tuple[str, ...] = ()
    needed_by: tuple[str, ...] = ()
    own_index: OwnIndex | None = None
    withdrawn: Withdrawn | None = None

    def series(self, release: str) -> str:
        """The releases among which code needs no change."""
        return ".".join(map(str, numbers(release)[: self.series_length]))

    @property
    def parts(self) -> set[str]:
        """The packages that a build has beside its main one. They have versions of their own."""
        plugins = (name for each in self.scanned for names in (each.plugins or {}).values() for name in names)
        return {*plugins, *(each.core for each in self.scanned if each.core)}

    def has_builds_for(self, platform: Platform) -> bool:
        return any(platform in (each.platforms or [platform]) for each in self.scanned)

    def data(self, file: str) -> str:
        """The name by which `curated` reads a file of this framework's folder."""
        return f"frameworks/{self.name}/{file}"

    def table(self, file: str) -> list[Json]:
        """Empty if the framework has no such facts, and so no such file."""
        return curated.table(self.data(file)) if curated.exists(f"{self.data(file)}.csv") else []

    def document(self, file: str) -> Json:
        return curated.document(self.data(file)) if curated.exists(f"{self.data(file)}.toml") else {}

    def goes_by(self, name: str) -> bool:
        """Whether a project that lists this package means the framework."""
        from packaging.utils import canonicalize_name

        return canonicalize_name(name) in (*self.distributions, *self.other_names)


class Bridge(NamedTuple):
    """A package of ours that gives programs the API of one release on the binaries of another, the base."""

    distribution: str
    releases: str
    bases: str
    pythons: tuple[str, ...]
    api: str
    alike_from: str
    offer: str
    warning: str
    drops: tuple[str, ...]
    adds: tuple[str, ...]
    overrules: tuple[str, ...]
    answers_to: tuple[str, ...]
    takes_from: tuple[str, ...]


class Flavor(NamedTuple):
    """The published builds have the blank one."""

    title: str = ""
    distribution: str = ""
    platform: Platform = ""
    keeps: str = ""
    caveat: str = ""
    warning: str = ""
    doubt: str = ""
    oldest_gpu: str = ""
    version_mark: str = ""
    from_nvidia_index: bool = False
    pin: str = ""
    libraries_from: Registry | None = None
    bounds: tuple[str, ...] = ()
    stands_in: bool = False
    declared: bool = False
    """Its build's row is its makers' word, and was not measured."""
    bridge: Bridge | None = None


class Bound(NamedTuple):
    releases: str
    requirement: str
    code: str = ""
    symptom: str = ""
    severity: Severity = "error"


class Cutoff(NamedTuple):
    releases: str
    day: date


class NewestPython(NamedTuple):
    releases: str
    newest: str


class Companion(NamedTuple):
    package: str
    releases: str
    versions: str


class KnownIssue(NamedTuple):
    code: str
    effect: Literal["warn", "avoid", "refuse", "mend"]
    message: str
    source: str
    releases: str = ".."
    capabilities: str | None = None
    cuda: str | None = None
    platform: Platform | None = None
    variables: dict[str, str] | None = None
    diagnosed_as: str | None = None
    symptom: str = ""


class CodeChange(NamedTuple):
    release: str
    up: str
    down: str


class Tested(NamedTuple):
    """A row of the makers' own table."""

    platform: Platform
    series: str
    cudnn: str
    bazel: str
    compiler: str


class Compilable(NamedTuple):
    """The releases that are known to compile, for GPUs of these capabilities."""

    releases: str
    capabilities: str = ".."


class SourceBuilds(NamedTuple):
    platform: Platform
    eras: tuple[Compilable, ...]
    limits: tuple[Compilable, ...]


class Proof(NamedTuple):
    release: str
    platform: Platform
    kind: Literal["gpu", "cpu"]
    python: str
    cuda: str
    cudnn: str
    libraries_from: Registry | Literal[""]
    cutoff: str
    level: Literal["trained", "locked"]
    date: str

    @property
    def stack(self) -> tuple[str, str, str, str]:
        return self.python, self.cuda, self.cudnn, self.libraries_from


@cache
def framework_named(name: str) -> Framework:
    entry = curated.document(f"frameworks/{name}/framework")
    return curated.row(
        Framework,
        entry,
        name=name,
        scanned=curated.rows(Scanned, entry["scanned"]),
        own_index=curated.row(OwnIndex, entry["index"]) if "index" in entry else None,
        withdrawn=curated.row(Withdrawn, entry["withdrawn"]) if "withdrawn" in entry else None,
    )


@cache
def flavors_of(name: str) -> dict[str, Flavor]:
    entries = framework_named(name).document("flavors")
    return {
        key: curated.row(
            Flavor,
            entry,
            declared="build" in entry,
            bridge=curated.row(Bridge, entry["bridge"]) if "bridge" in entry else None,
        )
        for key, entry in entries.items()
    }


def bridge_of(build: StackBuild) -> Bridge | None:
    return flavors_of(build.framework).get(build.flavor or "", Flavor()).bridge
