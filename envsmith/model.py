"""The vocabulary: Request + Target -> Resolution(Stack) -> Lock -> Environment -> Findings."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from envsmith.released import FRAMEWORKS, ReleasedRequest, ReleasedStack, ReleasedTarget

Platform = str
"""The name of a row in matrices/platforms.toml, such as linux-64."""
Verdict = Literal["native", "jit", "cpu", "incompatible"]
Evidence = Literal["proven", "measured", "declared"]
"""Best first: these very builds were built and trained; their kernels were read; their makers say so."""
Severity = Literal["error", "warning", "info"]
Registry = Literal["conda", "pypi"]
Origin = Literal["pypi", "index", "conda"]
"""Where a build is: on the package index, on its makers' own index, or on conda-forge."""
AlternativeKind = Literal[
    "upgrade", "downgrade", "variant", "flavor", "source-build", "toolkit", "driver", "wsl", "cpu"
]
UseKind = Literal["module", "imported", "attribute"]
"""What an import statement needs to be a module; what it takes from one; what code reaches by dots."""
Json = dict[str, Any]


class Capability(NamedTuple):
    """A CUDA compute capability."""

    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> Self:
        major, minor = text.split(".")
        return cls(int(major), int(minor))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True, kw_only=True)
class Gpu:
    name: str
    compute_capability: Capability
    arm_only: bool = False
    """It exists only in aarch64 machines (GH200, Jetson)."""

    def to_json(self) -> Json:
        described = {"name": self.name, "compute_capability": str(self.compute_capability)}
        return described | ({"arm_only": True} if self.arm_only else {})


@dataclass(frozen=True, kw_only=True)
class Target(ReleasedTarget):
    """Where a stack will run. No GPUs means the CPU; None means unknown, and refuses nothing."""

    platform: Platform = "linux-64"
    gpus: tuple[Gpu, ...] = ()
    driver: str | None = None
    glibc: str | None = None
    avx: bool | None = None
    wsl: bool = False
    warnings: tuple["Note", ...] = ()
    """Warnings from detection, such as that it found no GPU. A resolution repeats them."""

    def to_json(self) -> Json:
        return {
            "platform": self.platform,
            "driver": self.driver,
            "gpus": [gpu.to_json() for gpu in self.gpus],
            "glibc": self.glibc,
            "avx": self.avx,
            "wsl": self.wsl,
        }


class Use(NamedTuple):
    """A dotted name in a project's code, such as tensorflow.contrib.slim, and where it first stands."""

    name: str
    place: str
    """As src/model.py:3."""
    kind: UseKind


@dataclass(frozen=True, kw_only=True)
class Code:
    """What a project's own code needs."""

    uses: tuple[Use, ...] = ()
    """The names of frameworks that it cannot do without."""
    imports: tuple[Use, ...] = ()
    """The top-level modules that are neither its own nor Python's."""
    python2_files: tuple[str, ...] = ()
    cuda_files: tuple[str, ...] = ()
    frameworks_apart: bool = False
    """It was read, and none of its files imports two frameworks."""


@dataclass(frozen=True, kw_only=True)
class Leeway:
    """Pins from a project file, which the solver may change."""

    pins: frozenset[str] = frozenset()
    """The entries of the request's `pip` and `conda` that came from that file."""
    python: str | None = None
    """The project's Python, as a PEP 440 range."""
    exported: bool = False
    """The file lists all that was installed, not only what the project uses."""
    strict: bool = False
    """Refuse instead of changing a pin."""
    notes: tuple["Note", ...] = ()
    """What the user should know of how the file was read."""
    optional: frozenset[str] = frozenset()
    """The pins that envsmith added, which are left out if they cannot be installed."""
    code: Code | None = None
    without_needs: frozenset[str] = frozenset()
    """The local projects among the pins whose own requirements are not followed."""
    unbuilt: tuple[tuple[str, str], ...] = ()
    """The PyPI packages whose source did not build here, each with its version. A folder has none."""
    variants: frozenset[str] = frozenset()
    """The releases as the file has them. The variant of 1.8.0+cu111 gives way if the GPU needs another."""
    compiles: str = ""
    """Why the project needs a compiler, if it does. It goes without one where none can be had."""


@dataclass(frozen=True, kw_only=True)
class Request(ReleasedRequest):
    """What the user wants: a release of each framework in `releases`, and these."""

    python: str | None = None
    cuda: str | None = None
    flavor: str | None = None
    wheel: Path | None = None
    """The user's own wheel of the framework, in place of a release."""
    pip: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    exclude_newer: date | None = None
    variables: tuple[tuple[str, str], ...] = ()
    name: str | None = None
    folder: Path | None = None
    """The folder from which relative paths in `pip` start. None is the current one."""
    leeway: Leeway | None = None
    compiler: bool | None = None
    """Add nvcc, g++ and headers that suit the stack. None leaves that to a recipe or a project."""
    nvcc: Path | None = None
    """A site's own toolkit, or its nvcc, in place of a locked one. It implies `compiler`."""

    @property
    def wants_compiler(self) -> bool:
        implied = bool(self.nvcc or (self.leeway and self.leeway.compiles))
        return implied if self.compiler is None else self.compiler


