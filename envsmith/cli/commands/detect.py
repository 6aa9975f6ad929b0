"""envsmith detect: print the target."""

from collections import Counter
from typing import Annotated

from typer import Option

from envsmith.cli import inputs, output
from envsmith.cli.options import AsJson, TargetOptions, grouped
from envsmith.matrix.platforms import is_windows
from envsmith.model import Target

EXAMPLES = output.examples(
    "envsmith detect",
    "envsmith detect --json > machine.json",
    "envsmith detect --machine nvidia-smi.txt",
    "envsmith detect --gpu slurm:gpu --probe",
)
Survey = Annotated[
    bool,
    Option("--probe", help="With --gpu slurm:PARTITION, run one short job to read the real GPUs and driver."),
]


@grouped
def command(where: TargetOptions, survey: Survey = False, as_json: AsJson = False) -> None:
    """Print the target: GPUs, driver and platform. The --json output is a valid --machine file."""

    if survey:
        output.message("Probing takes one short Slurm job, which may wait two minutes in the queue.")
    target = inputs.target_from(where, survey=survey)
    output.result_as(as_json, target.to_json(), output.table(_rows(target)))
    for note in target.warnings:
        output.message(output.wrap(note.message, "warning: "))


def _rows(target: Target) -> list[list[str]]:
    rows = []
    for gpu, count in Counter(target.gpus).items():
        several, arm = f"{count} x " if count > 1 else "", ", aarch64 only" if gpu.arm_only else ""
        rows.append(["GPU", f"{several}{gpu.name} (compute capability {gpu.compute_capability}{arm})"])
    rows = rows or [["GPU", "none"]]
    if target.gpus or target.driver:
        rows.append(["Driver", target.driver or "unknown"])
    rows.append(["Platform", target.platform + (" (WSL)" if target.wsl else "")])
    if not is_windows(target.platform):
        rows.append(["glibc", target.glibc or "unknown"])
    rows.append(["AVX", {True: "yes", False: "no", None: "unknown"}[target.avx]])
    return rows
