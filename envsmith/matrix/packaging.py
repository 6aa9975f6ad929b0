"""The rows of matrices/packaging.toml and conda-names.csv: how the registries name and hold packages."""

from functools import cache
from typing import NamedTuple

from envsmith.matrix import curated


class Extra(NamedTuple):
    """A package that stacks with this CUDA or cuDNN get beside their libraries."""

    name: str
    version: str = ""
    cuda: str = ""
    cudnn: str = ""


class ScriptPackage(NamedTuple):
    name: str
    script: str
    instead: str


class Metadata(NamedTuple):
    name: str
    versions: tuple[str, ...]
    requires: tuple[str, ...]


class BuildNeeds(NamedTuple):
    name: str
    requires: tuple[str, ...]


class SystemNeed(NamedTuple):
    name: str
    releases: str
    conda: str


class Packaging(NamedTuple):
    glibc: dict[str, str]
    oldest_python: str
    editables_from: str
    nvidia_index: str
    cuda_licence: str
    cudnn_licence: str
    ptxas: Extra
    zlibwapi: Extra
    scripts_with_only_a_licence: tuple[str, ...]
    script_packages: tuple[ScriptPackage, ...]
    metadata: tuple[Metadata, ...]
    build_needs: tuple[BuildNeeds, ...]
    system_needs: tuple[SystemNeed, ...]


@cache
def packaging_facts() -> Packaging:
    entry = curated.document("packaging")
    return curated.row(
        Packaging,
        entry["locks"] | entry["nvidia"] | entry["link_scripts"],
        ptxas=curated.row(Extra, entry["nvidia"]["ptxas"]),
        zlibwapi=curated.row(Extra, entry["nvidia"]["zlibwapi"]),
        script_packages=curated.rows(ScriptPackage, entry["script_packages"]),
        metadata=curated.rows(Metadata, entry["metadata"]),
        build_needs=curated.rows(BuildNeeds, entry["build_needs"]),
        system_needs=curated.rows(SystemNeed, entry["system_needs"]),
    )


@cache
def conda_renames() -> dict[str, str]:
    """The conda packages whose name on PyPI is known, with that name."""
    return {row["conda"]: row["pypi"] for row in curated.table("conda-names")}


def pypi_name(conda_name: str) -> str:
    """The distribution that a conda package of Python code installs."""
    from packaging.utils import canonicalize_name

    return conda_renames().get(conda_name) or canonicalize_name(conda_name)
