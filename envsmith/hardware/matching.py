"""Which products a name may stand for. Names match by whole words, so A10 is never part of A100."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from envsmith.hardware.catalog import Model, models, words
from envsmith.model import Capability, Gpu

_LONGEST_NAME = 120
# A name is whole without these. "Quadro" is not among them: an RTX 6000 may be any of three cards.
_OPTIONAL = {"nvidia", "geforce", "tesla", "gpu", "generation", "with", "design"}
_SERIES = {"gt", "gtx", "rtx"}
_VENDOR = r"nvidia|corporation|\((r|tm)\)|(?<![a-z])gpus?(?![a-z])"
# What tells boards of one chip apart: a MIG or vGPU profile, memory, the connector, a maker's trim.
_BOARD = (
    r"(mig.?)?(?<![a-z\d])\d+g\.\d+gb.*|(?<=[a-z\d])(d|x|dx)?(-\d+)?-\d+[abcq]$"
    r"|(?<![a-z\d])\d{1,3} ?(gi?b|g)(?![a-z])|(?<=\d\d)(12|16|24|32|40|48|64|80|94|96)gb?(?![a-z])"
    r"|(?<=\d\d)[-_ ](16|24|32|40|48|80|94|96)$|sxm\d?|pci-?e?|nvl(ink|\d*)|hbm\d?e?|max-?q|with|design"
    r"|(?<![a-z\d])(oc|fe|lhr|founders|edition|gaming|server|workstation|desktop|generation|gen)(?![a-z])"
)
_PORTABLE = r"laptop|mobile|notebook"
# Before this, a laptop's GPU often had another chip than the desktop card of the same number.
_SAME_CHIP_IN_LAPTOPS = Capability(6, 0)


def matches(text: str) -> list[Model]:
    """The products that a name means, read as strictly as still finds one."""
    if not 0 < len(text) <= _LONGEST_NAME:
        return []
    for spelling, portable in _spellings(text):
        found = _spelled("".join(words(spelling)))
        if portable and any(model.capability < _SAME_CHIP_IN_LAPTOPS for model in found):
            return []
        if found:
            return found
    return []


def completions(beginning: str) -> list[Model]:
    """The products whose name nvidia-smi may have cut down to `beginning`."""
    start = _without_vendor(beginning)
    return [model for model in models() if _without_vendor(model.name).startswith(start)]


def of_architecture(text: str) -> list[Model]:
    name = text.lower().replace("ada lovelace", "ada")
    return [model for model in models() if model.architecture.lower() == name and not model.arm_only]


def agreed(found: Sequence[Model], name: str = "") -> Gpu | None:
    """One GPU for all these products, unless they differ in capability."""
    if len({model.capability for model in found}) != 1:
        return None
    return Gpu(
        name=name or _shared_name([model.name for model in found]),
        compute_capability=found[0].capability,
        arm_only=all(model.arm_only for model in found),
    )


def short_name(name: str) -> str:
    """As people say it: RTX 3090, for NVIDIA GeForce RTX 3090."""
    return re.sub(r"^(NVIDIA )?(GeForce (?=[GRM]))?| Generation", "", name)


def _spellings(text: str) -> Iterator[tuple[str, bool]]:
    """Ever looser forms of a name, each with whether it lost a word like "laptop"."""
    name = re.sub(_VENDOR, " ", text.lower()).strip(" _-")
    yield name, False
    name = re.sub(_BOARD, " ", name)
    yield name, False
    name, portable = re.subn(_PORTABLE, " ", name)
    yield name, bool(portable)
    # People keep brands that NVIDIA dropped (Tesla A100, Quadro A6000), and mix up GTX and RTX.
    if re.search(r"[a-z]\d|ada", re.sub("tesla|quadro|geforce|grid|[gr]tx", " ", name)):
        yield re.sub("tesla|quadro|geforce|grid|hgx|dgx|rtx", " ", name), bool(portable)
    yield re.sub("(geforce.?)?[gr]tx", " geforce ", name), bool(portable)
    yield re.sub(r"(\d[5-8]0(?: ?ti)?) ?s\s*$", r"\1 super", name), bool(portable)
    # A Jetson's driver gives just the chip: "Orin (nvgpu)".
    if chip := re.fullmatch(r"\s*((agx )?(orin|xavier|thor)( nx| nano)?)( \(nvgpu\))?\s*", name):
        yield f"jetson {chip[1]}", False


@lru_cache(4096)
def _spelled(letters: str) -> list[Model]:
    """Products whose words, in any order, spell `letters`. A full name wins over longer ones."""
    digits = re.search(r"\d", letters)
    optional = _OPTIONAL | _SERIES if letters.removeprefix("geforce")[:1].isdigit() else _OPTIONAL
    whole, partial = [], []
    for model in models():
        if digits and digits[0] not in model.name:
            continue
        own = words(model.name)
        unused = _left_over(letters, own)
        if unused is not None and _identifies(own, unused):
            partial.append(model)
            if optional.issuperset(unused):
                whole.append(model)
    return whole or partial


def _left_over(letters: str, available: list[str]) -> list[str] | None:
    if not letters:
        return available
    for position, word in enumerate(available):
        if letters.startswith(word):
            rest = _left_over(letters[len(word) :], available[:position] + available[position + 1 :])
            if rest is not None:
                return rest
    return None


def _identifies(own: list[str], unused: list[str]) -> bool:
    """Whether the words used name the product, and are not just "32GB" or "Laptop"."""
    number = next((word for word in own if not word.isalpha()), None)
    if number:
        return number not in unused
    family = next(word for word in own if word not in _OPTIONAL | _SERIES)
    return family not in unused and len(own) - len(unused) > 1


def _shared_name(names: list[str]) -> str:
    """Tesla V100, for all its variants."""
    shortest = min(names, key=len)
    positions = zip(*(re.split("[ -]", name) for name in names), strict=False)
    common = [same[0] for same in takewhile(lambda found: len(set(found)) == 1, positions)]
    shared = shortest[: len(" ".join(common))]
    return shared if re.search(r"\d", shared) else shortest


def _without_vendor(name: str) -> str:
    return name.lower().removeprefix("nvidia").lstrip()
