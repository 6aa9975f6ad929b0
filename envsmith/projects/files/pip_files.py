"""requirements.txt, pip freeze and pip list."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from envsmith.errors import InputError
from envsmith.projects.files.listing import Listing
from envsmith.system.faults import Faults, check_length
from envsmith.system.files import read_text
from envsmith.system.yaml_tree import unpasted

MOST_FILES = 50
_INCLUDE = re.compile(r"(?:-(?P<short>[rc])\s*|--(?P<long>requirement|constraint)[=\s]\s*)(?P<path>.+)")
_TRAILING_OPTION = re.compile(r'\s+--(hash|global-option|install-option|config-settings)[= ]\s*("[^"]*"|\S+)')
_INDEX = re.compile(r"(?:^|\s)(?:-[fi]\s*|--(?:find-links|(?:extra-)?index-url)[=\s]\s*)(\S+)")
_TABLE_ROW = re.compile(r"([A-Za-z0-9][\w.-]*)\s+\(?(\d[\w.+!-]*)\)?(?:\s+\S.*)?")
_PYTHON = re.compile(r"(?i)python[\s:]*(?P<versions>[=<>~].*?|[23](?:\.[\dx]+)*)(?P<floor>\+| or \w+)?")
_NOT_A_PACKAGE = re.compile(
    r"Package\s+Version.*|[\w ]{1,40}:|[-\s]+|(WARNING|DEPRECATION|\[notice\]|You are using|You should "
    r"consider)\b.*|.*\bpip3? (freeze|list)\b.*"
)


class PipReader:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._read: set[Path] = set()
        self._constraints = Listing(path=listing.path, frameworks=listing.frameworks)

    def read_text(self, text: str, path: Path, into: Listing | None = None) -> None:
        faults = Faults(str(path), hint="correct those lines, or delete them")
        self._read.add(path.resolve())
        # What stands above the head of a pasted table is a title or a prompt.
        head = re.search(r"(?m)^[ \t]*+Package[ \t]++Version", text)
        for number, line in _logical_lines(
            re.sub(r"[^\n]+", "", text[: head.start()]) + text[head.start() :] if head else text
        ):
            with faults.at(number, ""):
                self.read_line(line, path.parent, into)
        faults.raise_any()

    def read_line(self, line: str, folder: Path, into: Listing | None = None) -> None:
        into = into or self._listing
        words = (word for word in line.split(" ") if word and not word.startswith("--hash="))
        line = _TRAILING_OPTION.sub("", check_length(" ".join(words))).strip()
        self._listing.indexes += _INDEX.findall(line)
        if not line.startswith("-") and (option := _INDEX.search(line)):
            self._listing.ignored.append(line[option.start() :].strip())
            line = line[: option.start()]
        if include := _INCLUDE.fullmatch(line):
            constrains = (include["short"] or include["long"])[0] == "c"
            name = include["path"].strip("\"'").removeprefix("file:")
            self._include(name, folder, self._constraints if constrains else into)
        elif _NOT_A_PACKAGE.fullmatch(line):
            return
        elif line.startswith("-") and not re.match(r"-e|--editable", line):
            self._listing.ignored.append(line)
        elif python := _PYTHON.fullmatch(line):
            sign = ">=" if python["floor"] else "" if python["versions"][0] in "=<>~" else "="
            into.add_conda(f"python{sign}{python['versions'].replace('.x', '')}")
        elif row := _TABLE_ROW.fullmatch(line):
            into.add_pip(f"{row[1]}=={row[2]}", folder)
        else:
            # People write conda's single equals sign here too.
            into.add_pip(re.sub(r"^([\w.-]+)\s*=\s*(?=\d)", r"\1==", line), folder)

    def finish(self) -> None:
        """Applies the constraints, which pin what is listed and add no package."""
        entries, pins = self._listing.entries, {each.key: each for each in self._constraints.entries}
        for index, each in enumerate(entries):
            if (pin := pins.get(each.key)) and re.fullmatch(r"[\w.-]+(\[.*\])?", each.spec):
                entries[index] = replace(each, versions=pin.versions, spec=each.spec + pin.versions)
        # A constraint on a framework counts even where the file gives a range of its own.
        names = tuple(framework.name for framework in self._listing.frameworks)
        own = {each.key for each in entries if each.key.startswith(names)}
        entries += [pin for key, pin in pins.items() if key in own]

    def _include(self, name: str, folder: Path, into: Listing) -> None:
        if "://" in name:
            self._listing.ignored.append(f"the file at {name}")
            return
        path = folder / name.replace("\\", "/")
        if len(self._read) >= MOST_FILES:
            raise InputError(f"more than {MOST_FILES} files include one another", hint="join them")
        if path.resolve() not in self._read:
            self.read_text(read_text(path), path, into)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    start, waiting = 0, ""
    for number, line in enumerate([*unpasted(text).replace("\xa0", " ").split("\n"), ""], 1):
        start = start if waiting else number
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].rstrip()
        waiting += line.removesuffix("\\")
        if not line.endswith("\\"):
            if waiting.strip():
                yield start, waiting.strip()
            waiting = ""
