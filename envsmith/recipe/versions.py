"""The form of a recipe's versions. Whether such a release exists is for the resolver to say."""

import re

from envsmith.errors import InputError
from envsmith.system.faults import did_you_mean

FORMAT_VERSION = "1"
_FLAVORS = ("nvidia", "directml")
_VERSION = r"v?\d+(\.\d+)*(\.[*x]|[-.]?(a|b|rc|post|dev)\d+)?(\+[\w.]+)?"
_BOUND = rf"([<>~!=]=|[<>=])?\s*{_VERSION}"
_RANGE = re.compile(rf"{_BOUND}(\s*,\s*{_BOUND})*", re.ASCII)


def version(text: str) -> str:
    if text in (FORMAT_VERSION, f"{FORMAT_VERSION}.0"):
        return FORMAT_VERSION
    hint = "a later format needs a later envsmith" if text.isdigit() else "this is not TensorFlow's version"
    raise InputError(f'unknown recipe format "{text}"', hint=f"write version: {FORMAT_VERSION} ({hint})")


def tensorflow(text: str) -> str:
    if text.lower() == "latest":
        return "latest"
    hint = did_you_mean(text, ["latest"]) or 'write it like 2.10, 2.5.0, ">=2.4,<2.11" or latest'
    return _range(text, "TensorFlow", hint)


def python(text: str) -> str:
    return _range(text, "Python", 'write it like 3.10 or ">=3.8"')


def cuda(text: str) -> str:
    return _range(text, "CUDA", "write it like 11.2")


def flavor(text: str) -> str:
    if text.lower() not in _FLAVORS:
        hint = did_you_mean(text, _FLAVORS) or f"the flavors are {' and '.join(_FLAVORS)}"
        raise InputError(f'unknown flavor "{text}"', hint=hint)
    return text.lower()


def pins(text: str) -> str:
    if text.lower() not in ("strict", "flexible"):
        raise InputError(f'"{text}" is neither strict nor flexible', hint="strict is the default")
    return text.lower()


def _range(text: str, of: str, hint: str) -> str:
    if not _RANGE.fullmatch(text) or re.search(r"(^|\s|,)\d+,\s*\d", text):
        raise InputError(f'"{text}" is not a {of} version or range', hint=hint)
    return text
