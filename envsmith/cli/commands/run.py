"""envsmith run: one command in an environment."""

from typing import Annotated

from typer import Argument, Exit

from envsmith.cli import output
from envsmith.cli.options import EnvironmentReference
from envsmith.errors import InputError
from envsmith.system.settings import load_settings

EXAMPLES = output.examples(
    "envsmith run tf1.14-cuda10.0 -- python train.py", "envsmith run ./env -- pip list"
)
SETTINGS = {"context_settings": {"allow_interspersed_args": False}}


def command(
    reference: EnvironmentReference,
    words: Annotated[list[str], Argument(metavar="-- COMMAND...", help="The program and its arguments.")],
) -> None:
    """Run a command in an environment. The exit code is the command's."""
    from envsmith.building.activation import run_in
    from envsmith.building.places import find_environment

    words = words[1:] if words[0] == "--" else words
    if not words:
        raise InputError("there is no command to run", hint="write it after --, like -- python train.py")
    raise Exit(run_in(find_environment(reference, load_settings(), output.choose), words))
