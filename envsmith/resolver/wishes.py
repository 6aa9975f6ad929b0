"""What the versions in a request mean: the release, the Python, the toolkit and the flavor."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from envsmith.errors import InputError
from envsmith.matrix.frameworks import Framework
from envsmith.matrix.load import Matrix
from envsmith.model import Request
from envsmith.system.versions import at_least, numbers, series, within

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

Accepts = Callable[[str], bool]
_PREFIX = re.compile(r"[vr]?(\d{1,4}(?:\.\d{1,4}){0,3})(?:\.[x*])?")
_EXAMPLES = {"--python": "3.7 or '>=3.8'", "--cuda": "11.2 or 11"}


def prefix_of(text: str) -> str | None:
    """1.14 of "1.14", "v1.14" or "1.14.*". None for a range."""
    found = _PREFIX.fullmatch(text.strip().lower())
    return found and found[1]


@cache
def accepts(text: str | None, option: str) -> Accepts:
    """For --python and --cuda. The matrix knows those by their series, which counts if any patch would."""
    if text is None or _is_any(text):
        return lambda version: True
    if prefix := prefix_of(text):
        return lambda version: within(version, series(prefix))
    specifier = _specifier(text, option, _EXAMPLES[option])
    patches = [each.version.removesuffix(".*") for each in specifier]
    return lambda version: any(
        specifier.contains(each)
        for each in (version, f"{version}.99", *(p for p in patches if within(p, version)))
    )


def variant_of(text: str, framework: Framework) -> str | None:
    """cu111 of "1.10.1+cu111", and cuda12 of "0.4.25+cuda12.cudnn89"."""
    _, plus, local = text.strip().lower().partition("+")
    if not (plus and framework.has_variants):
        return None
    found = re.fullmatch(r"(cpu|cu\d{2,3}|cuda\d\d)(\.[\w.]+)?", local)
    if not found:
        message = f'{framework.option}: "+{local}" is not a variant for the CPU or for CUDA'
        raise InputError(message, hint=f"write it like {framework.version_examples}")
    return found[1]


def variant_gives_way(request: Request) -> bool:
    return bool(request.leeway and "+" in request.release and request.release in request.leeway.variants)


def accepts_release(text: str | None, framework: Framework) -> Accepts:
    if text and variant_of(text, framework):
        text = text.partition("+")[0]
    if text is None or _is_any(text):
        return lambda version: True
    if prefix := prefix_of(text):
        # Three numbers name one release, and not its post-releases too.
        exact = len(numbers(prefix)) > 2
        return lambda version: numbers(version) == numbers(prefix) if exact else within(version, prefix)
    specifier = _specifier(text, framework.option, framework.version_examples)
    return lambda version: specifier.contains(version, prereleases=True)


def _is_any(text: str) -> bool:
    return text.strip().lower() in ("latest", "any")


def _specifier(text: str, option: str, examples: str) -> "SpecifierSet":
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    written = text.strip()
    try:
        return SpecifierSet(f"=={written}" if written[:1].isdigit() else written or "?")
    except InvalidSpecifier:
        raise InputError(f'{option}: "{text}" is not a version', hint=f"write it like {examples}") from None


def is_one_release(text: str) -> bool:
    """Whether it names a series or a version, so that the target has no say in which release is meant."""
    prefix = prefix_of(text.partition("+")[0])
    return prefix is not None and "." in prefix


def flavor_of(request: Request, matrix: Matrix) -> str | None:
    return flavor_among(request, list(matrix.flavors))


def flavor_among(request: Request, known: list[str]) -> str | None:
    name = (request.flavor or "none").strip().lower()
    if name != "none" and name not in known:
        hint = f"the flavors are {', '.join(known)}" if known else "leave it out"
        raise InputError(f'--flavor: there is no "{request.flavor}"', hint=hint)
    return None if name == "none" else name


def versions_of(flavor: str | None, matrix: Matrix) -> list[str]:
    if bridge := matrix.flavor(flavor).bridge:
        return [version for version in versions_of(None, matrix) if within(version, bridge.releases)]
    return [v for v, builds in matrix.builds.items() if any(b.flavor == flavor and not b.own for b in builds)]


def releases_for(request: Request, matrix: Matrix) -> list[str]:
    """The versions that the request admits, newest first."""
    framework = matrix.framework
    wanted, flavor = accepts_release(request.release, framework), flavor_of(request, matrix)
    if request.wheel and matrix.flavor(flavor).bridge:
        raise InputError(f"--flavor {flavor} runs only on published builds", hint="leave out --wheel")
    if request.wheel:
        own = next(build.version for builds in matrix.builds.values() for build in builds if build.own)
        if not wanted(own):
            raise InputError(
                f"the wheel is {framework.title} {own}, not {request.release}",
                hint=f"leave out {framework.option}",
            )
        return [own]
    known = versions_of(flavor, matrix)
    if found := [version for version in reversed(known) if wanted(version)]:
        return found
    if flavor:
        title = matrix.flavors[flavor].title
        hint = f"use {framework.option} {series(known[-1])} with it, or leave out --flavor"
        raise InputError(f"--flavor {flavor} is {title}, and has no {request.release}", hint=hint)
    named = re.fullmatch(r"[=v ]*(\d{1,4}(?:\.\d{1,4}){1,3})(\.\*|\+.*)?", request.release.strip())
    if framework.withdrawn and named and within(named[1], framework.withdrawn.releases):
        return [named[1]]  # It has no builds, and the rules say why.
    raise _unknown(request.release, known, framework.title)


def _unknown(text: str, known: list[str], title: str) -> InputError:
    named = next(iter(re.findall(r"\d+(?:\.\d+)*", text)), "0")
    if not at_least(known[-1], named) or (text.strip().startswith(">") and at_least(named, known[-1])):
        return InputError(
            f"{title} {text} is newer than envsmith's compatibility matrix, which ends at {known[-1]}",
            hint="if it has been released, upgrade envsmith, or measure it with `envsmith matrix scan`",
            code="release-not-measured",
        )
    patches = [version for version in known if series(version) == series(named)]
    before = [version for version in known if numbers(version) < numbers(named)]
    nearest = patches or [*before[-1:], known[len(before)]]
    hint = (
        f"the nearest are {', '.join(nearest)}; for a nightly or a release candidate, pass its file to "
        "--wheel"
    )
    return InputError(
        f"there is no final release of {title} that matches {text}", hint=hint, code="unknown-release"
    )
