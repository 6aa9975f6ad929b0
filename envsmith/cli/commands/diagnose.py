"""envsmith diagnose: explain a log."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument

from envsmith.cli import findings, inputs, output
from envsmith.cli.options import AsJson, TargetOptions, grouped, option
from envsmith.errors import InputError
from envsmith.released import FRAMEWORKS

EXAMPLES = output.examples(
    "envsmith diagnose slurm-1234.out",
    "python train.py 2>&1 | envsmith diagnose -",
    "envsmith diagnose error.txt --tf 1.14 --gpu 'RTX 3090'",
)


@grouped
def command(
    file: Annotated[
        str, Argument(metavar="FILE|-", help="A log, a traceback or a pasted issue; - is stdin.")
    ],
    where: TargetOptions,
    tf: Annotated[
        str | None, option("--tf", "VERSION", "TensorFlow's release, if the log does not say.")
    ] = None,
    torch: Annotated[
        str | None, option("--torch", "VERSION", "PyTorch's release, if the log does not say.")
    ] = None,
    jax: Annotated[str | None, option("--jax", "VERSION", "JAX's release, if the log does not say.")] = None,
    as_json: AsJson = False,
) -> None:
    """Name the cause of a failure from its log, with the lines that show it and a command that fixes it."""
    from envsmith.diagnosing.diagnosis import diagnose
    from envsmith.workflows.resolving import current_matrix

    given = None if where == TargetOptions() else inputs.target_from(where.without_detection())
    releases = {name: text for name, text in zip(FRAMEWORKS, (tf, torch, jax), strict=True) if text}
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}", hint="check the path") from None
        diagnosis = diagnose(stream, current_matrix(), releases=releases, target=given)
    circumstances, target = diagnosis.circumstances, diagnosis.circumstances.target
    platform = target.platform if circumstances.platform_known else None
    framework, release = circumstances.framework, circumstances.release_text
    read = {
        "framework": framework.name if diagnosis.recognised else None,
        **{name: release if name == framework.name else None for name in FRAMEWORKS},
        "gpus": [gpu.to_json() for gpu in target.gpus],
        "driver": target.driver,
        "platform": platform,
    }
    named = f"{framework.title} {release}" if release else framework.title if diagnosis.recognised else None
    parts = [named, *(gpu.name for gpu in target.gpus)]
    parts += [target.driver and f"driver {target.driver}", platform]
    if any(parts) and not as_json:
        output.result(f"The log is of {', '.join(str(part) for part in parts if part)}.\n")
    findings.show_findings(diagnosis.findings, as_json=as_json, more={"log": read})
