"""What `add`, `drop` and `upgrade` share: their options, and how a change is shown."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from envsmith.cli import findings, output, progress, resolutions
from envsmith.cli.options import AsJson, Yes, output_option
from envsmith.system.files import from_here
from envsmith.system.secrets import redact
from envsmith.system.settings import load_settings
from envsmith.system.shell import command_line

if TYPE_CHECKING:
    from envsmith.workflows.changing.apply import Changed
    from envsmith.workflows.changing.current import Current, Proposal


@dataclass(frozen=True, kw_only=True)
class ChangeOptions:
    folder: Annotated[
        Path | None, output_option("DIR", "Write the lock here, now and after later changes.")
    ] = None
    dry_run: Annotated[bool, Option("--dry-run", help="Show the difference, and change nothing.")] = False
    no_verify: Annotated[bool, Option("--no-verify", help="Skip the checks at the end.")] = False
    yes: Yes = False
    as_json: AsJson = False


def run_change(
    words: Sequence[str],
    propose: Callable[["Current"], "Proposal"],
    options: ChangeOptions,
    *,
    ask_servers: bool = False,
    kernelspec: bool = False,
) -> None:
    """`words` are the command, the environment and what is asked of it."""
    from envsmith.building.places import find_prefix
    from envsmith.workflows.changing.apply import Changer

    def confirm(reason: str) -> bool:
        question = f"{output.wrap(reason)}.\nGo on?"
        return options.yes or (sys.stdin.isatty() and typer.confirm(question, err=True))

    reference, settings = words[1], replace(load_settings(), reuse_answers=not ask_servers)
    changer = Changer(
        settings=settings,
        progress=progress.for_stderr(),
        confirm=confirm,
        command=command_line(["envsmith", *map(redact, words)]),
        lock_folder=options.folder,
        check=not options.no_verify,
        dry_run=options.dry_run,
        kernelspec=kernelspec,
    )
    changed = changer.change(find_prefix(reference, settings, output.choose), reference, propose)
    if options.as_json:
        output.result_json(changed.to_json())
    else:
        _show(changed, dry_run=options.dry_run)
    findings.exit_on_errors(changed.findings)


def _show(changed: "Changed", *, dry_run: bool) -> None:
    name = changed.environment.name
    resolutions.show_warnings(changed.warnings)
    if changed.findings:
        output.result(findings.describe_findings(changed.findings, brief=True) + "\n")
    if changed.changes:
        lead = f"This would change {name}:" if dry_run else f"Changed {name}:"
        output.result("\n  ".join([lead, *changed.changes]))
    elif changed.changed:
        output.result(f"Noted that in the lock of {name}. Its packages stay as they are.")
    else:
        output.result(f"The packages of {name} are already as asked; nothing changed.")
    if changed.changed and changed.recipe:
        output.result(f"Updated the recipe {from_here(changed.recipe)}.")
    if changed.changed:
        from envsmith.building.environment import OWN_FOLDER

        output.result(
            f"Its lock is in {from_here(changed.lock_folder or changed.environment.prefix / OWN_FOLDER)}."
        )
    if changed.kernelspec:
        output.result(f"In Jupyter, choose the kernel {changed.kernelspec}.")
    for remark in changed.remarks:
        output.result(remark)
