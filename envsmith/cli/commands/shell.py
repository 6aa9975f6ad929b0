"""envsmith shell: a shell in which an environment is active."""

import os

from typer import Exit

from envsmith.cli import output
from envsmith.cli.options import EnvironmentReference
from envsmith.system.settings import load_settings

EXAMPLES = output.examples("envsmith shell tf1.14-cuda10.0")


def command(reference: EnvironmentReference) -> None:
    """Start a shell in which an environment is active. The exit code is the shell's."""
    from envsmith.building.activation import run_in
    from envsmith.building.places import find_environment

    shell = os.environ.get("SHELL") or os.environ.get("COMSPEC") or "sh"
    raise Exit(run_in(find_environment(reference, load_settings(), output.choose), [shell]))
