"""What the running checks need to know of an environment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.matrix.frameworks import Framework
from envsmith.matrix.late_libraries import LateLibrary
from envsmith.model import Finding
from envsmith.system.shell import command_line

LINKED = "linked"
"""In place of names, for a build that links its libraries: those that the import has loaded."""


@dataclass(frozen=True, kw_only=True)
class Subject:
    framework: Framework
    prefix: Path
    python: Path
    variables: dict[str, str]
    """The whole of the probe's process environment."""
    bridged_release: str | None = None
    """The release that a bridge must show to programs."""
    has_kernels: bool = True
    libraries: tuple[str, ...] = ()
    cuda: str | None = None
    cudnn: str | None = None
    """The oldest that it may get."""
    late_libraries: tuple[LateLibrary, ...] = ()
    links_driver: bool = False
    self_contained: bool = True
    """Its CUDA libraries must come from inside the prefix."""
    compiles_kernels: bool = False
    """The verdict is jit, so the first use of the GPU can take very long."""

    @property
    def library_words(self) -> list[str]:
        """What the probe is to load. OPENER:NAME is a library that another one opens."""
        if self.has_kernels and not self.libraries:
            return [LINKED] if self.framework.wheels_bring_cuda else []
        late = self.late_libraries if self.libraries else ()
        return [*self.libraries, *(f"{each.by}:{each.name}" for each in late)]

    @property
    def verify_command(self) -> str:
        return command_line(["envsmith", "verify", self.prefix])


def naming(subject: Subject, findings: Iterable[Finding], among: Sequence[Subject]) -> list[Finding]:
    """Where there are several frameworks, each message says which one it is about."""
    title = subject.framework.title
    return [
        each
        if len(among) == 1 or title in each.message
        else replace(each, message=f"{title}: {each.message}")
        for each in findings
    ]
