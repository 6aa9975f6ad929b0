"""What the running checks need to know of an environment."""

from dataclasses import dataclass
from pathlib import Path

from envsmith.matrix.frameworks import Framework
from envsmith.matrix.late_libraries import LateLibrary
from envsmith.system.shell import command_line


@dataclass(frozen=True, kw_only=True)
class Subject:
    framework: Framework
    prefix: Path
    python: Path
    variables: dict[str, str]
    """The whole of the probe's process environment."""
    bridged_release: str | None = None
    """The release that a bridge must show to programs."""
    libraries: tuple[str, ...] = ()
    late_libraries: tuple[LateLibrary, ...] = ()
    links_driver: bool = False
    self_contained: bool = True
    """Its CUDA libraries must come from inside the prefix."""
    compiles_kernels: bool = False
    """The verdict is jit, so the first use of the GPU can take very long."""

    @property
    def verify_command(self) -> str:
        return command_line(["envsmith", "verify", self.prefix])
