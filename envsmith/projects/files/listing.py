"""What a project's file lists, before any of it is judged."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from envsmith.errors import InputError
from envsmith.matrix.frameworks import Framework
from envsmith.model import Registry
from envsmith.system.faults import FaultsError, check_length
from envsmith.system.requirements import parse_pip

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

    @property
    def key(self) -> str:
        return canonicalize_name(self.name)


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
        self._add(Listed(registry="pypi", name=name, versions=versions, spec=spec))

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
