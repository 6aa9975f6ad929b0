"""The rows of matrices/compilers.toml, and of each framework's compiling.toml. The files explain the keys."""

from functools import cache
from typing import Any, NamedTuple, TypeVar

from envsmith.matrix import curated
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Platform
from envsmith.system.versions import within

T = TypeVar("T")


class NvccSource(NamedTuple):
    name: str
    versions: tuple[str, ...]
    conda: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    root: str = "."
    channel: str | None = None
    measured_on: tuple[Platform, ...] = ()


class ToolkitLayout(NamedTuple):
    program_folders: tuple[str, ...]
    programs: tuple[str, ...]
    optional_programs: tuple[str, ...]
    libdevice_folders: tuple[str, ...]
    header_folders: tuple[str, ...]
    headers: tuple[str, ...]
    library_folders: tuple[str, ...]
    libraries: tuple[str, ...]


class Failure(NamedTuple):
    sign: str
    code: str
    hint: str


class CompilerFacts(NamedTuple):
    packages: tuple[str, ...]
    for_python: dict[str, str]
    gcc: dict[str, str]
    gcc_without_nvcc: str
    megabytes_per_job: int
    nvcc_packages: tuple[str, ...]
    cuda_packages: tuple[str, ...]
    undeclared: tuple[str, ...]
    not_extensions: tuple[str, ...]
    wheel: str
    toolkit: dict[str, str]
    sources: tuple[NvccSource, ...]
    layout: ToolkitLayout
    failures: tuple[Failure, ...]


class Compiling(NamedTuple):
    """Of one framework."""

    stand_in: dict[str, Any]
    core: str = ""
    libraries: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    standard: dict[str, int] | None = None
    newest_standard: dict[str, int] | None = None
    nvcc_flags: tuple[str, ...] = ()
    cuda_headers_at: str = ""
    newer_nvcc: dict[str, str] | None = None
    bundled: str = ""
    library_headers: tuple[str, ...] = ()
    pretend: dict[str, Any] | None = None
    variables: dict[str, str] | None = None
    renamed_headers: dict[str, str] | None = None


@cache
def compiler_facts() -> CompilerFacts:
    data = curated.document("compilers")
    return curated.row(
        CompilerFacts,
        data["host"] | data["requests"] | data["library_headers"],
        sources=curated.rows(NvccSource, data["sources"]),
        layout=curated.row(ToolkitLayout, data["layout"]),
        failures=curated.rows(Failure, data["failures"]),
    )


@cache
def compiling_of(framework: str) -> Compiling:
    return curated.row(Compiling, {"stand_in": {}} | framework_named(framework).document("compiling"))


def for_version(table: dict[str, T] | None, version: str) -> T | None:
    """The value of the span that holds the version."""
    return next((value for span, value in (table or {}).items() if within(version, span)), None)
