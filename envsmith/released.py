"""What release 0.1.0 made public and the model has outgrown. Programs still read and pass these names.

0.1.0 knew one framework, so a request and a stack named TensorFlow in their fields, and it kept the command
line's spelling in the model. The fields stay real, so that constructors, `dataclasses.replace` and `asdict`
work as they did. envsmith's own code goes by `Request.release` and `Stack.builds`, and reads a stack's
`cuda`, `cudnn`, `libraries`, `links_driver` and `needs_avx` only where the whole stack is meant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

FRAMEWORK, TITLE = "tensorflow", "TensorFlow"
"""What a request means when it names no framework."""
FRAMEWORKS = (FRAMEWORK, "torch", "jax")
"""Each is a field of a request and a folder of matrices/frameworks/. A stack has them in this order."""
Options = tuple[tuple[str, str], ...]
"""Command-line options as the user gave them, such as (("--gpu", "V100"),)."""
_OF_THE_BUILD = (
    *("distribution", "flavor", "runs_on", "own_wheel", "kernels"),
    *("cuda", "cudnn", "libraries", "links_driver", "needs_avx"),
)


@dataclass(frozen=True, kw_only=True)
class ReleasedTarget:
    options: Options = ()
    """How the user described it, for suggested commands to repeat. Empty when it was detected."""


@dataclass(frozen=True, kw_only=True)
class ReleasedRequest:
    tensorflow: str = "latest"
    options: Options | None = None
    """Options that suggested commands repeat in place of the other fields (--recipe, --from)."""

    @classmethod
    def of(cls, framework: str, release: str, **fields: Any) -> Self:
        return cls(**{framework: release}, **fields)  # type: ignore[arg-type]

    @property
    def framework(self) -> str:
        return FRAMEWORK

    @property
    def release(self) -> str:
        """A series (1.14), a version (2.5.0), a PEP 440 range or "latest"."""
        return self.tensorflow

    def with_release(self, release: str) -> Self:
        return replace(self, tensorflow=release)


@dataclass(frozen=True, kw_only=True)
class ReleasedStack:
    """TensorFlow's build, field by field. `StackBuild` says what each means."""

    tensorflow: str
    python: str
    distribution: str
    flavor: str | None = None
    runs_on: str | None = None
    own_wheel: bool = False
    kernels: tuple[tuple[str, str, str], ...] = ()
    cuda: str | None = None
    cudnn: str | None = None
    libraries: tuple[str, ...] = ()
    links_driver: bool = False
    needs_avx: bool = False

    def _released_build(self) -> dict[str, Any]:
        """The fields of the build that these describe."""
        fields = {name: getattr(self, name) for name in _OF_THE_BUILD}
        return {"framework": FRAMEWORK, "title": TITLE, "release": self.tensorflow} | fields


def released_fields(builds: Sequence[Any]) -> dict[str, Any]:
    """What a stack of these builds must be given beside them."""
    (own,) = (build for build in builds if build.framework == FRAMEWORK)
    fields = {name: getattr(own, name) for name in _OF_THE_BUILD}
    return {"tensorflow": own.release} | fields
