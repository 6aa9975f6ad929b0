"""envsmith shell: a shell in which an environment is active."""

import os
import sys
from typing import Annotated

from typer import Exit, Option

from envsmith.cli import output
from envsmith.cli.options import EnvironmentReference, option
from envsmith.system.settings import load_settings

EXAMPLES = output.examples(
    "envsmith shell tf1.14-cuda10.0",
    "envsmith shell ./env --shell fish",
    'eval "$(envsmith shell ./env --print --shell bash)"',
)
_SHELLS = "bash, zsh, fish, csh, tcsh, sh, powershell or cmd, or the path of one. The default is $SHELL."


def command(
    reference: EnvironmentReference,
    name: Annotated[str | None, option("--shell", "NAME", _SHELLS)] = None,
    only_print: Annotated[
        bool, Option("--print", help="Print the code that activates it, for your shell to evaluate.")
    ] = False,
) -> None:
    """Start a shell in which an environment is active. The exit code is the shell's."""
    from envsmith.building.places import find_environment
    from envsmith.building.shells.choice import choose_shell
    from envsmith.building.shells.starting import ACTIVE, activation_code, start_shell
    from envsmith.workflows.gpu_warning import warn_of_gpus

    settings, shell = load_settings(), choose_shell(name)
    environment = find_environment(reference, settings, output.choose)
    warn_of_gpus(environment, settings, output.message)
    if only_print:
        # Not through `output`, which would hide a token in a variable's value and so change the code.
        sys.stdout.buffer.write(os.fsencode(activation_code(environment, shell)))
        return
    if outer := os.environ.get(ACTIVE):
        output.message(
            f"warning: This is already a shell of {outer}, and the new one inherits its variables."
        )
    output.message(f"Starting {shell.program()} in {environment.name}. Type exit to leave it.")
    raise Exit(start_shell(environment, shell))
