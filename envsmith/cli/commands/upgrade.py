"""envsmith upgrade: later versions for an environment and its lock."""

from typing import Annotated

from typer import Argument

from envsmith.cli import output
from envsmith.cli.changes import ChangeOptions, run_change
from envsmith.cli.options import EnvironmentReference, RequestOptions, grouped, option
from envsmith.matrix.frameworks import framework_named

EXAMPLES = output.examples(
    "envsmith upgrade mine tqdm", "envsmith upgrade mine --dry-run", "envsmith upgrade mine --tf 2.10"
)


@grouped
def command(
    reference: EnvironmentReference,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="The packages to upgrade; by default all that you asked for."),
    ] = None,
    tf: Annotated[str | None, option("--tf", "VERSION", "Move the stack to this TensorFlow.")] = None,
    torch: Annotated[str | None, option("--torch", "VERSION", "Move the stack to this PyTorch.")] = None,
    jax: Annotated[str | None, option("--jax", "VERSION", "Move the stack to this JAX.")] = None,
    python: Annotated[str | None, option("--python", "VERSION", "Move the stack to this Python.")] = None,
    options: ChangeOptions = ChangeOptions(),  # noqa: B008
) -> None:
    """Move packages to their latest versions that work. The stack moves only if you name it."""
    from envsmith.workflows.changing.upgrading import upgrade

    releases = RequestOptions(tf=tf, torch=torch, jax=jax).releases
    flags = {framework_named(name).option: release for name, release in releases.items()}
    words = [
        word for flag, value in (flags | {"--python": python}).items() if value for word in (flag, value)
    ]
    run_change(
        ["upgrade", reference, *(names or ()), *words],
        lambda current: upgrade(current, names or (), releases, python),
        options,
        ask_servers=True,
    )
