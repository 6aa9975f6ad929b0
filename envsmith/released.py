"""What release 0.1.0 made public and the model has outgrown. Programs still read and pass these names.

0.1.0 knew one framework, so a request and a stack named TensorFlow in their fields, and it kept the command
line's spelling in the model. The fields stay real, so that constructors, `dataclasses.replace` and `asdict`
work as they did. envsmith's own code goes by `Request.releases` and `Stack.builds`. A stack's `cuda`,
`cudnn`, `libraries`, `links_driver` and `needs_avx` are those of its first build.
"""

from collections.abc import Mapping, Sequence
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
    tensorflow: str | None = None
    torch: str | None = None
    jax: str | None = None
    """Each is a series (1.14), a version (2.5.0), a PEP 440 range or "latest". None leaves it out."""
    options: Options | None = None
    """Options that suggested commands repeat in place of the other fields (--recipe, --from)."""

    def __post_init__(self) -> None:
        if not self.releases:
            object.__setattr__(self, FRAMEWORK, "latest")

    @classmethod
    def of(cls, framework: str, release: str, **fields: Any) -> Self:
        return cls.naming({framework: release}, **fields)

    @classmethod
    def naming(cls, releases: Mapping[str, str], **fields: Any) -> Self:
        return cls(**releases, **fields)  # type: ignore[arg-type]

    @property
    def releases(self) -> dict[str, str]:
        """What is asked of each framework that is asked for."""
        return {name: text for name in FRAMEWORKS if (text := getattr(self, name)) is not None}

    @property
    def framework(self) -> str:
        """The first. `release` and `with_release` are about this one."""
        return next(iter(self.releases))

    @property
    def release(self) -> str:
        return self.releases[self.framework]

    def with_release(self, release: str) -> Self:
        return self.with_releases({self.framework: release})

    def with_releases(self, releases: Mapping[str, str | None]) -> Self:
        """The frameworks that are not named stay as they are."""
        return replace(self, **releases)  # type: ignore[arg-type]

    def only(self, framework: str) -> Self:
        return self.with_releases({name: None for name in FRAMEWORKS if name != framework})


@dataclass(frozen=True, kw_only=True)
class ReleasedStack:
    """The first build, field by field. `StackBuild` says what each means."""

    tensorflow: str | None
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
        """The fields of the build that these describe. With no release, the first build keeps its own."""
        fields = {name: getattr(self, name) for name in _OF_THE_BUILD}
        named = {"framework": FRAMEWORK, "title": TITLE, "release": self.tensorflow}
        return fields if self.tensorflow is None else named | fields


def released_fields(builds: Sequence[Any]) -> dict[str, Any]:
    """What a stack of these builds must be given beside them."""
    first = builds[0]
    fields = {name: getattr(first, name) for name in _OF_THE_BUILD}
    return {"tensorflow": first.release if first.framework == FRAMEWORK else None} | fields
