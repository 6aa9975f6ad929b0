"""envsmith show: what an environment is, and why each of its packages is there."""

from typing import TYPE_CHECKING

from envsmith.cli import output
from envsmith.cli.options import AsJson, EnvironmentReference
from envsmith.system.files import from_here
from envsmith.system.settings import load_settings
from envsmith.system.shell import command_line

if TYPE_CHECKING:
    from envsmith.workflows.showing import Shown

EXAMPLES = output.examples("envsmith show mine", "envsmith show ./env --json")


def command(reference: EnvironmentReference, as_json: AsJson = False) -> None:
    """Show how an environment was made, what is in it and why, and whether it fits this machine."""
    from envsmith.building.places import find_environment
    from envsmith.workflows.showing import show_environment

    shown = show_environment(find_environment(reference, load_settings(), output.choose), reference)
    rows = [[each.name, each.version, each.registry, each.why] for each in shown.packages]
    packages = output.table([["PACKAGE", "VERSION", "FROM", "WHY"], *rows])
    facts = [
        [label if number == 0 else "", line]
        for label, lines in _facts(shown, reference).items()
        for number, line in enumerate(lines)
    ]
    output.result_as(as_json, shown.to_json(), f"{packages}\n\n{output.table(facts)}")


def _facts(shown: "Shown", reference: str) -> dict[str, list[str]]:
    from envsmith.building.activation import usage

    environment, here, drift = shown.environment, shown.here, shown.drift
    commit = f", at commit {environment.commit[:12]}" if environment.commit else ""
    fits = [f"fits ({here.verdict})"]
    if here.verdict == "incompatible":
        fits = [
            "does not fit" if here.reasons[0].code != "lock-drift" else "not known",
            *(reason.message for reason in here.reasons),
        ]
        fits += [
            f"For the ways out, run: {command_line(['envsmith', 'resolve', '--lock', environment.prefix])}"
        ]
    elif environment.lock.target.gpus and not here.target.gpus:
        fits = ["has no GPU that envsmith can see, so programs run on the CPU"]
    changes = [*drift.changed, *(f"{each} was installed after the build" for each in drift.added)]
    adopt = f"To adopt what was installed, run: {command_line(['envsmith', 'add', reference, '--installed'])}"
    return {
        "name": [environment.name],
        "prefix": [str(environment.prefix)],
        "Python": [str(environment.python)],
        "in R": [usage(environment, named=True)["in R"]],
        "made by" if shown.is_noted else "same as": [shown.command],
        "changed by": list(shown.later_commands),
        "recipe": [environment.recipe + commit] if environment.recipe else [],
        "lock": [str(from_here(shown.lock_folder))],
        "stack": [environment.lock.describe()],
        "evidence": [shown.stack.describe_evidence()],
        "verified": [_verified(shown, reference)],
        "drift": [*changes, *[adopt] * bool(drift.added)] or ["none; it matches its lock"],
        "this machine": fits,
    }


def _verified(shown: "Shown", reference: str) -> str:
    if (checked := shown.verification) is None:
        return f"not since it was built or changed; run: {command_line(['envsmith', 'verify', reference])}"
    when = checked.when.replace("T", " ").replace("+00:00", " UTC")
    if checked.errors:
        return f"failed on {when}: {', '.join(checked.errors)}"
    return f"passed on {when}, on the {'GPU and the CPU' if checked.on_gpu else 'CPU only'}"
