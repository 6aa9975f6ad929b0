"""From a recipe's YAML to a Request and Targets, noting every fault on the way."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from envsmith.errors import InputError
from envsmith.hardware import names, values
from envsmith.matrix.frameworks import framework_named
from envsmith.model import Gpu, Leeway, Request, Target
from envsmith.recipe import versions
from envsmith.released import FRAMEWORK, FRAMEWORKS, Options
from envsmith.system import requirements, safety
from envsmith.system.faults import MAX_VALUE_LENGTH, Faults, check_length, did_you_mean, parse_day
from envsmith.system.yaml_tree import Entry, Mapping, Node, Scalar, Sequence, is_null, load_tree

KEYS = (
    *("version", "name", "description", *FRAMEWORKS, "python", "cuda", "flavor", "wheel"),
    *("pip", "conda", "channels", "pins", "exclude_newer", "compiler", "variables", "smoke", "targets"),
)
TARGET_KEYS = ("gpu", "driver", "platform", "glibc")
MAX_TARGETS = 100

_OTHER_WORDS = {
    **{"env": "variables", "environment": "variables", "vars": "variables"},
    **{"requirements": "pip", "packages": "pip", "pypi": "pip", "machines": "targets", "os": "platform"},
    **{"test": "smoke", "tests": "smoke"},
}
_Value = TypeVar("_Value")
_Entries = dict[str, Entry]


class RecipeReader:
    def __init__(self, path: Path, shown: str, root: Path | None) -> None:
        self._path = path
        self._root = root
        self._faults = Faults(shown, hint="`envsmith recipe init` writes an example", code="bad-recipe")

    def read(self, text: str, options: Options) -> tuple[str, Request, dict[str, Target], tuple[str, ...]]:
        """The description, the request, the targets and the smoke commands."""
        top = self._top(load_tree(text, self._faults))
        named = [framework_named(name) for name in FRAMEWORKS if name in top] or [framework_named(FRAMEWORK)]
        request = Request.naming(
            {
                each.name: self._one(top, each.name, partial(versions.release, each)) or "latest"
                for each in named
            },
            name=self._name(top),
            python=self._one(top, "python", versions.python),
            cuda=self._one(top, "cuda", versions.cuda),
            flavor=self._one(top, "flavor", partial(versions.flavor, named[0])),
            wheel=self._one(top, "wheel", self._wheel),
            pip=self._many(top, "pip", self._pip),
            conda=self._many(top, "conda", requirements.check_conda),
            channels=self._many(top, "channels", self._channel),
            exclude_newer=self._one(top, "exclude_newer", parse_day),
            compiler=self._one(top, "compiler", versions.flag),
            variables=self._variables(top),
            folder=self._path.parent,
            options=options,
        )
        if self._one(top, "pins", versions.pins) == "flexible":
            pins, releases = frozenset(request.pip + request.conda), frozenset(request.releases.values())
            request = replace(request, leeway=Leeway(pins=pins, variants=releases))
        description = self._one(top, "description", str) or ""
        smoke = self._many(top, "smoke", _command)
        targets = self._targets(top)
        self._faults.raise_any()
        return description, request, targets, smoke

    def _top(self, tree: Node) -> _Entries:
        if not isinstance(tree, Mapping):
            problem = "the file is empty" if is_null(tree) else "a recipe is made of keys and values"
            example = f"{FRAMEWORK}: {versions.examples_of(framework_named(FRAMEWORK)).release}"
            self._faults.stop(tree.line, "", problem, f'start with a line such as "{example}"')
        top = {key: entry for key, entry in tree.entries.items() if not key.startswith("x-")}
        if "dependencies" in top and not top.keys() & set(FRAMEWORKS):
            hint = "to build from a conda environment file, pass it to --from"
            self._faults.stop(top["dependencies"].line, "dependencies", "this is not a recipe", hint)
        self._one(top, "version", versions.version)
        self._check_keys(top, tree.line, "", FRAMEWORKS, "add it, as a version, a range or latest")
        return top

    def _check_keys(
        self, entries: _Entries, line: int, within: str, required: tuple[str, ...], hint: str
    ) -> None:
        """One of the `required` keys is enough."""
        known, elsewhere = (TARGET_KEYS, KEYS) if within else (KEYS, TARGET_KEYS)
        misspelled, synonyms = False, _OTHER_WORDS | _framework_names()
        for key, entry in entries.items():
            if key in known:
                continue
            advice = did_you_mean(synonyms.get(key.lower(), key[:100]), known)
            if key in elsewhere:
                advice = f"it belongs {'at the top of the recipe' if within else 'in one of the targets'}"
            elif within and not advice and is_null(entry.value):
                advice = "several GPUs go in brackets, and a colon needs a space after it"
            misspelled |= any(f'"{name}"' in advice for name in required)
            self._faults.add(
                entry.line, within + key, "unknown key", advice or f"the keys are {', '.join(known)}"
            )
        given = [key for key in required if key in entries]
        for key in given:
            if is_null(entries[key].value):
                self._faults.add(entries[key].line, within + key, "has no value", hint)
        if not given and not misspelled:
            others = f", or name {' or '.join(required[1:])} in its place" if required[1:] else ""
            self._faults.add(line, within + required[0], "is missing", hint + others)

    def _one(
        self, entries: _Entries, key: str, parse: Callable[[str], _Value], within: str = ""
    ) -> _Value | None:
        if key in entries and not is_null(node := entries[key].value):
            with self._faults.at(entries[key].line, within + key):
                prose = key == "description"
                text = _text(node, prose=prose).strip()
                if not text and not prose:
                    # YAML reads `python: >3` as the start of a block of text.
                    raise InputError("is empty", hint='put a range in quotes, as in ">3"')
                return parse(text)
        return None

    def _many(
        self, entries: _Entries, key: str, parse: Callable[[str], _Value], within: str = ""
    ) -> tuple[_Value, ...]:
        found: list[_Value] = []
        for node in _items(entries[key].value) if key in entries else ():
            with self._faults.at(node.line, within + key):
                found.append(parse(_text(node).strip()))
        return tuple(found)

    def _mapping(self, entry: Entry | None, key: str, example: str) -> _Entries:
        if entry and isinstance(entry.value, Mapping):
            return entry.value.entries
        if entry and not is_null(entry.value):
            self._faults.add(entry.line, key, "must be keys and values", f"write it like {example}")
        return {}

    def _name(self, top: _Entries) -> str | None:
        if "name" in top and not is_null(top["name"].value):
            return self._one(top, "name", lambda text: safety.check_name(text, "recipe"))
        try:
            return safety.check_name(self._path.stem, "recipe")
        except InputError:
            self._faults.add(1, "name", "is missing, and the file's name cannot stand in for it", "add one")
            return None

    def _wheel(self, text: str) -> Path:
        if "://" in text or not text.endswith(".whl"):
            raise InputError(f'"{text}" is not the path of a wheel', hint="name a local .whl file")
        path = requirements.absolute_path(text, self._path.parent)
        safety.check_inside(path, self._root, text)
        return path

    def _pip(self, text: str) -> str:
        safety.check_inside(requirements.parse_pip(text, self._path.parent).local_path, self._root, text)
        return text

    def _channel(self, text: str) -> str:
        folder = requirements.check_channel(text, self._path.parent)
        safety.check_inside(folder, self._root, text)
        return folder.as_uri() if folder else text

    def _variables(self, top: _Entries) -> tuple[tuple[str, str], ...]:
        found = []
        for name, entry in self._mapping(top.get("variables"), "variables", '{NAME: "value"}').items():
            with self._faults.at(entry.line, f"variables.{name}"):
                safety.check_variable(name, foreign=self._root is not None)
                found.append((name, _text(entry.value)))
        return tuple(found)

    def _targets(self, top: _Entries) -> dict[str, Target]:
        entries = self._mapping(top.get("targets"), "targets", "{cluster: {gpu: V100}}")
        if len(entries) > MAX_TARGETS:
            self._faults.add(top["targets"].line, "targets", f"past the limit of {MAX_TARGETS}", "split them")
            return {}
        folders: dict[str, str] = {}
        for name, entry in entries.items():
            with self._faults.at(entry.line, f"targets.{name}"):
                other = folders.setdefault(safety.check_name(name, "target").casefold(), name)
                if other != name:
                    hint = "rename one, or they share a folder on Windows and macOS"
                    raise InputError(f'differs from "{other}" only in case', hint=hint)
        return {name: self._target(name, entry) for name, entry in entries.items()}

    def _target(self, name: str, entry: Entry) -> Target:
        within = f"targets.{name}."
        entries = self._mapping(entry, within[:-1], "{gpu: V100}")
        if isinstance(entry.value, Mapping) or is_null(entry.value):
            self._check_keys(entries, entry.line, within, ("gpu",), "name its GPUs, or write none")
        return Target(
            gpus=self._gpus(entries, within),
            driver=self._one(entries, "driver", values.parse_driver, within),
            platform=self._one(entries, "platform", values.parse_platform, within) or Target().platform,
            glibc=self._one(entries, "glibc", values.parse_glibc, within),
            options=(("--target", name),),
        )

    def _gpus(self, entries: _Entries, within: str) -> tuple[Gpu, ...]:
        found = self._many(entries, "gpu", _described_gpus, within)
        if "gpu" in entries:
            line, node = entries["gpu"].line, entries["gpu"].value
            if isinstance(node, Sequence) and not _items(node):
                self._faults.add(line, f"{within}gpu", "is empty", "name its GPUs, or write none")
            if any(found) and not all(found):
                self._faults.add(line, f"{within}gpu", '"none" cannot go with GPUs', "make it its own target")
        return tuple(gpu for gpus in found for gpu in gpus)


def _framework_names() -> dict[str, str]:
    frameworks = map(framework_named, FRAMEWORKS)
    return {word: each.name for each in frameworks for word in (each.short_name, each.title.lower())}


def _command(text: str) -> str:
    if not text:
        raise InputError("is empty", hint="write a command, such as python train.py --steps 1")
    return text


def _described_gpus(text: str) -> tuple[Gpu, ...]:
    for name in names.split_values(text):
        if re.match(r"(auto|slurm)($|:)", name.lower()):
            raise InputError(
                f'"{name}" depends on the machine that reads the recipe',
                hint="name the GPUs, as `envsmith detect` prints them there",
            )
    return names.parse_gpus(text)


def _text(node: Node, *, prose: bool = False) -> str:
    if isinstance(node, Sequence):
        raise InputError("must be one value, not a list", hint="remove the brackets or the dash")
    if isinstance(node, Mapping):
        raise InputError("must be one value, not keys and values", hint='put text that has ": " in quotes')
    check_length(node.text)
    text = " ".join(node.text.split()) if prose else node.text
    if re.search(r"[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", text):
        hint = "keep each value on one line, and a Windows path in single quotes"
        raise InputError("has a line break or a control character", hint=hint)
    return text


def _items(node: Node) -> list[Node]:
    """A list's items. One value is a list of one, and an alias of a list stands for that list's items."""
    if not isinstance(node, Sequence):
        return [] if is_null(node) else [node]
    items: list[Node] = []
    for item in (inner for outer in node.items for inner in _items(outer)):
        last = items[-1] if items else None
        # Between brackets, YAML ends an item at the comma of numpy>=1.19,<2.
        if (
            isinstance(item, Scalar)
            and isinstance(last, Scalar)
            and item.line == last.line
            and item.text.startswith(("<", ">", "==", "!=", "~="))
            and len(last.text) <= MAX_VALUE_LENGTH
        ):
            items[-1] = Scalar(line=last.line, text=f"{last.text},{item.text}")
        else:
            items.append(item)
    return items
