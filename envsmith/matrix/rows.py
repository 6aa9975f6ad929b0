"""The matrix's measured rows, and what NVIDIA says of its toolkits and GPUs."""

from datetime import date
from typing import NamedTuple, Self

from envsmith.model import Capability, Json, Origin, Package, Platform, Registry


class Group(NamedTuple):
    """Kernels that have the same targets, spelled as nvcc does after "sm_": "70 75 90a"."""

    code: str = ""
    ptx: str = ""
    isa: str = ""
    """The `.version` of the PTX."""
    fatbins: int = 0

    @classmethod
    def from_row(cls, row: Json) -> Self:
        return cls(row.get("code", ""), row.get("ptx", ""), row.get("isa") or "", row.get("count", 0))


class Library(NamedTuple):
    kernels: Group
    needs: tuple[str, ...] = ()


class Bundle(NamedTuple):
    """A CUDA toolkit or a cuDNN, as it can be installed."""

    version: str
    """Major and minor."""
    cuda: str
    """The toolkit that it is, or is built for. A bare major is any toolkit of that major."""
    registry: Registry
    packages: tuple[Package, ...]
    libraries: dict[str, Library]
    glibc: str | None = None
    channel: str | None = None
    """Where it is, if not on conda-forge or PyPI."""
    curated: str | None = None
    """Where the facts are from, if its files were not measured."""
    confirmed: bool = True
    """Its channel is known to have it."""
    brought: bool = False
    """A framework's wheel holds or pins it. Its makers chose it for the GPUs that their own kernels serve."""


class Cuda(NamedTuple):
    """What NVIDIA says of a toolkit."""

    version: str
    own_driver: dict[Platform, str]
    least_driver: dict[Platform, str]
    """The oldest driver that runs it, by NVIDIA's minor-version compatibility."""
    oldest_gpu: Capability
    newest_gpu: Capability
    ptx_isa: str
    libraries_survive_ptx: bool
    newest_gcc: str


class Architecture(NamedTuple):
    capability: Capability
    name: str
    example: str
    first_cuda: str
    first_driver: str
    last_driver: str
    dropped_in: str
    """The first driver branch without it."""


class Build(NamedTuple):
    """One prebuilt form of a release. One wheel was measured for all of its Pythons."""

    distribution: str
    version: str
    platform: Platform
    pythons: tuple[str, ...]
    uploaded: date | None = None
    glibc: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    cudnn_exact: bool = False
    loads: tuple[str, ...] = ()
    links_driver: bool = False
    kernels: tuple[Group, ...] = ()
    requires: tuple[str, ...] = ()
    and_cuda: tuple[tuple[str, str], ...] = ()
    """The oldest cuDNN and NCCL wheels that its metadata accepts."""
    flavor: str | None = None
    own: bool = False
    """It is the user's own wheel, and not a published one."""
    variant: str | None = None
    origin: Origin = "pypi"
    declared: str | None = None
    """Where the facts are from, if its files were not measured."""
    confirmed: bool = True
    """Its index is known to have it."""
    bundles: tuple[str, ...] = ()
    """The CUDA libraries inside it that keep NVIDIA's names, and so can meet another framework's."""
    takes_wheels: bool = False
    """It requires NVIDIA's wheels, in versions of its own choice."""
    parts: tuple[tuple[str, str], ...] = ()
    """Its further wheels, with their versions."""
    floors: tuple[tuple[str, str], ...] = ()
    """The NVIDIA wheels that it needs, with the oldest version that it accepts of each."""
    companions: tuple[tuple[str, str], ...] = ()
    """The add-ons that were made for it, with their versions."""

    @property
    def toolkit_names(self) -> list[str]:
        return [name for name in self.loads if "cudnn" not in name]

    @classmethod
    def from_row(cls, row: Json) -> Self:
        return cls(
            distribution=row["name"],
            version=row["version"],
            platform=row["platform"],
            pythons=tuple(row["pythons"].split()),
            uploaded=date.fromisoformat(row["uploaded"]) if row.get("uploaded") else None,
            glibc=row.get("glibc"),
            cuda=row.get("cuda"),
            cudnn=row.get("cudnn"),
            cudnn_exact=row.get("cudnn_exact", False),
            loads=tuple(row.get("loads", "").split()),
            links_driver=row.get("links_driver", False),
            kernels=tuple(map(Group.from_row, row.get("kernels", ()))),
            requires=tuple(row.get("requires", ())),
            and_cuda=tuple(row.get("and_cuda", {}).items()),
            variant=row.get("variant"),
            origin=row.get("origin", "pypi"),
            bundles=tuple(row.get("bundles", "").split()),
            takes_wheels=any(each.startswith("nvidia-cudnn") for each in row.get("requires", ())),
            parts=tuple(row.get("parts", {}).items()),
            floors=tuple(row.get("floors", {}).items()),
            companions=tuple(row.get("companions", {}).items()),
        )
