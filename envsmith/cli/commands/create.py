"""envsmith create: from a request, a lock or a pack to an environment that trains."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from envsmith.cli import findings, inputs, output, progress, resolutions
from envsmith.cli.options import AsJson, NewName, StackOptions, Yes, grouped, option, output_option
from envsmith.errors import IncompatibleError, InputError
from envsmith.spelling.commands import add_words
from envsmith.system.settings import load_settings
from envsmith.system.shell import command_line

if TYPE_CHECKING:
    from envsmith.building.environment import Environment
    from envsmith.workflows.create import Created

EXAMPLES = output.examples(
    "envsmith create --tf 1.14 --gpu auto",
    "envsmith create --tf 2.10 --gpu V100 --pip pandas --conda ffmpeg -n audio",
    "envsmith create --torch 2.7 --gpu V100 --pip torchvision",
    "envsmith create --recipe lab/segmentation",
    "envsmith create --lock locks/tf1.14-cuda10.0 -p ~/scratch/env",
)


@grouped
def command(
    options: StackOptions,
    name: NewName = None,
    prefix: Annotated[Path | None, Option("--prefix", "-p", metavar="DIR", help="Build it here.")] = None,
    folder: Annotated[
        Path | None, output_option("DIR", "Where the lock goes; by default locks/NAME.")
    ] = None,
    lock: Annotated[Path | None, option("--lock", "DIR", "Build just this lock.")] = None,
    pack: Annotated[Path | None, option("--pack", "FILE", "Build just this pack, offline.")] = None,
    kernelspec: Annotated[bool, Option("--kernel", help="Register a Jupyter kernel for it.")] = False,
    no_verify: Annotated[bool, Option("--no-verify", help="Skip the checks at the end.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Resolve, lock, build and verify an environment."""
    from envsmith.workflows.create import Creator, Placement

    def confirm(old: "Environment", changes: list[str]) -> bool:
        if not yes and _names_no_framework(options) and (options.what.pip or options.what.conda):
            raise _meant_add(old, name or str(prefix or old.name), options)
        output.message(
            "\n  ".join([f"{old.prefix} holds {old.description}. Replacing it changes:", *changes])
        )
        return yes or (sys.stdin.isatty() and typer.confirm("Replace it?", err=True))

    placement = Placement(
        name=name, prefix=prefix, lock_folder=folder, kernelspec=kernelspec, check=not no_verify
    )
    creator = Creator(placement, confirm, load_settings(), progress.for_stderr())
    described = options != StackOptions() or folder is not None
    if sum((described, bool(lock), bool(pack))) > 1:
        hint = "leave out the options that describe a request, a target or a lock"
        raise InputError(f"{'--lock' if lock else '--pack'} builds just what it holds", hint=hint)
    if lock:
        created = creator.from_folder(lock)
    elif pack:
        created = creator.from_pack(pack)
    else:
        asked = inputs.asked_from(options)
        aim = inputs.one_aim_from(asked, options)
        if not yes and _names_no_framework(options) and (old := creator.of_another_stack(asked, aim)):
            raise _meant_add(old, name or str(prefix), options)
        created = creator.from_request(asked, aim)
    if as_json:
        output.result_json(created.to_json())
    elif created.built:
        _show(created, named=prefix is None)
    else:
        resolutions.show(created.resolution)
    if created.built is None:
        raise typer.Exit(IncompatibleError.exit_code)
    findings.exit_on_errors(created.built.findings)


def _names_no_framework(options: StackOptions) -> bool:
    what = options.what
    return not (what.releases or what.wheel or what.flavor or what.project or options.named.recipe)


def _meant_add(old: "Environment", reference: str, options: StackOptions) -> InputError:
    """With no framework named, `create` means the latest TensorFlow, which is rarely what is wanted here."""
    what = options.what
    words = add_words(what.pip or (), what.conda or (), what.channel or ())
    add = command_line(["envsmith", "add", reference, *(words or ["PACKAGE"])])
    return InputError(
        f"{reference} exists already, with {old.description}. It was left as it is",
        hint=f"to add packages to it, run `{add}`; to replace it, name a framework or add --yes",
        code="environment-exists",
    )


def _show(created: "Created", *, named: bool) -> None:
    from envsmith.building.activation import usage
    from envsmith.building.environment import verified_mark

    assert created.built
    built, environment = created.built, created.built.environment
    if built.findings:
        output.result(findings.describe_findings(built.findings, brief=True) + "\n")
    if any(finding.severity == "error" for finding in built.findings):
        what = "on the GPU" if verified_mark(environment.prefix).exists() else "its checks"
        output.result(f"{environment.name} failed {what}. It is kept in {environment.prefix}.")
    elif built.changed:
        output.result(f"Built {environment.name} in {environment.prefix}.")
    else:
        output.result(f"{environment.name} in {environment.prefix} is already as asked; nothing changed.")
    if created.lock_folder:
        output.result(f"Its lock is in {created.lock_folder}.")
    ways = usage(environment, named=named)
    if created.kernelspec:
        ways["in Jupyter"] = f"the kernel {created.kernelspec}"
    output.result("\nUse it\n" + output.table([[f"  {way}", line] for way, line in ways.items()]))
