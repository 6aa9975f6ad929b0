"""envsmith add: more packages for an environment and its lock."""

from typing import Annotated

from typer import Argument, Option

from envsmith.cli import output
from envsmith.cli.changes import ChangeOptions, run_change
from envsmith.cli.options import EnvironmentReference, grouped, option
from envsmith.errors import InputError
from envsmith.spelling.commands import add_words

EXAMPLES = output.examples(
    "envsmith add mine tqdm 'pandas<2'",
    "envsmith add mine --conda ffmpeg",
    "envsmith add mine --installed",
)


@grouped
def command(
    reference: EnvironmentReference,
    specs: Annotated[
        list[str] | None, Argument(metavar="[SPEC]...", help="PyPI packages, folders or URLs, as for pip.")
    ] = None,
    pip: Annotated[list[str] | None, option("--pip", "SPEC", "The same as a SPEC. Repeatable.")] = None,
    editable: Annotated[
        list[str] | None, Option("--editable", "-e", metavar="DIR", help="A project, installed as editable.")
    ] = None,
    conda: Annotated[list[str] | None, option("--conda", "SPEC", "A conda package. Repeatable.")] = None,
    channel: Annotated[
        list[str] | None, option("--channel", "NAME|URL", "One more conda channel. Repeatable.")
    ] = None,
    installed: Annotated[
        bool, Option("--installed", help="Adopt what pip or conda installed after the build.")
    ] = False,
    kernelspec: Annotated[
        bool, Option("--kernel", help="Add ipykernel, and register a Jupyter kernel.")
    ] = False,
    options: ChangeOptions = ChangeOptions(),  # noqa: B008
) -> None:
    """Add packages to an environment and its lock, or change their versions. The stack stays as it is."""
    from envsmith.workflows.changing.adding import add

    wanted = [*(specs or ()), *(pip or ())]
    if not (wanted or editable or conda or installed or kernelspec):
        hint = "name a package, as in `envsmith add ENV tqdm`, or give --installed"
        raise InputError("there is nothing to add", hint=hint, code="bad-usage")
    wanted += [f"-e {each}" for each in editable or ()]
    words = add_words(wanted, conda or (), channel or ())
    run_change(
        ["add", reference, *words, *["--installed"] * installed, *["--kernel"] * kernelspec],
        lambda current: add(
            current, wanted, conda or (), channel or (), installed=installed, kernelspec=kernelspec
        ),
        options,
        kernelspec=kernelspec,
    )
