"""The matrix of one framework: measurements and curated facts, as the resolver reads them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from envsmith.errors import InputError
from envsmith.matrix import bundles, curated, frameworks, store
from envsmith.matrix.frameworks import Flavor, Framework, flavors_of, framework_named
from envsmith.matrix.platforms import platforms
from envsmith.matrix.rows import Architecture, Build, Bundle, Cuda
from envsmith.matrix.variants import with_declared
from envsmith.model import Capability, Json, Platform
from envsmith.released import FRAMEWORK
from envsmith.system.versions import numbers

_Bundles = dict[Platform, list[Bundle]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Matrix:
    toolkits: _Bundles
    cudnns: _Bundles
    cudas: list[Cuda]
    architectures: list[Architecture]
    framework: Framework
    """All that follows is this framework's."""
    builds: dict[str, list[Build]]
    """Of each release, oldest first."""
    tested: tuple[frameworks.Tested, ...]
    proofs: tuple[frameworks.Proof, ...]
    cutoff_days: int
    cutoffs: tuple[frameworks.Cutoff, ...]
    bounds: tuple[frameworks.Bound, ...]
    requirements: tuple[frameworks.Bound, ...]
    companions: tuple[frameworks.Companion, ...]
    flavors: dict[str, Flavor]
    issues: tuple[frameworks.KnownIssue, ...]
    changes: tuple[frameworks.CodeChange, ...]
    source_builds: frameworks.SourceBuilds
    pythons: tuple[frameworks.NewestPython, ...]
    others: Callable[[str], "Matrix"]
    """Loads another framework's from the same folders, once."""

    def of(self, framework: str) -> "Matrix":
        return self if framework == self.framework.name else self.others(framework)

    def without_own_indexes(self) -> "Matrix":
        """What is left for a site that reaches only the package index and conda's channels."""
        builds = {v: [each for each in builds if each.origin != "index"] for v, builds in self.builds.items()}
        others = cache(lambda name: self.others(name).without_own_indexes())
        return replace(self, builds=builds, others=others)

    def cuda(self, version: str) -> Cuda:
        """A toolkit that is newer than the table counts as the last one before it."""
        earlier = (each for each in reversed(self.cudas) if numbers(each.version) <= numbers(version))
        return next(earlier, self.cudas[0])

    def architecture(self, capability: Capability) -> Architecture:
        """A capability that is not in the table counts as the last one before it."""
        earlier = (each for each in reversed(self.architectures) if each.capability <= capability)
        return next(earlier, self.architectures[0])

    def last_with_gpu(self, platform: Platform) -> str:
        builds = (build for each in self.builds.values() for build in each if not build.own)
        return max(
            (b.version for b in builds if b.kernels and b.platform == platform), key=numbers, default="0"
        )

    def flavor(self, name: str | None) -> Flavor:
        return self.flavors.get(name or "", Flavor())

    def flavor_of(self, distribution: str) -> str | None:
        return _flavor_of(distribution, self.flavors)


def load_matrix(folders: list[Path] | None = None, framework: str = FRAMEWORK) -> Matrix:
    """`folders` hold the measurements; by default the shipped ones, then the user's own."""
    folders = folders or store.folders()
    libraries = cache(lambda: _libraries(folders))

    @cache
    def load(name: str) -> Matrix:
        try:
            return _load(folders, framework_named(name), libraries(), load)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            hint = "delete its files; `envsmith matrix scan` measures them again"
            raise InputError(f"the measurements in {folders[-1]} are damaged: {error!r}", hint=hint) from None

    return load(framework)


def _libraries(folders: list[Path]) -> tuple[_Bundles, _Bundles]:
    packages = store.read_rows(folders, "libraries").values()
    wheel_sets = store.read_rows(folders, "toolkits").values()
    toolkits, cudnns = {}, {}
    for platform in platforms():
        measured, sets, unmeasured = (
            [row for row in rows if row["platform"] == platform]
            for rows in (packages, wheel_sets, curated.table("unmeasured-libraries"))
        )
        toolkits[platform] = bundles.toolkits(measured, sets, unmeasured)
        cudnns[platform] = bundles.cudnns(measured, unmeasured)
    return toolkits, cudnns


def _load(
    folders: list[Path],
    framework: Framework,
    libraries: tuple[_Bundles, _Bundles],
    others: Callable[[str], Matrix],
) -> Matrix:
    rows, (toolkits, cudnns) = curated.rows, libraries
    dependencies, compiling = framework.document("dependencies"), framework.document("source-builds")
    return Matrix(
        toolkits=toolkits,
        cudnns=cudnns,
        cudas=list(map(_cuda, curated.table("cuda-toolkits"))),
        architectures=[
            curated.row(Architecture, row, capability=Capability.parse(row["capability"]))
            for row in curated.table("architectures")
        ],
        framework=framework,
        builds=_builds(list(store.read_rows(folders, framework.measurements).values()), framework),
        tested=rows(frameworks.Tested, framework.table("tested-builds")),
        proofs=rows(frameworks.Proof, framework.table("proven")),
        cutoff_days=dependencies["cutoff_days"],
        cutoffs=rows(frameworks.Cutoff, dependencies.get("cutoffs", ())),
        bounds=rows(frameworks.Bound, dependencies["bounds"]),
        requirements=rows(frameworks.Bound, dependencies.get("requirements", ())),
        companions=rows(frameworks.Companion, framework.table("companions")),
        flavors=flavors_of(framework.name),
        issues=rows(frameworks.KnownIssue, framework.document("known-issues")["issues"]),
        changes=rows(frameworks.CodeChange, framework.document("code-changes")["changes"]),
        source_builds=frameworks.SourceBuilds(
            platform=compiling.get("platform", ""),
            eras=rows(frameworks.Compilable, compiling.get("eras", ())),
            limits=rows(frameworks.Compilable, compiling.get("limits", ())),
        ),
        pythons=rows(frameworks.NewestPython, dependencies.get("pythons", ())),
        others=others,
    )


def _builds(rows: list[Json], framework: Framework) -> dict[str, list[Build]]:
    flavors = flavors_of(framework.name)
    rows += [
        flavor["build"] | {"name": flavor["distribution"], "platform": flavor["platform"]}
        for flavor in framework.document("flavors").values()
        if "build" in flavor
    ]
    builds: dict[str, list[Build]] = {}
    for row in sorted(rows, key=lambda row: numbers(row["version"])):
        build = Build.from_row(row)._replace(flavor=_flavor_of(row["name"], flavors))
        builds.setdefault(build.version, []).append(build)
    table = framework.table("variants")
    return {version: with_declared(each, table) for version, each in builds.items()} if table else builds


def _flavor_of(distribution: str, flavors: dict[str, Flavor]) -> str | None:
    return next((name for name, flavor in flavors.items() if flavor.distribution == distribution), None)


def _cuda(row: Json) -> Cuda:
    return Cuda(
        version=row["cuda"],
        own_driver={name: row[f"driver_{each.system}"] for name, each in platforms().items()},
        least_driver={name: row[f"least_driver_{each.system}"] for name, each in platforms().items()},
        oldest_gpu=Capability.parse(row["oldest_gpu"]),
        newest_gpu=Capability.parse(row["newest_gpu"]),
        ptx_isa=row["ptx_isa"],
        libraries_survive_ptx=row["libraries_survive_ptx"] == "yes",
        newest_gcc=row["newest_gcc"],
    )
