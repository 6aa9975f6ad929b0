"""envsmith verify: check any conda environment or venv."""

from dataclasses import replace

from envsmith.cli import findings, inputs, output, progress
from envsmith.cli.options import AsJson, EnvironmentReference, TargetOptions, grouped
from envsmith.system.settings import load_settings

EXAMPLES = output.examples(
    "envsmith verify tf1.14-cuda10.0",
    "envsmith verify ./venv --gpu 'RTX 3090'",
    "envsmith verify ~/miniconda3/envs/old --machine node.txt --json",
)


@grouped
def command(reference: EnvironmentReference, where: TargetOptions, as_json: AsJson = False) -> None:
    """Check any conda environment or venv, for this machine or another. Changes nothing."""
    from envsmith.building.places import find_prefix
    from envsmith.workflows.verify import verify_environment

    prefix = find_prefix(reference, load_settings(), output.choose)
    described = replace(where, require_gpu=False)
    here = described in (TargetOptions(), TargetOptions(gpu=["auto"]))
    target = None if here else inputs.target_from(described)
    found = verify_environment(prefix, target, progress.for_stderr(), require_gpu=where.require_gpu)
    findings.show_findings(found, as_json=as_json)
