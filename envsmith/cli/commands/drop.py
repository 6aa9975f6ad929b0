"""envsmith drop: take packages out of an environment and its lock."""

from typing import Annotated

from typer import Argument

from envsmith.cli import output
from envsmith.cli.changes import ChangeOptions, run_change
from envsmith.cli.options import EnvironmentReference, grouped

EXAMPLES = output.examples("envsmith drop mine tqdm", "envsmith drop mine pandas --dry-run")


@grouped
def command(
    reference: EnvironmentReference,
    names: Annotated[list[str], Argument(metavar="NAME...", help="Packages that you asked for.")],
    options: ChangeOptions,
) -> None:
    """Take packages out of an environment and its lock, with whatever only they needed."""
    from envsmith.workflows.changing.dropping import drop

    run_change(["drop", reference, *names], lambda current: drop(current, names), options)
