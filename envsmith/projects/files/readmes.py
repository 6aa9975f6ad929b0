"""A README: its commands, its list of requirements, a pasted table, and the versions that its prose names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from envsmith.errors import InputError
from envsmith.matrix import curated
from envsmith.matrix.imports import import_facts
from envsmith.matrix.packaging import conda_renames
from envsmith.projects.files import conda_files
from envsmith.projects.files.commands import CommandReader
from envsmith.projects.files.listing import Listing
from envsmith.system.faults import MAX_VALUE_LENGTH
from envsmith.system.versions import numbers

_OF_REQUIREMENTS = re.compile(
    r"(?i)requir|depend|prereq|install|set[ -]?up|environment|getting started|packages|librar|依赖|环境"
)
_STATES_A_NEED = re.compile(r"(?i)tested|requir|depend|implement|written|develop|need|buil[dt]|\bus(e|ing)")
_DENIES = re.compile(r"(?i)\b(not|no longer|unsupported|incompatible|cannot|fails?|breaks?|bugs?|todo)\b|n't")
_CLAUSE = re.compile(r"[.!;](?:\s|$)|\s[-\u2013\u2014]+\s(?=\D)|\b(?:but|however)\b")
_NUMBER = r"[vr]?\d{1,4}(?:\.(?:\d{1,4}|[x*])){1,3}(?![\d%])"
_VERSIONS = (
    r"[\s:(|=-]{0,8}(?:(?:version|ver\.?)[\s:]{0,3})?(?P<sign>[<>]=?|~=|\u2265)?\s{0,3}"
    rf"(?P<versions>{_NUMBER}(?:\s?(?:,|/|-|~|or|and|to)\s?{_NUMBER}){{0,8}})"
    r"(?P<floor>\+(?!\w)|\)?\s(?:or|and)\s(?:later|newer|higher|above|greater|up))?"
)
_ITEM = re.compile(rf"(?i)\s*(?P<name>[a-z][\w.-]*\w)(?:{_VERSIONS}.*|\s*(?:[:(|].*|- .*|[.]|))")
_PASTED_PIN = re.compile(
    r"(?m)^[ \t]*+([A-Za-z][\w.-]*+)(?:[ \t]*+==[ \t]*+|[ \t]++)(\d++\.[\w.+!]++)[ \t]*+$"
)
_PASTED_AT_LEAST = 3


def read_readme(text: str, listing: Listing) -> None:
    """All that it lists is optional, since a README also tells of tools and of other ways to install."""
    commands, prose = CommandReader(listing, follows_files=False), _Prose()
    for kind, content, in_requirements in _blocks(text):
        if kind == "code":
            commands.read(content)
            _read_pasted(content, listing)
        for line in content.split("\n") if kind != "code" or in_requirements else ():
            if len(line) <= MAX_VALUE_LENGTH and not (
                kind == "code" and re.search(r"\b(install|create)\b", line)
            ):
                prose.read(line, in_requirements=in_requirements)
    commands.finish()
    listing.ignored += [each.spec for each in listing.entries if "://" in each.spec]
    listing.entries = [each for each in listing.entries if "://" not in each.spec]
    # A command is more exact than prose, so it comes last.
    from_commands, python, listing.entries = listing.entries, listing.python, []
    for name, versions in prose.found().items():
        listing.add_conda(name + versions) if name == "python" else listing.add_pip(
            name + versions, listing.path
        )
    listing.python = python or listing.python
    listing.entries = [replace(each, optional=True) for each in (*listing.entries, *from_commands)]
    listing.keep_last_versions(newest=True)


def _blocks(text: str) -> Iterator[tuple[str, str, bool]]:
    """Its code and its text, and whether each stands under a heading about requirements."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(text)
    level, row = 0, list[str]()
    is_announced = False
    for before, token in zip([None, *tokens], tokens, strict=False):
        inside = bool(level) or is_announced
        if token.type in ("fence", "code_block"):
            yield "code", token.content, inside
        elif token.type == "tr_close":
            yield "text", " | ".join(row), inside
            row = []
        elif token.type == "inline" and before:
            parts = token.children or ()
            said = "".join("\n" if part.type.endswith("break") else part.content for part in parts)
            yield from (("code", part.content, False) for part in parts if part.type == "code_inline")
            if before.type == "heading_open":
                depth, is_announced = int(before.tag[1]), False
                if not level or depth <= level:
                    level = depth if _OF_REQUIREMENTS.search(said) else 0
            elif before.type in ("th_open", "td_open"):
                row.append(said)
                continue
            elif before.level == 0:
                # A line such as "Requirements:" serves as a heading for the list below it.
                first = said.partition("\n")[0].strip()
                is_announced = bool(_OF_REQUIREMENTS.search(first)) and (
                    said.endswith(":") or len(first) < 30
                )
            yield "text", said, bool(level) or is_announced


