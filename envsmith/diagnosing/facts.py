"""What a log says of the release, the GPUs, the driver and the platform."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from envsmith.diagnosing.matching import Piece, shown
from envsmith.errors import InputError
from envsmith.hardware import names
from envsmith.hardware.machine_file import parse_machine
from envsmith.model import Capability, Gpu, Platform, Target

_MOST_MATCHES = 200
_RELEASE = r"(?P<value>[12]\.\d{1,2}(?:\.\d{1,2})?)(?![\d])"
_CAPABILITY = r"(?P<major>\d{1,2})\.(?P<minor>\d)"
_NAME = r"(?P<name>[\w()./ \n-]{2,60}?)"
# Each fact's patterns, the most telling first, with a word that must be there for it to be tried.
_PATTERNS = {
    "release": [
        (
            "ersion",
            rf"(?i:(?:tensorflow|tf)[ _.]{{0,3}}version_*)(?: \([^)\n"
            rf"]{{0,40}}\))?[\s:=*`'\"]{{1,12}}(?:(?i:tensorflow(?:-gpu)?|tf)[ =-]{{0,2}})?v?{_RELEASE}",
        ),
        (
            "tensorflow",
            rf"tensorflow(?<![\w-]tensorflow)(?:[-_][gc]pu)?(?:\[and-cuda\])?(?: {{0,40}}==? ?|[-:]| "
            rf"{{1,40}}){_RELEASE}",
        ),
        ("lowv", rf"Tensor[Ff]low v{_RELEASE}"),
        ("TensorFlow", rf"TensorFlow(?<!requires TensorFlow)[:]? {_RELEASE}(?! or | and |\+)"),
    ],
    "gpu": [
        ("major:", rf"name:\s+{_NAME}\s+major:\s+(?P<major>\d{{1,2}})\s+minor:\s+(?P<minor>\d)"),
        ("computeCapability:", rf"name:\s+{_NAME}\s+computeCapability:\s+{_CAPABILITY}"),
        (
            "pcibusid:",
            rf"name:\s+{_NAME},\s+pci\s+bus\s+id:\s+[\w:.]+(?:,\s+compute\s+capability:\s+{_CAPABILITY})?",
        ),
        ("ComputeCapability", rf"device\s+\(\d+\):\s+{_NAME},\s+Compute\s+Capability\s+{_CAPABILITY}"),
        ("compatiblewithcompute", rf"compatible\s+with\s+compute\s+capability\s+{_CAPABILITY}"),
        ("(UUID:", rf"GPU \d+: {_NAME} \(UUID:"),
    ],
    "described_gpu": [
        (
            "GPU",
            r"GPU(?: model(?: and memory)?)?\**(?::\**[ \t]*|\s*\n\s*\n\s*)(?P<value>[A-Za-z][^\n]{1,80})",
        )
    ],
    "driver": [
        ("kernelreportedversion", r"kernel reported version is: (?P<value>\d{3}\.\d+)"),
        ("river", r"(?i:driver)(?: [Vv]ersion)?\**[:=]? {1,4}(?P<value>\d{3}\.\d+(?:\.\d+)?)"),
    ],
    "library": [("cu", r"(?P<value>libcu[a-z]+\.so\.\d+(?:\.\d+)?|cu[a-z]+64_\d+\.dll)")],
    "cudnn": [("compiledwith", r"source was compiled with:\s+(?P<value>\d+\.\d+)")],
    "windows": [
        (".dll", r"\w\.dll\b"),
        ("\\", r"\\(?:site-packages|Users|[Ll]ib)\\"),
        ("indows", r"OS [Pp]latform[^\n]{0,80}?(?::|\s*\n\s*\n)[^\n]{0,20}[Ww]indows(?![^\n]{0,40}WSL)"),
        ("win_amd64", "win_amd64"),
        ("DLLloadfailed", "DLL load failed"),
    ],
    "linux": [
        (".so", r"lib\w{1,30}\.so\b"),
        ("/sys/", "/sys/bus/"),
        ("-packages/", r"/lib/python\d\.\d+/\w+-packages/"),
    ],
    "offered": [("fromversions:", r"from versions: (?:[^)]{0,4000}, )?(?P<value>\d+\.\d+)[^,)]{0,12}\)")],
    "glibc": [("GLIBC_", r"GLIBC_2\.(?P<value>\d\d)[\d.]*. not found")],
    "working_gpu": [("Created", r"Created (?:TensorFlow )?device \(?[\w/:]*GPU:\d")],
    "failure": [
        ("Error", r"(?m)^[ \t]*(?:[\w.]{0,80}\.)?\w{0,60}Error(?::| in | \()[^\n]*"),
        ("Exception", r"(?m)^[ \t]*[\w.]{0,100}Exception:[^\n]*"),
        ("", r": [EF] [\w/.]{1,120}\.cc:\d+\][^\n]*"),
        ("", r"\n[EF]\d{4} [\d:.]+ +\d+ [\w.]+:\d+\][^\n]*"),
        ("ERROR:", r"ERROR: [^\n]*"),
        ("Segmentationfault", r"Segmentation fault[^\n]*"),
        ("coredumped", r"\w{1,20} \(core dumped\)"),
        ("Killed", r"(?m)^Killed$"),
    ],
}


class _Sighting(NamedTuple):
    rank: int
    groups: dict[str, Any]
    line: str


class Facts:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._seen: dict[str, list[_Sighting]] = {fact: [] for fact in _PATTERNS}
        self._smi: Target | None = None

    def read(self, piece: Piece) -> None:
        for fact, patterns in _PATTERNS.items():
            for rank, (word, pattern) in enumerate(patterns):
                if self._counts[pattern] < _MOST_MATCHES and word in piece.squeezed:
                    for found in islice(re.finditer(pattern, piece.text), _MOST_MATCHES):
                        self._counts[pattern] += 1
                        self._seen[fact].append(
                            _Sighting(rank, found.groupdict(), shown(" ".join(found[0][:2000].split())))
                        )
        if self._smi is None and (start := piece.text.find("| NVIDIA-SMI ")) >= 0:
            with suppress(InputError):
                self._smi = parse_machine(piece.text[start : start + 20_000], "the log")

    def lines(self, fact: str) -> list[str]:
        return list(dict.fromkeys(each.line for each in self._seen[fact]))

    def values(self, fact: str) -> list[str]:
        """Those of the most telling pattern that matched, the most frequent first."""
        best = min((each.rank for each in self._seen[fact]), default=0)
        counts = Counter(each.groups["value"] for each in self._seen[fact] if each.rank == best)
        return [value for value, _ in counts.most_common()]

    def gpus(self) -> tuple[Gpu, ...]:
        logged = [gpu for each in self._seen["gpu"] if (gpu := _logged_gpu(each.groups))]
        named = [gpu for gpu in logged if not gpu.name.startswith("sm_")]
        described = (gpu for text in self.values("described_gpu") for gpu in _described_gpu(text))
        found = named or (self._smi.gpus if self._smi else ()) or list(islice(described, 1)) or logged
        return tuple({gpu.compute_capability: gpu for gpu in reversed(found)}.values())

    def driver(self) -> str | None:
        return next(iter(self.values("driver")), self._smi.driver if self._smi else None)

    def platform(self) -> Platform | None:
        windows, linux = len(self._seen["windows"]), len(self._seen["linux"])
        return "win-64" if windows > linux else "linux-64" if linux else None


def _logged_gpu(groups: dict[str, Any]) -> Gpu | None:
    name = " ".join((groups.get("name") or "").split())
    if groups.get("major") is None:
        return names.lookup_gpu(name)
    capability = Capability(int(groups["major"]), int(groups["minor"]))
    return names.reported_gpu(name, capability) if name else names.gpu_of_capability(capability)


def _described_gpu(text: str) -> Iterator[Gpu]:
    """In what a person typed, the longest run of words that names a GPU."""
    words = re.findall(r"[A-Za-z0-9-]+", text)[:8]
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            phrase = " ".join(words[start : start + length])
            if (
                re.search(r"\d", phrase)
                and re.search(r"[A-Za-z]", phrase)
                and (gpu := names.lookup_gpu(phrase))
            ):
                yield gpu
