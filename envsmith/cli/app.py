"""The program: its table of commands, and the one place where errors become exit codes."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from envsmith.cli import output
from envsmith.cli.signals import stop_cleanly_on_signals
from envsmith.errors import EnvsmithError, InputError, from_os_error

# Each is a module in cli/commands with a function `command`, or a Typer `group`.
COMMANDS = (
    "detect",
    "resolve",
    "lock",
    "create",
    "add",
    "drop",
    "upgrade",
    "run",
    "shell",
    "list",
    "show",
    "remove",
    "cache",
    "verify",
    "diagnose",
    "recipe",
    "pack",
    "export",
    "matrix",
)
_EXAMPLES = output.examples(
    "envsmith create --tf 1.14 --gpu auto",
    "envsmith resolve --tf 2.10 --gpu 'RTX 4090' --explain",
    "envsmith run tf1.14-cuda10.0 -- python train.py",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.result(f"envsmith {version('envsmith')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Build a TensorFlow, PyTorch or JAX environment that runs on your NVIDIA GPU, or learn why none can."""


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="envsmith",
        callback=_root,
        epilog=_EXAMPLES,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        module = import_module(f"envsmith.cli.commands.{name}")
        if hasattr(module, "group"):
            app.add_typer(module.group, name=name, no_args_is_help=True)
        else:
            app.command(name, epilog=module.EXAMPLES, **getattr(module, "SETTINGS", {}))(module.command)
    return app


def _undo_unfinished_changes() -> None:
    from envsmith.building import known_prefixes

    for prefix in known_prefixes.remembered("unfinished"):
        from envsmith.building.transaction import recover

        if recover(prefix):
            output.message(f"Undid an unfinished change to {prefix}.")


def _run(arguments: list[str]) -> int:
    _undo_unfinished_changes()
    # Only the command that was asked for is loaded: loading all takes longer than a whole `resolve`.
    names = (arguments[0],) if arguments and arguments[0] in COMMANDS else COMMANDS
    try:
        status = build_app(names)(arguments, prog_name="envsmith", standalone_mode=False)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        if type(error).__name__ == "NoArgsIsHelpError":
            output.message(error.format_message())
            return InputError.exit_code
        context = getattr(error, "ctx", None)
        hint = f"see `{context.command_path if context else 'envsmith'} --help`"
        raise InputError(error.format_message(), hint=hint, code="bad-usage") from None
    return status if isinstance(status, int) else 0


def _run_and_report(arguments: list[str]) -> int:
    try:
        return _run(arguments)
    except BrokenPipeError:
        raise
    except (EnvsmithError, OSError) as caught:
        error = caught if isinstance(caught, EnvsmithError) else from_os_error(caught)
        own = arguments[: arguments.index("--")] if "--" in arguments else arguments
        output.error(error, as_json="--json" in own)
        return error.exit_code


def exit_code_of(arguments: list[str]) -> int:
    stop_cleanly_on_signals()
    output.prepare_streams()
    try:
        status = _run_and_report(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        output.discard(sys.stdout)
        return 1
    return status
