"""From rows of packages to the toolkits and cuDNNs that a stack can have."""

from collections.abc import Iterable, Iterator

from envsmith.matrix.rows import Bundle, Group, Library
from envsmith.model import Json, Package
from envsmith.system.versions import numbers, series

_CONDA_TOOLKIT = "cudatoolkit"


def toolkits(packages: list[Json], wheel_sets: Iterable[Json], curated: list[Json]) -> list[Bundle]:
    """The rows must be of one platform."""
    found = [_bundle([row], series(row["version"])) for row in packages if row["name"] == _CONDA_TOOLKIT]
    wheels = {(row["name"], row["version"]): row for row in packages}
    for wheel_set in wheel_sets:
        rows = [wheels.get(pin) for pin in wheel_set["wheels"].items()]
        if all(rows):
            found.append(_bundle([row for row in rows if row], wheel_set["cuda"]))
    return _with_curated(found, (row for row in curated if row["name"] == _CONDA_TOOLKIT))


def cudnns(packages: list[Json], curated: list[Json]) -> list[Bundle]:
    rows = sorted(
        (row for row in packages if "cudnn" in row["name"]), key=lambda row: numbers(row["version"])
    )
    # A later scan may find a later patch of the same minor.
    found = {(series(row["version"]), row["cuda"], row["source"]): row for row in rows}
    bundles = [_bundle([row], version, cuda) for (version, cuda, _), row in found.items()]
    return _with_curated(bundles, (row for row in curated if row["name"] == "cudnn"))


def _bundle(rows: list[Json], version: str, cuda: str | None = None) -> Bundle:
    return Bundle(
        version=version,
        cuda=cuda or version,
        registry=rows[0]["source"],
        packages=tuple(
            Package(
                source=row["source"],
                name=row["name"],
                version=row["version"],
                build=row.get("build"),
                sha256=row.get("sha256"),
            )
            for row in rows
        ),
        libraries={
            name: Library(Group.from_row(library), tuple(library.get("needs", "").split()))
            for row in rows
            for name, library in row.get("libraries", {}).items()
        },
        glibc=max((row["glibc"] for row in rows if "glibc" in row), key=numbers, default=None),
    )


def _with_curated(measured: list[Bundle], rows: Iterator[Json]) -> list[Bundle]:
    have = {(bundle.version, bundle.cuda) for bundle in measured if bundle.registry == "conda"}
    curated = [
        Bundle(
            version=row["version"],
            cuda=row["cuda"],
            registry="conda",
            packages=(Package(source="conda", name=row["name"], version=f"{row['version']}.*"),),
            libraries=dict.fromkeys(row["libraries"].split(), Library(Group(row["code"], row["ptx"]))),
            channel=None if row["channel"] == "conda-forge" else row["channel"],
            curated=row["source"],
            confirmed=row["confirmed"] == "yes",
        )
        for row in rows
        if (row["version"], row["cuda"]) not in have
    ]
    return sorted([*measured, *curated], key=lambda bundle: (numbers(bundle.version), bundle.registry))
