"""The matrix as one page that needs no other file."""

import json

from envsmith.hardware.catalog import models
from envsmith.model import Gpu, Json, Resolution, Target
from envsmith.spelling.commands import command_for
from envsmith.system.resources import filled
from envsmith.workflows.overview import overview, stack_without_release
from envsmith.workflows.resolving import current_matrix

MARK = " runs on which GPU</title>"
"""Every page has it, also those of release 0.1.0."""
_GPU = "@GPU@"


def render_page(framework: str, wanted: str | None, gpus: list[Gpu], bases: list[Target]) -> str:
    """`bases` has a target for each platform to offer."""
    matrix = current_matrix(framework=framework)
    texts: dict[str, int] = {}

    def shared(text: str) -> int:
        """Most sentences recur, so each is stored once."""
        return texts.setdefault(text, len(texts))

    def cell(answer: Resolution) -> Json:
        ways = [[shared(each.summary), shared(each.command)] for each in answer.alternatives]
        said = [shared(note.message) for note in (*answer.reasons, *answer.warnings)]
        described = command = None
        if stack := answer.stack:
            parts = f"{stack_without_release(stack)}, driver {stack.min_driver} or later"
            described = shared(f"{parts} · {stack.describe_evidence()}")
            command = shared(command_for("create", answer.request, answer.request, answer.target))
        return {"verdict": answer.verdict, "said": said, "stack": described, "command": command, "ways": ways}

    columns = dict.fromkeys(gpu.compute_capability for gpu in gpus)
    capabilities = list(map(str, columns))
    # The page puts the visitor's own GPU in place of this name.
    anonymous = [Gpu(name=_GPU, compute_capability=each) for each in columns]
    known = {model.name: str(model.capability) for model in models() if not model.arm_only}
    ambiguous = {model.name for model in models() if known.get(model.name) != str(model.capability)}
    examples = {gpu.name: str(gpu.compute_capability) for gpu in gpus}
    data = {
        "columns": [{"capability": str(each), "family": matrix.architecture(each).name} for each in columns],
        "examples": examples,
        "gpus": examples | {n: c for n, c in known.items() if c in capabilities and n not in ambiguous},
        "platforms": {
            base.platform: [
                {
                    "version": row.release,
                    "series": matrix.framework.series(row.release),
                    "cells": list(map(cell, row.answers)),
                }
                for row in rows
            ]
            for base in bases
            if (rows := overview(framework, wanted, anonymous, base, alternatives=True)) or base is bases[0]
        },
    }
    encoded = json.dumps(data | {"texts": list(texts)}, separators=(",", ":")).replace("<", "\\u003c")
    return filled(__file__, "matrix.html", {"DATA": encoded, "GPU": _GPU, "TITLE": matrix.framework.title})
