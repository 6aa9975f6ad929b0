"""What a log says of the release, the GPUs, the driver and the platform."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from envsmith.diagnosing.hearsay import is_advice
from envsmith.diagnosing.matching import Piece, shown
from envsmith.errors import InputError
from envsmith.hardware import matching, names
from envsmith.hardware.machine_file import parse_machine
from envsmith.matrix.platforms import platforms
from envsmith.matrix.variants import CPU
from envsmith.model import Capability, Gpu, Platform, Target

_MOST_MATCHES = 200
_CONTEXT = 200
_OF_PROSE = "^"
_SMI = "| NVIDIA-SMI "


class _Sighting(NamedTuple):
    rank: int
    groups: dict[str, Any]
    line: str
    is_advice: bool


class Sightings:
    """The matches of every framework's patterns, since whose log it is shows only at its end."""

    def __init__(self, patterns: Iterable[tuple[str, str]]) -> None:
        self._patterns = list(dict.fromkeys(map(tuple, patterns)))
        self.matches: dict[str, list[tuple[dict[str, Any], str, bool]]] = defaultdict(list)
        self.smi: Target | None = None

    def read(self, piece: Piece) -> None:
        for word, pattern in self._patterns:
            if len(self.matches[pattern]) >= _MOST_MATCHES or not piece.may_match(pattern):
                continue
            if piece.number == 0 if word == _OF_PROSE else word in piece.squeezed:
                for found in islice(re.finditer(pattern, piece.text), _MOST_MATCHES):
                    before = piece.text[max(found.start() - _CONTEXT, 0) : found.start()].rpartition("\n")[2]
                    after = piece.text[found.end() : found.end() + _CONTEXT].partition("\n")[0]
                    line = shown(" ".join(found[0][:2000].split()))
                    self.matches[pattern].append((found.groupdict(), line, is_advice(before, after)))
        if self.smi is None and piece.may_match(re.escape(_SMI)) and (start := piece.text.find(_SMI)) >= 0:
            with suppress(InputError):
                self.smi = parse_machine(piece.text[start : start + 20_000], "the log")


class Facts:
    def __init__(self, patterns: dict[str, list[tuple[str, str]]], sightings: Sightings) -> None:
        self._smi = sightings.smi
        self._seen: dict[str, list[_Sighting]] = defaultdict(list)
        for fact, ranked in patterns.items():
            for rank, (_, pattern) in enumerate(ranked):
                self._seen[fact] += [_Sighting(rank, *match) for match in sightings.matches[pattern]]

    def lines(self, fact: str) -> list[str]:
        return list(dict.fromkeys(each.line for each in self._seen[fact]))

    def values(self, fact: str) -> list[str]:
        """The values found by the most reliable pattern that matched, the most frequent first."""
        best = min((each.rank for each in self._seen[fact]), default=0)
        counts = Counter(each.groups["value"] for each in self._seen[fact] if each.rank == best)
        return [value for value, _ in counts.most_common()]

    def statements(self, fact: str, *, only_surest: bool = False) -> list[str]:
        """The values that are not advice, by their pattern's rank. In a thread, the reporter speaks first."""
        said = (each for each in self._seen[fact] if not (each.is_advice or (only_surest and each.rank)))
        return list(dict.fromkeys(each.groups["value"] for each in said))

    def matches(self, fact: str) -> list[tuple[dict[str, Any], str]]:
        return [(each.groups, each.line) for each in self._seen[fact]]

    def gpus(self) -> tuple[Gpu, ...]:
        logged = [gpu for each in self._seen["gpu"] if (gpu := _logged_gpu(each.groups))]
        named = [gpu for gpu in logged if not gpu.name.startswith("sm_")]
        described = (gpu for text in self.statements("described_gpu") for gpu in _described_gpu(text))
        described = (
            g for g in described if not logged or g.compute_capability == logged[0].compute_capability
        )
        found = named or (self._smi.gpus if self._smi else ()) or list(islice(described, 1)) or logged
        return tuple({gpu.compute_capability: gpu for gpu in reversed(found)}.values())

    def driver(self) -> str | None:
        return next(iter(self.values("driver")), self._smi.driver if self._smi else None)

    def variant(self) -> str | None:
        """A log gives it by its name, or by its CUDA."""
        said = next(iter(self.values("variant")), None)
        return CPU if said == "None" else f"cu{said.replace('.', '')}" if said and "." in said else said

    def kernels(self) -> set[str]:
        """The targets of the build's machine code, as a Group spells them."""
        return set(re.findall(r"sm_(\w+)", next(iter(self.values("kernels")), "")))

    def platform(self) -> Platform | None:
        likeliest = max(platforms().values(), key=lambda row: len(self._seen[row.system]))
        return likeliest.name if self._seen[likeliest.system] else None


def _logged_gpu(groups: dict[str, Any]) -> Gpu | None:
    name = " ".join((groups.get("name") or "").split())
    if groups.get("major") is None:
        return names.lookup_gpu(name)
    capability = Capability(int(groups["major"]), int(groups["minor"]))
    return names.reported_gpu(capability, name)


def _described_gpu(text: str) -> Iterator[Gpu]:
    """In what a person typed, the longest run of words that names a GPU."""
    if re.fullmatch(r"\d{4} ?([Tt]i)?|(?i:titan \w+)", text) and (gpu := _typed_gpu(text)):
        yield gpu
    words = re.findall(r"[A-Za-z0-9-]+", text)[:8]
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            phrase = " ".join(words[start : start + length])
            like_a_model = re.search(r"\d", phrase) and re.search(r"[A-Za-z]", phrase)
            if like_a_model and (gpu := _typed_gpu(phrase)):
                yield gpu


def _typed_gpu(text: str) -> Gpu | None:
    """Under its proper name, such as RTX 3090 for "3090"."""
    gpu = matching.agreed(names.reported_models(text))
    return gpu and replace(gpu, name=matching.short_name(gpu.name))
