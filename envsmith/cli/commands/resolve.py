"""envsmith resolve: the verdict, offline."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from envsmith.cli import inputs, output, resolutions
from envsmith.cli.options import AsJson, StackOptions, grouped, option
from envsmith.errors import IncompatibleError, InputError
from envsmith.model import Json, Resolution

EXAMPLES = output.examples(
    "envsmith resolve --tf 1.14",
    "envsmith resolve --tf 2.10 --gpu 'RTX 4090' --explain",
    "envsmith resolve --tf latest --gpu V100,A100 --driver 470.82 --json",
    "envsmith resolve --torch 1.10 --gpu A100",
    "envsmith resolve --tf 2.15 --torch latest --gpu A100",
    "envsmith resolve --from requirements.txt --gpu T4",
    "envsmith resolve --lock locks/tf1.14-cuda10.0 --gpu A100",
)


@grouped
def command(
    options: StackOptions,
    lock: Annotated[
        Path | None, option("--lock", "DIR", "Judge this lock, or this environment's, for the target.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show each rule with its evidence.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether a framework runs on a target: with what, or why not and what to do instead. Offline."""
    from envsmith.workflows.resolving import resolve_request

    def described(resolution: Resolution) -> Json:
        return resolution.to_json() | (
            {"rules": [rule.to_json() for rule in resolution.rules]} if explain else {}
        )

    answers: dict[str | None, Resolution]
    if lock:
        answers = {None: _judged(lock, options)}
    else:
        asked = inputs.asked_from(options)
        aims = inputs.aims_from(asked, options)
        answers = {
            dict(a.target.options).get("--target"): resolve_request(asked.request, a.target) for a in aims
        }
    if as_json:
        each = {name: described(resolution) for name, resolution in answers.items()}
        output.result_json({"targets": each} if len(each) > 1 else each.popitem()[1])
    else:
        for number, (name, resolution) in enumerate(answers.items()):
            if len(answers) > 1:
                output.result("\n" * bool(number) + f"[{name}]")
            resolutions.show(resolution, explain=explain)
    if not all(resolution.stack for resolution in answers.values()):
        raise Exit(IncompatibleError.exit_code)


def _judged(lock: Path, options: StackOptions) -> Resolution:
    from envsmith.system.settings import load_settings
    from envsmith.workflows.sharing import resolve_lock

    if options != StackOptions(where=options.where):
        hint = "keep only the options that describe the target, such as --gpu and --driver"
        raise InputError("--lock is judged as it is", hint=hint)
    return resolve_lock(lock, inputs.target_from(options.where), load_settings())
