"""envsmith detect: print the target."""

from collections import Counter
from typing import Annotated

from typer import Option

from envsmith.cli import output
from envsmith.cli.options import AsJson, TargetOptions, grouped
from envsmith.matrix.platforms import is_windows
from envsmith.model import Target

EXAMPLES = output.examples(
    "envsmith detect",
    "envsmith detect --json > machine.json",
    "envsmith detect --machine nvidia-smi.txt",
    "envsmith detect --gpu slurm:gpu --probe",
)
Probe = Annotated[
    bool,
    Option("--probe", help="With --gpu slurm:PARTITION, run one short job to read the real GPUs and driver."),
]


@grouped
def command(where: TargetOptions, probe: Probe = False, as_json: AsJson = False) -> None:
    """Print the target: GPUs, driver and platform. The --json output is a valid --machine file."""
    from envsmith.cli.inputs import target_from

    if probe:
        output.message("Probing takes one short Slurm job, which may wait two minutes in the queue.")
    target = target_from(where, probe=probe)
    if as_json:
        output.result_json(target.to_json())
    else:
        output.result(output.table(_rows(target)))
    for note in target.warnings:
        output.message(output.wrap(note.message, "warning: "))


def _rows(target: Target) -> list[list[str]]:
    rows = [
        [
            "GPU",
            f"{f'{count} x ' if count > 1 else ''}{gpu.name} (compute capability {gpu.compute_capability}"
            f"{', aarch64 only' if gpu.arm_only else ''})",
        ]
        for gpu, count in Counter(target.gpus).items()
    ] or [["GPU", "none"]]
    if target.gpus or target.driver:
        rows.append(["Driver", target.driver or "unknown"])
    rows.append(["Platform", target.platform + (" (WSL)" if target.wsl else "")])
    if not is_windows(target.platform):
        rows.append(["glibc", target.glibc or "unknown"])
    rows.append(["AVX", {True: "yes", False: "no", None: "unknown"}[target.avx]])
    return rows
