"""The matrix: measurements and curated facts, as the resolver reads them."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from envsmith.errors import InputError
from envsmith.matrix import bundles, curated, store
from envsmith.matrix.rows import Architecture, Build, Bundle, Cuda, Proof
from envsmith.model import Capability, Json, Platform
from envsmith.system.versions import numbers


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Matrix:
    builds: dict[str, list[Build]]
    """Of each version, oldest first."""
    toolkits: dict[Platform, list[Bundle]]
    cudnns: dict[Platform, list[Bundle]]
    cudas: list[Cuda]
    architectures: list[Architecture]
    tested: dict[tuple[str, str], Json]
    """TensorFlow's own table, by platform and series."""
    proofs: list[Proof]
    packaging: Json
    dependencies: Json
    companions: list[Json]
    flavors: Json
    issues: list[Json]
    changes: list[Json]
    source_builds: Json

    def cuda(self, version: str) -> Cuda:
        """A toolkit that is newer than the table counts as the last one before it."""
        return next(
            (c for c in reversed(self.cudas) if numbers(c.version) <= numbers(version)), self.cudas[0]
        )

    def architecture(self, capability: Capability) -> Architecture:
        """A capability that is not in the table counts as the last one before it."""
        earlier = (each for each in reversed(self.architectures) if each.capability <= capability)
        return next(earlier, self.architectures[0])

    def last_with_gpu(self, platform: Platform) -> str:
        builds = (build for each in self.builds.values() for build in each if not build.own)
        return max(
            (b.version for b in builds if b.kernels and b.platform == platform), key=numbers, default="0"
        )

    def flavor(self, name: str | None) -> Json:
        """Empty for the published builds."""
        return dict(self.flavors.get(name or "", {}))

    def flavor_of(self, distribution: str) -> str | None:
        return _flavor_of(distribution, self.flavors)


def load_matrix(folders: list[Path] | None = None) -> Matrix:
    """`folders` hold the measurements; by default the shipped ones, then the user's own."""
    folders = folders or [store.shipped_folder(), store.own_folder()]
    try:
        return _load(folders)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        hint = "delete its files; `envsmith matrix scan` measures them again"
        raise InputError(f"the measurements in {folders[-1]} are damaged: {error!r}", hint=hint) from None


def _load(folders: list[Path]) -> Matrix:
    packages = store.read_rows(folders, "libraries").values()
    wheel_sets = store.read_rows(folders, "toolkits").values()
    toolkits, cudnns = {}, {}
    for platform in get_args(Platform):
        measured, sets, unmeasured = (
            [row for row in rows if row["platform"] == platform]
            for rows in (packages, wheel_sets, curated.table("unmeasured-libraries"))
        )
        toolkits[platform] = bundles.toolkits(measured, sets, unmeasured)
        cudnns[platform] = bundles.cudnns(measured, unmeasured)
    flavors = curated.document("flavors")
    return Matrix(
        builds=_builds(list(store.read_rows(folders, "releases").values()), flavors),
        toolkits=toolkits,
        cudnns=cudnns,
        cudas=list(map(_cuda, curated.table("cuda-toolkits"))),
        architectures=list(map(_architecture, curated.table("architectures"))),
        tested={(row["platform"], row["series"]): row for row in curated.table("tested-builds")},
        proofs=[Proof(**row) for row in curated.table("proven")],
        packaging=curated.document("packaging"),
        dependencies=curated.document("dependencies"),
        companions=curated.table("companions"),
        flavors=flavors,
        issues=curated.document("known-issues")["issues"],
        changes=curated.document("code-changes")["changes"],
        source_builds=curated.document("source-builds"),
    )


def _builds(rows: list[Json], flavors: Json) -> dict[str, list[Build]]:
    rows += [
        flavor["build"] | {"name": flavor["distribution"], "platform": flavor["platform"]}
        for flavor in flavors.values()
        if "build" in flavor
    ]
    builds: dict[str, list[Build]] = {}
    for row in sorted(rows, key=lambda row: numbers(row["version"])):
        build = Build.from_row(row)._replace(flavor=_flavor_of(row["name"], flavors))
        builds.setdefault(build.version, []).append(build)
    return builds


def _flavor_of(distribution: str, flavors: Json) -> str | None:
    return next((name for name, flavor in flavors.items() if flavor["distribution"] == distribution), None)


def _cuda(row: Json) -> Cuda:
    return Cuda(
        version=row["cuda"],
        own_driver={"linux-64": row["driver_linux"], "win-64": row["driver_windows"]},
        least_driver={"linux-64": row["least_driver_linux"], "win-64": row["least_driver_windows"]},
        newest_gpu=Capability.parse(row["newest_gpu"]),
        ptx_isa=row["ptx_isa"],
        libraries_survive_ptx=row["libraries_survive_ptx"] == "yes",
        newest_gcc=row["newest_gcc"],
    )


def _architecture(row: Json) -> Architecture:
    values = {key: row[key] for key in Architecture._fields}
    return Architecture(**values)._replace(capability=Capability.parse(row["capability"]))
