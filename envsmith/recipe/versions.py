"""The form of a recipe's versions. Whether such a release exists is for the resolver to say."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from envsmith.errors import InputError
from envsmith.matrix import curated
from envsmith.matrix.frameworks import Framework, flavors_of
from envsmith.matrix.platforms import is_arm
from envsmith.model import Request, Target
from envsmith.released import FRAMEWORK
from envsmith.system.faults import did_you_mean

FORMAT_VERSIONS = ("1", "2")
"""Both are read alike. A recipe says 2 where it has something that release 0.1.0 does not know."""
_VERSION = r"v?\d+(\.\d+)*(\.[*x]|[-.]?(a|b|rc|post|dev)\d+)?(\+[\w.]+)?"
_BOUND = rf"([<>~!=]=|[<>=])?\s*{_VERSION}"
_RANGE = re.compile(rf"{_BOUND}(\s*,\s*{_BOUND})*", re.ASCII)


class Examples(NamedTuple):
    """What comments and hints show of a framework."""

    release: str
    releases: str
    python: str
    cuda: str
    about_cuda: str
    variable: str
    flavor: str = ""
    about_flavors: str = ""


def examples_of(framework: Framework) -> Examples:
    return curated.row(Examples, curated.document(framework.data("recipes")))


def version(text: str) -> None:
    if text.removesuffix(".0") not in FORMAT_VERSIONS:
        mix_up = "this is not a framework's version"
        why = "a later format needs a later envsmith" if text.isdigit() else mix_up
        hint = f"write version: {' or '.join(FORMAT_VERSIONS)} ({why})"
        raise InputError(f'unknown recipe format "{text}"', hint=hint)


def format_of(request: Request, targets: Iterable[Target]) -> str:
    """The oldest that can express the request."""
    flavor = flavors_of(request.framework).get((request.flavor or "").lower())
    first_format = list(request.releases) == [FRAMEWORK] and not any(
        is_arm(each.platform) for each in targets
    )
    return "1" if first_format and not (flavor and flavor.bridge) and not request.wants_compiler else "2"


def release(framework: Framework, text: str) -> str:
    if text.lower() == "latest":
        return "latest"
    hint = did_you_mean(text, ["latest"]) or f"write it like {examples_of(framework).releases}"
    return _range(text, framework.title, hint)


def python(text: str) -> str:
    return _range(text, "Python", 'write it like 3.10 or ">=3.8"')


def cuda(text: str) -> str:
    return _range(text, "CUDA", "write it like 11.2")


def flavor(framework: Framework, text: str) -> str:
    flavors = flavors_of(framework.name)
    if text.lower() not in flavors:
        known = f"the flavors are {', '.join(flavors)}" if flavors else f"{framework.title} has none"
        hint = did_you_mean(text, flavors) or known
        raise InputError(f'unknown flavor "{text}"', hint=hint)
    return text.lower()


def pins(text: str) -> str:
    if text.lower() not in ("strict", "flexible"):
        raise InputError(f'"{text}" is neither strict nor flexible', hint="strict is the default")
    return text.lower()


def flag(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(
            f'"{text}" is neither true nor false', hint="envsmith chooses the versions; write true"
        )
    return text.lower() in ("true", "yes", "on")


def _range(text: str, of: str, hint: str) -> str:
    if not _RANGE.fullmatch(text) or re.search(r"(^|\s|,)\d+,\s*\d", text):
        raise InputError(f'"{text}" is not a {of} version or range', hint=hint)
    return text
