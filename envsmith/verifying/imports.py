"""Which of a project's imports fail in its environment. Only other people's packages are imported."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from envsmith.model import Finding, Use
from envsmith.system import process
from envsmith.system.faults import escaped
from envsmith.system.time_limits import seconds_for
from envsmith.verifying.habits import habits_of
from envsmith.verifying.probing import CHECK_SECONDS
from envsmith.verifying.subject import Subject

_PROBE = Path(__file__).with_name("probes") / "probe_imports.py"
_MARK = "envsmith-import "
_MOST_IMPORTS = 500
_LONGEST_ERROR = 200


def check_imports(subject: Subject, imports: Sequence[Use]) -> list[Finding]:
    imports = imports[:_MOST_IMPORTS]
    errors = _errors(subject, [use.name for use in imports])
    unmet = [f"{use.place} imports {use.name}: {errors[use.name]}" for use in imports if errors[use.name]]
    if not unmet:
        message = "Each package that the project's code imports can be imported."
        return [Finding(code="imports-met", severity="info", message=message)]
    return [
        Finding(
            code="import-unmet",
            severity="warning",
            message="These imports of the project's code fail in this environment.",
            evidence=tuple(unmet),
            fix="repeat the command with --pip or --conda for each package that your scripts need",
        )
    ]


def _errors(subject: Subject, modules: list[str]) -> dict[str, str]:
    """Empty for a module that imports. One that ends the process is noted, and the rest go on."""
    errors: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        env = subject.variables | dict.fromkeys(habits_of(subject.framework).home_variables, scratch)
        env |= {"CUDA_VISIBLE_DEVICES": "-1", "PYTHONIOENCODING": "utf-8"}
        while waiting := [name for name in modules if name not in errors]:
            command: list[str | Path] = [subject.python, _PROBE, *waiting]
            outcome = process.run(
                command, env=env, cwd=Path(scratch), timeout=seconds_for("CHECK", CHECK_SECONDS)
            )
            lines = (line for line in outcome.stdout.splitlines() if line.startswith(_MARK))
            for name, error in (json.loads(line.removeprefix(_MARK)) for line in lines):
                errors[name] = escaped(" ".join(error.split())[:_LONGEST_ERROR])
            left = [name for name in waiting if name not in errors]
            if outcome.timed_out:
                errors |= dict.fromkeys(left, "the check ran out of time")
            elif left:
                errors[left[0]] = f"it ended Python, with status {outcome.returncode}"
    return errors