@dataclass(frozen=True, kw_only=True)
class Package:
    """A package that the resolver chose."""

    source: Registry
    name: str
    version: str
    """Exact, or a prefix that ends in ".*"."""
    build: str | None = None
    """The conda build that was measured, where there was one."""
    sha256: str | None = None
    """The hash of the file that was measured, if every Python gets that same file."""


@dataclass(frozen=True, kw_only=True)
class StackBuild:
    """The build of one framework that a stack holds, with the CUDA libraries that were chosen for it."""

    framework: str
    title: str
    release: str
    distribution: str
    """Its name on the package index, which need not be the framework's."""
    variant: str | None = None
    """The CUDA that it was made for, where a release has several builds: cu118, cuda12 or cpu."""
    origin: Origin = "pypi"
    flavor: str | None = None
    runs_on: str | None = None
    """The release whose binaries are installed, where a bridge gives them the API of `release`."""
    own_wheel: bool = False
    cuda: str | None = None
    cudnn: str | None = None
    libraries: tuple[str, ...] = ()
    """File names that it must be able to load, such as libcublas.so.10.0. Never the driver's."""
    kernels: tuple[tuple[str, str, str], ...] = ()
    """Each group's machine code, PTX and PTX version, to judge a build that the matrix does not have."""
    links_driver: bool = False
    """It cannot even be imported without NVIDIA's driver."""
    needs_avx: bool = False

    def __str__(self) -> str:
        return f"{self.title} {self.release}"

    def describe(self) -> str:
        base = f", on {self.runs_on}" if self.runs_on else ""
        kind = self.flavor or self.variant
        return f"{self} ({kind}{base})" if kind else str(self)

    def to_json(self) -> Json:
        keys = ("release", "variant", "origin", "flavor", "runs_on", "cuda", "cudnn")
        return {"name": self.framework} | {key: getattr(self, key) for key in keys}


@dataclass(frozen=True, kw_only=True)
class Compiler:
    """The tools that compile extensions for a stack. One for the CPU has no nvcc."""

    gcc: str
    nvcc: str | None = None
    source: str | None = None
    """Where nvcc comes from, as people read it."""
    declared: bool = False
    """That source has never been tried."""
    root: str | None = None
    """Of nvcc's toolkit: from the prefix, or absolute for a site's own."""
    static_runtime: bool = False
    """nvcc is of a later CUDA than the stack, so each extension must hold that runtime itself."""
    architectures: tuple[str, ...] = ()
    """As 8.6, or 9.0+PTX where a GPU is newer than nvcc."""
    conda: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    """The packages that it needs. A wheel is added only if the stack has none of that name."""

    @property
    def is_sites_own(self) -> bool:
        return bool(self.root and self.root.startswith("/"))

    def describe(self) -> str:
        if not self.nvcc:
            return f"g++ {self.gcc}"
        where = self.root if self.is_sites_own else self.source
        return f"nvcc {self.nvcc} from {where} and g++ {self.gcc}, for {' '.join(self.architectures)}"

    def to_json(self) -> Json:
        keys = ("nvcc", "gcc", "source", "declared", "static_runtime")
        return {key: getattr(self, key) for key in keys} | {"architectures": list(self.architectures)}


