"""What `resolve` says of every release on every GPU generation, as tables to review when they change.

Neighbouring releases and GPUs with the same answer are merged. `#` marks a digest of what is too long.
"""

import hashlib
import json
import re
from itertools import groupby

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

import envsmith as api
from envsmith.workflows.resolving import resolve_request

# Each series' patches, oldest first.
SERIES = [
    [f"{series}.{patch}" for patch in patches.split(",")]
    for series, patches in re.findall(
        r"(\S+):(\S+)",
        """
        1.0:0,1 1.1:0 1.2:0,1 1.3:0 1.4:0,1 1.5:0,1 1.6:0 1.7:0,1 1.8:0 1.9:0 1.10:0,1 1.11:0 1.12:0,2,3
        1.13:1,2 1.14:0 1.15:0,2,3,4,5 2.0:0,1,2,3,4 2.1:0,1,2,3,4 2.2:0,1,2,3 2.3:0,1,2,3,4 2.4:0,1,2,3,4
        2.5:0,1,2,3 2.6:0,1,2,3,4,5 2.7:0,1,2,3,4 2.8:0,1,2,3,4 2.9:0,1,2,3 2.10:0,1 2.11:0,1 2.12:0,1
        2.13:0,1 2.14:0,1 2.15:0,0.post1,1 2.16:1,2 2.17:0,1 2.18:0,1 2.19:0,1 2.20:0 2.21:0 2.22:0
        """,
    )
]
FLAVORS = [("1.15", "nvidia"), ("1.15", "directml"), *((f"1.15.{n}", "directml") for n in (5, 7, 8))]
CAPABILITIES = (2.0, 2.1, 3.0, 3.5, 3.7, 5.0, 5.2, 6.0, 6.1, 7.0, 7.5, 8.0, 8.6, 8.9, 9.0, 10.0, 10.3, 12.0)
GPUS = ["none", *map(str, CAPABILITIES)]
SHOWN = ("python", "cuda", "cudnn", "min_driver", "flavor", "distribution", "glibc", "missing_channel")
FLAGS = ("own_wheel", "links_driver", "compiles_kernels", "needs_avx")
DIGESTED = ("libraries", "kernels", "bounds", "companions", "requirements", "variables")

each_platform = pytest.mark.parametrize("platform", ["linux-64", "win-64"])


class Table(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


def digest(value):
    return "#" + hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]


def answer(request, target):
    # The API always looks for ways out, which is too slow for this many requests.
    resolution = resolve_request(request, target, alternatives=False)
    words = [resolution.verdict, *(note.code for note in resolution.reasons)]
    if stack := resolution.stack:
        packages = [
            (each.source, each.name, each.version, each.build, each.sha256) for each in stack.packages
        ]
        words += [stack.evidence, *(getattr(stack, name) or "-" for name in SHOWN)]
        words += [stack.tensorflow] * (stack.tensorflow != request.tensorflow)
        words += [name for name in FLAGS if getattr(stack, name)]
        words += [str(stack.cutoff), digest(packages), digest([getattr(stack, name) for name in DIGESTED])]
        assert bool(stack.proven) == (stack.evidence == "proven")
    return " ".join([*words, *(f"!{note.code}" for note in resolution.warnings)])


def whole_answer(request, target):
    resolution = api.resolve(request, target)
    shown = resolution.to_json()
    if resolution.stack:
        shown["stack"]["proven"] = bool(shown["stack"]["proven"])  # A new sweep changes the day.
        # The keys for other frameworks only repeat the rest here, so the digests stay those of before them.
        assert [shown["stack"].pop(key) for key in ("torch", "jax", "variant")] == [None] * 3
        assert [each["release"] for each in shown["stack"].pop("frameworks")] == [resolution.stack.tensorflow]
    ways_out = ",".join(each.kind for each in resolution.alternatives)
    return f"{resolution.verdict} {ways_out}".strip(), shown


def runs(pairs):
    """Merges neighbours that have the same value, under a name such as 3.5..7.5."""
    for value, group in groupby(pairs, key=lambda pair: pair[1]):
        first, *rest = (name for name, _ in group)
        yield (f"{first}..{rest[-1]}" if rest else first), value


def requests(releases):
    asked = [*((release, None) for release in releases), *FLAVORS]
    return {
        f"{release} {flavor or ''}".strip(): api.Request(tensorflow=release, flavor=flavor)
        for release, flavor in asked
    }


def targets(platform):
    return {gpu: api.find_target(gpu=gpu, platform=platform) for gpu in GPUS}


@each_platform
def test_every_release(platform, snapshot):
    places = targets(platform)
    blocks = [
        (name, list(runs((gpu, answer(request, target)) for gpu, target in places.items())))
        for name, request in requests(release for patches in SERIES for release in patches).items()
    ]
    lines = [
        f"GPUs, verdict, reasons, evidence, {', '.join(SHOWN)}, flags, cutoff, packages, rest, !warnings"
    ]
    for releases, block in runs(blocks):
        lines += [releases, *(f"  {gpus:<11}{text}" for gpus, text in block)]
    assert "\n".join(lines) + "\n" == snapshot(extension_class=Table)


@each_platform
@pytest.mark.parametrize(
    "step", [pytest.param(5, id="sample"), pytest.param(1, id="all", marks=pytest.mark.heavy)]
)
def test_the_whole_json(platform, step, snapshot):
    """Ways out are slow to find. The sample takes every fifth GPU, and other ones for the next series."""
    everywhere, lines = list(targets(platform).items()), []
    for index, (name, request) in enumerate(requests(patches[-1] for patches in SERIES).items()):
        places = dict(everywhere[index % step :: step])
        answers = [whole_answer(request, target) for target in places.values()]
        kinds = runs((gpu, short) for gpu, (short, _) in zip(places, answers, strict=True))
        lines.append(f"{name} {digest(answers)}: " + "; ".join(f"{gpus} {text}" for gpus, text in kinds))
    assert "\n".join(lines) + "\n" == snapshot(extension_class=Table)
