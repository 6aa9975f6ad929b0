"""The packages of a request, by name."""

from dataclasses import replace
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from envsmith.locks.lock import Lock
from envsmith.locks.request import package_for
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.packaging import conda_renames, pypi_name
from envsmith.model import Registry, Request
from envsmith.resolver.project_pins import as_requirement
from envsmith.spelling.commands import add_words
from envsmith.system.requirements import conda_name, parse_pip

Key = tuple[Registry, str]
"""A package's registry and its name there."""


class Spec(NamedTuple):
    registry: Registry
    text: str
    name: str
    """For a folder or a URL that is not yet locked, its place."""

    @property
    def key(self) -> Key:
        return self.registry, self.name

    @property
    def requirement(self) -> Requirement | None:
        """None for a folder, a URL, and a conda spec that says more than a range."""
        return as_requirement(self.text, conda=self.registry == "conda")

    @property
    def words(self) -> list[str]:
        """As `add` takes it."""
        return add_words((), [self.text]) if self.registry == "conda" else add_words([self.text])

    def admits(self, version: str | None) -> bool:
        if not (version and (wanted := self.requirement)):
            return bool(version) and self.registry == "conda"
        return not wanted.specifier or wanted.specifier.contains(version, prereleases=True)

    def at(self, versions: str) -> "Spec":
        extras = sorted(self.requirement.extras) if self.requirement else []
        return self._replace(text=self.name + f"[{','.join(extras)}]" * bool(extras) + versions)

    def is_like(self, other: "Spec") -> bool:
        """The same name may be another program in the other registry, so only the table's pairs count."""
        if self.registry == other.registry:
            return self.name == other.name
        conda, pypi = sorted((self, other))
        return conda_renames().get(conda.name) == pypi.name


def is_called(key: Key, name: str) -> bool:
    """Whether a user who types this name means that package."""
    own = {key[1], pypi_name(key[1])} if key[0] == "conda" else {key[1]}
    return name.lower() in own or canonicalize_name(name) in own


def spec_of(registry: Registry, text: str, request: Request, lock: Lock) -> Spec:
    if registry == "conda":
        return Spec(registry, text, conda_name(text))
    parsed = parse_pip(text, request.folder)
    if parsed.name:
        return Spec(registry, text, canonicalize_name(parsed.name))
    locked = package_for(text, request, lock)
    return Spec(registry, text, locked.name if locked else str(parsed.path or parsed.url))


def specs_of(request: Request, lock: Lock) -> list[Spec]:
    listed: dict[Registry, tuple[str, ...]] = {"pypi": request.pip, "conda": request.conda}
    return [spec_of(registry, text, request, lock) for registry, texts in listed.items() for text in texts]


def with_specs(request: Request, specs: list[Spec]) -> Request:
    pip = tuple(dict.fromkeys(each.text for each in specs if each.registry == "pypi"))
    conda = tuple(dict.fromkeys(each.text for each in specs if each.registry == "conda"))
    return replace(request, pip=pip, conda=conda)


def versions_in(lock: Lock) -> dict[Key, str]:
    conda: dict[Key, str] = {("conda", each.name): each.version for each in lock.conda}
    return conda | {("pypi", each.name): each.version for each in lock.pypi}


def stack_parts(lock: Lock, request: Request) -> dict[str, str]:
    """The packages that make up the stack, each with the option of `upgrade` that moves it, if one does."""
    parts = dict.fromkeys((each.name for each in lock.stack.packages), "") | {"python": "--python"}
    for name in request.releases:
        framework = framework_named(name)
        names = (name, *framework.distributions, *framework.conda_packages, *framework.parts)
        parts |= dict.fromkeys(names, framework.option)
    return parts