@dataclass(frozen=True, kw_only=True)
class Stack(ReleasedStack):
    """A Python, a build of each framework and its CUDA libraries, with all that locking and wiring need."""

    builds: tuple[StackBuild, ...] = ()
    min_driver: str | None = None
    packages: tuple[Package, ...] = ()
    """The CUDA libraries, cuDNN, ptxas and libdevice."""
    compiles_kernels: bool = False
    """The driver compiles some kernels at first use, so its cache must be large."""
    glibc: str | None = None
    """The oldest glibc that the lock is solved for."""
    cutoff: date | None = None
    """PyPI is read as it stood at the start of this day."""
    base_cutoff: date | None = None
    """The later day that holds for what the base of a bridge needs."""
    bounds: tuple[str, ...] = ()
    """Requirements that keep the frameworks working. They apply whatever the cut-off."""
    companions: tuple[str, ...] = ()
    """The versions of add-ons that suit these releases. They apply unless the user pins one."""
    requirements: tuple[str, ...] = ()
    """What the frameworks need but do not declare."""
    variables: tuple[tuple[str, str], ...] = ()
    """Environment variables that mend known issues."""
    missing_channel: str | None = None
    """The channel that has the toolkit, where conda-forge does not."""
    proven: date | None = None
    """When this release was last built with this Python and these libraries, and trained on the CPU."""
    evidence: Evidence | None = None
    """None in a lock, since the matrix may know more when the lock is read."""
    compiler: Compiler | None = None

    def __post_init__(self) -> None:
        # A program may give or replace the released fields alone, and the builds must then follow.
        fields = self._released_build()
        own = StackBuild(**fields) if "framework" in fields else replace(self.builds[0], **fields)
        object.__setattr__(self, "builds", (own, *(b for b in self.builds if b.framework != own.framework)))

    @property
    def build(self) -> StackBuild:
        """The first, whose CUDA and cuDNN are shown as the stack's."""
        return self.builds[0]

    @property
    def releases(self) -> dict[str, str]:
        return {build.framework: build.release for build in self.builds}

    @property
    def torch(self) -> str | None:
        return self.releases.get("torch")

    @property
    def jax(self) -> str | None:
        return self.releases.get("jax")

    @property
    def variant(self) -> str | None:
        return next((build.variant for build in self.builds if build.variant), None)

    @property
    def has_cuda(self) -> bool:
        """Whether CUDA's libraries are installed. A wheel that holds its own names none in `libraries`."""
        return any(build.libraries or (build.variant and build.cuda) for build in self.builds)

    def builds_from(self, origin: Origin) -> tuple[StackBuild, ...]:
        return tuple(build for build in self.builds if build.origin == origin)

    def describe(self) -> str:
        builds = [build.describe() for build in self.builds]
        parts = {"Python": self.python, "CUDA": self.cuda, "cuDNN": self.cudnn}
        return ", ".join([*builds, *(f"{name} {version}" for name, version in parts.items() if version)])

    def describe_evidence(self) -> str:
        if self.proven:
            caveat = "; not run on a real GPU" if self.cuda else ""
            return f"proven: built and trained on a CPU on {self.proven}{caveat}"
        if self.evidence == "measured":
            return "measured: its binaries were read, but this very stack was not built"
        return "declared: from its makers' tables; some of its binaries were not read"

    def to_json(self) -> Json:
        return {name: self.releases.get(name) for name in FRAMEWORKS} | {
            "variant": self.variant,
            "python": self.python,
            "cuda": self.cuda,
            "cudnn": self.cudnn,
            "min_driver": self.min_driver,
            "flavor": next((build.flavor for build in self.builds if build.flavor), None),
            "runs_on": self.build.runs_on,
            "proven": self.proven and self.proven.isoformat(),
            "evidence": self.evidence,
            "frameworks": [build.to_json() for build in self.builds],
            **({"compiler": self.compiler.to_json()} if self.compiler else {}),
        }


@dataclass(frozen=True, kw_only=True)
class Note:
    """A reason or a warning."""

    code: str
    message: str
    evidence: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return {"code": self.code, "message": self.message, "evidence": list(self.evidence)}


@dataclass(frozen=True, kw_only=True)
class CodeFit:
    """How a project's own code would fare on a stack."""

    summary: str
    breaks: tuple[str, ...]
    """As "src/model.py:3 imports tf.contrib". Empty if the stack has every name that the code uses."""


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """A way out: a changed request and target."""

    kind: AlternativeKind
    summary: str
    command: str
    """Empty until envsmith.spelling has written it."""
    request: Request | None = None
    target: Target | None = None
    evidence: Evidence | None = None
    """Of the stack that it leads to. None for a source build."""
    fit: CodeFit | None = None
    """None unless a project's code was read."""

    def to_json(self) -> Json:
        return {
            "kind": self.kind,
            "summary": self.summary,
            "command": self.command,
            "evidence": self.evidence,
        } | ({"breaks": list(self.fit.breaks)} if self.fit else {})


@dataclass(frozen=True, kw_only=True)
class RuleOutcome:
    """One compatibility rule as it was applied, for --explain."""

    rule: str
    holds: bool
    evidence: tuple[str, ...]

    def to_json(self) -> Json:
        return {"rule": self.rule, "holds": self.holds, "evidence": list(self.evidence)}


@dataclass(frozen=True, kw_only=True)
class Resolution:
    verdict: Verdict
    summary: str
    """One sentence that says what runs, or cannot run, on what."""
    request: Request
    target: Target
    stack: Stack | None = None
    reasons: tuple[Note, ...] = ()
    warnings: tuple[Note, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    rules: tuple[RuleOutcome, ...] = ()

    def to_json(self) -> Json:
        return {
            "verdict": self.verdict,
            "summary": self.summary,
            "target": self.target.to_json(),
            "stack": self.stack and self.stack.to_json(),
            "reasons": [note.to_json() for note in self.reasons],
            "warnings": [note.to_json() for note in self.warnings],
            "alternatives": [alternative.to_json() for alternative in self.alternatives],
        }


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One result of verify or diagnose."""

    code: str
    severity: Severity
    message: str
    evidence: tuple[str, ...] = ()
    fix: str = ""

    def to_json(self) -> Json:
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "evidence": list(self.evidence),
            "fix": self.fix,
        }
