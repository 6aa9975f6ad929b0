"""envsmith remove: delete an environment that envsmith built."""

import sys

import typer

from envsmith.cli import output, progress
from envsmith.cli.options import AsJson, EnvironmentReference, Yes
from envsmith.errors import InputError
from envsmith.system.settings import load_settings
from envsmith.system.shell import command_line

EXAMPLES = output.examples("envsmith remove tf1.14-cuda10.0", "envsmith remove ./env --yes")


def command(reference: EnvironmentReference, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete an environment and its Jupyter kernel. Files that you put in it are kept."""
    from envsmith.building.places import find_environment, is_far_guess
    from envsmith.workflows.build import remove_environment

    settings = load_settings()
    environment = find_environment(reference, settings, output.choose)
    guessed = is_far_guess(reference, environment.prefix, settings)
    if guessed and not sys.stdin.isatty():
        raise InputError(
            f'"{reference}" only matches {environment.prefix}, which is elsewhere, so nothing was deleted',
            hint=f"if you mean that one: {command_line(['envsmith', 'remove', environment.prefix])}",
        )
    if (guessed or not yes) and sys.stdin.isatty():
        typer.confirm(f"Delete {environment.prefix}?", abort=True, err=True)
    kept = remove_environment(environment, progress.for_stderr())
    said = f"Removed {environment.name} from {environment.prefix}."
    said += f"\nKept what envsmith did not make: {', '.join(kept)}" if kept else ""
    output.result_as(as_json, {"removed": str(environment.prefix), "kept": kept}, said)
