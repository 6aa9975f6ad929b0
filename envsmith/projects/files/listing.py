"""What a project's file lists, before any of it is judged."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.matrix.frameworks import Framework, framework_named
from envsmith.matrix.packaging import pypi_name
from envsmith.model import Registry
from envsmith.released import FRAMEWORKS
from envsmith.system.faults import FaultsError, check_length
from envsmith.system.requirements import parse_pip
from envsmith.system.versions import Numbers, numbers

_MOST_PACKAGES = 5000
_HAND_WRITTEN_AT_MOST = 10
_CONDA_SPEC = re.compile(
    r"(?:(?P<channel>[^\s:]+(?:://\S+?)?)::)?(?P<name>\w[\w.+-]*)\s*(?P<rest>[\s=<>!~\[].*)?"
)


@dataclass(frozen=True, kw_only=True)
class Listed:
    registry: Registry
    name: str
    """In lower case. Empty for a folder or a URL that does not tell."""
    versions: str = ""
    """In the syntax of PEP 440, where it can be."""
    spec: str
    """As envsmith's --pip or --conda takes it."""
    moved: bool = False
    """The file lists it as a conda package, and it is taken from PyPI instead."""
    build: str = ""
    """conda's build string, which tells the variant and is never asked for."""
    marker: str | None = None
    optional: bool = False
    """It is left out if it cannot be installed."""
    of_export: bool = False
    """It is from a full conda export."""

    @property
    def key(self) -> str:
        return canonicalize_name(self.name)

    @property
    def package(self) -> str:
        """The same for a package under any of its names, in either registry."""
        for framework in map(framework_named, FRAMEWORKS):
            if framework.goes_by(self.name) and self.key not in framework.parts:
                return framework.plain
        return (pypi_name(self.name) if self.registry == "conda" else self.key) or self.spec

    @property
    def is_pinned(self) -> bool:
        return "==" in self.versions

    @property
    def newness(self) -> Numbers:
        return max(map(numbers, re.findall(r"\d[\d.]*", self.versions)), default=())


@dataclass(kw_only=True)
class Listing:
    path: Path
    frameworks: tuple[Framework, ...]
    """Those to look for. Where the file offers a choice, the first is taken."""
    entries: list[Listed] = field(default_factory=list)
    python: str | None = None
    channels: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    conda_export: bool = False
    ignored: list[str] = field(default_factory=list)
    """Options and lines that have no effect here."""
    indexes: list[str] = field(default_factory=list)
    """The indexes and pages of links that it names. None is used, but PyTorch's tells the variant."""
    groups: dict[str, "Listing"] = field(default_factory=dict)
    """Its extras and dependency groups, which are not installed unless something calls for them."""
    is_lock: bool = False
    is_package: bool = False
    """It makes its folder a package that can be installed."""
    name: str = ""
    """That package's."""

    def group(self, name: str) -> "Listing":
        """The group "" is the file itself."""
        return (
            self.groups.setdefault(name, Listing(path=self.path, frameworks=self.frameworks))
            if name
            else self
        )

    def keep_last_versions(self, *, newest: bool = False) -> None:
        """Of commands that install one package, the last with a version counts, or the newest version."""
        kept: dict[str, Listed] = {}
        for each in self.entries:
            old = kept.setdefault(each.package, each)
            is_newer = (each.is_pinned, each.newness) >= (old.is_pinned, old.newness)
            replaces = is_newer if newest else each.is_pinned or not old.is_pinned
            kept[each.package] = each if each.versions and replaces else old
        self.entries = list(kept.values())

    def of(self, *frameworks: Framework) -> list[Listed]:
        return [each for each in self.entries if any(f.goes_by(each.name) for f in frameworks)]

    def add_pip(self, spec: str, folder: Path) -> None:
        parsed = parse_pip(check_length(spec), folder)
        versions = str(parsed.requirement.specifier) if parsed.requirement else ""
        place = parsed.url or (parsed.path.name if parsed.path else "")
        if wheel := re.search(r"(?:^|/)\w+-(\d[\w.]*)(?:\+|%2B|-)[^/]*\.whl", place):
            versions = f"=={wheel[1]}"
        name = (parsed.name or "").lower()
        if parsed.path and name and not parsed.path.exists() and re.search(r"@\s*file:", spec):
            # pip freeze lists a package that conda installed by the folder in which it was built.
            spec = name + versions
        elif parsed.path:
            spec = parsed.with_absolute_path(spec)
        self._add(Listed(registry="pypi", name=name, versions=versions, spec=spec, marker=parsed.marker))

    def add_conda(self, spec: str) -> None:
        """Its spec loses the channel, and the build string, which suited only the old machine."""
        found = _CONDA_SPEC.fullmatch(check_length(spec).strip())
        if not found:
            raise InputError(f'"{spec}" is not a conda package', hint="write it like numpy=1.16")
        name, rest = found["name"].lower(), (found["rest"] or "").strip()
        if rest.startswith("["):
            rest = next(iter(re.findall(r"version=['\"]?([^'\"\]]+)", rest)), "")
        rest = re.sub(r"(?<=[<>=!~,|])\s+|\s+(?=[,|])", "", rest)
        version, *build = re.split(r"\s+|(?<=[\w*])=(?!=)", rest, maxsplit=1)
        self.conda_export |= bool(build) and len(self.entries) > _HAND_WRITTEN_AT_MOST
        self.channels += [found["channel"].partition("/linux")[0]] if found["channel"] else []
        versions = _pep440(version, exact=bool(build))
        if name == "python":
            self.python = versions or None
        else:
            spec, built = name + versions, "".join(build)
            self._add(Listed(registry="conda", name=name, versions=versions, spec=spec, build=built))

    def _add(self, entry: Listed) -> None:
        if len(self.entries) == _MOST_PACKAGES:
            raise FaultsError(
                f"{self.path} lists more than {_MOST_PACKAGES:,} packages",
                hint="check that it is the right file",
            )
        self.entries.append(entry)


def _pep440(version: str, *, exact: bool) -> str:
    """conda's =1.2 means 1.2.*. With a build string or a third number, it is taken as exact."""
    if "|" in version:
        choices = (_pep440(each.strip("()"), exact=exact) for each in version.split("|"))
        return max(choices, key=lambda each: numbers(each.lstrip("<>=!~")))
    version = re.sub(r"([<>]=?[\d.]*\d)\.?\*", r"\1", version)
    plain = re.fullmatch(r"=?(\d[\w.!+]*?)(\.?\*)?", version)
    if not plain:
        return "" if version.strip("=") in ("", "*") else version
    if not plain[2] and (exact or plain[1].count(".") >= 2):
        return f"=={plain[1]}"
    return f"=={plain[1]}.*"


def is_pep440(versions: str) -> bool:
    try:
        SpecifierSet(versions)
    except InvalidSpecifier:
        return False
    return True
