"""The builds that a framework's makers say their own index has."""

from collections.abc import Iterator

from envsmith.matrix.rows import Build, Group
from envsmith.model import Json
from envsmith.system.versions import numbers, series, within

CPU = "cpu"


def with_declared(measured: list[Build], table: list[Json]) -> list[Build]:
    """The builds of one release, and those of the table that nobody has measured."""
    rows = [row for row in table if within(measured[0].version, row["releases"])]
    builds = [_completed(build, measured, rows) for build in measured]
    return [*builds, *_declared(builds, rows)]


def cuda_of(variant: str) -> str | None:
    """11.8 of cu118."""
    return None if variant == CPU else f"{variant[2:-1]}.{variant[-1]}"


def _completed(build: Build, siblings: list[Build], rows: list[Json]) -> Build:
    """A file of the makers' index has no true date, and one with cuDNN linked in does not tell its minor."""
    if build.origin != "pypi" and (twin := _twin(build.platform, siblings)):
        build = build._replace(uploaded=twin.uploaded, companions=twin.companions)
    if build.kernels and build.origin != "conda" and "." not in (build.cudnn or ""):
        said = (row["cudnn"] for row in rows if (row["platform"], row["variant"]) == _key(build))
        build = build._replace(cudnn=next(filter(None, said), build.cudnn))
    return build


def _declared(builds: list[Build], rows: list[Json]) -> Iterator[Build]:
    have = {_key(build) for build in builds if not build.flavor}
    for row in rows:
        twin = _twin(row["platform"], builds)
        if twin is None or (row["platform"], row["variant"]) in have:
            continue
        words = row["sm"].split()
        code = " ".join(word.removesuffix("+PTX") for word in words)
        ptx = " ".join(word.removesuffix("+PTX") for word in words if word.endswith("+PTX"))
        glibc = max(filter(None, (twin.glibc, row["glibc"])), key=numbers, default=None)
        yield twin._replace(
            variant=row["variant"],
            origin="index",
            cuda=cuda_of(row["variant"]),
            cudnn=series(row["cudnn"]) or None,
            glibc=glibc,
            kernels=(Group(code, ptx),) if words else (),
            loads=(),
            bundles=(),
            requires=tuple(each for each in twin.requires if not each.startswith(("nvidia-", "cuda-"))),
            takes_wheels=row["libraries"] == "wheels",
            declared=row["source"],
            confirmed=row["confirmed"] == "yes",
        )


def _twin(platform: str, builds: list[Build]) -> Build | None:
    return next((each for each in builds if (each.platform, each.origin) == (platform, "pypi")), None)


def _key(build: Build) -> tuple[str, str | None]:
    return build.platform, build.variant