def _read_pasted(block: str, listing: Listing) -> None:
    """The output of `conda list`, `pip list` or `pip freeze`. Numbers of results can look the same."""
    pins = _PASTED_PIN.findall(block)
    with suppress(InputError):
        if conda_files.is_environment_file(block):
            conda_files.read_environment_file(block, listing)
        elif conda_files.is_conda_list(block) and re.search(r"(?m)^\s*python[\s=]", block):
            conda_files.read_conda_list(block, listing)
        elif len(pins) >= _PASTED_AT_LEAST and ("==" in block or re.search(r"Package\s+Version", block)):
            for name, version in pins:
                is_python = name.lower() == "python"
                listing.add_conda(f"python={version}") if is_python else listing.add_pip(
                    f"{name}=={version}", listing.path
                )


class _Prose:
    def __init__(self) -> None:
        self._spoken: dict[str, str] = curated.document("project-packages")["spoken"]["names"]
        names = "|".join(map(re.escape, sorted(self._spoken, key=len, reverse=True)))
        self._mention = re.compile(rf"(?i)(?<![\w/.-])(?P<name>{names}){_VERSIONS}")
        self._known = conda_renames() | {
            name.lower(): packages[0]
            for module, packages in import_facts().packages.items()
            for name in (module, *packages)
            if module not in ("git", "tree", "graphviz")  # In a README these are programs.
        }
        self._found: dict[str, list[tuple[bool, str]]] = {}

    def read(self, line: str, *, in_requirements: bool) -> None:
        for clause in _CLAUSE.split(line):
            if _DENIES.search(clause) or not (in_requirements or _STATES_A_NEED.search(clause)):
                continue
            for found in self._mention.finditer(clause):
                self._add(self._spoken[found["name"].lower()], found, in_requirements)
            for item in re.split(r",|\band\b", clause.rpartition(": ")[2] if "," in clause else clause):
                named = _ITEM.fullmatch(item) if in_requirements else None
                name = named["name"].lower() if named else ""
                if named and name not in self._spoken and name in self._known:
                    self._add(self._known[name], named, in_requirements)
                elif named and name in self._spoken and not named["versions"]:
                    self._add(self._spoken[name], named, in_requirements)

    def _add(self, package: str, found: re.Match[str], in_requirements: bool) -> None:
        named = [
            re.sub(r"\.[x*].*", "", each.lstrip("vVrR"))
            for each in re.findall(rf"(?i){_NUMBER}", found["versions"] or "")
        ]
        newest = max(named, key=numbers, default="")
        sign = ">=" if found["floor"] or found["sign"] == "\u2265" else found["sign"]
        versions = f"{sign}{newest}" if sign else f"=={newest}" + ".*" * (newest.count(".") < 2)
        self._found.setdefault(package, []).append((in_requirements, versions if newest else ""))

    def found(self) -> dict[str, str]:
        """For each package, a pin before a range, its list before other prose, and then the newest."""

        def merit(each: tuple[bool, str]) -> tuple[object, ...]:
            return bool(each[1]), each[0], each[1].startswith("=="), numbers(each[1].lstrip("<>=~"))

        return {package: max(said, key=merit)[1] for package, said in self._found.items()}
