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
    """Run a command in an environment. The exit code is the command's.

    It warns if the environment cannot use a GPU of this machine, and still runs the command.
    """
    from envsmith.building.activation import run_in
    from envsmith.building.places import find_environment
    from envsmith.workflows.gpu_warning import warn_of_gpus

    words = words[1:] if words[0] == "--" else words
    if not words:
        raise InputError("there is no command to run", hint="write it after --, like -- python train.py")
    settings = load_settings()
    environment = find_environment(reference, settings, output.choose)
    warn_of_gpus(environment, settings, output.message)
    raise Exit(run_in(environment, words))
