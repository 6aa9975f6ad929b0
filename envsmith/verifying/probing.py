"""Running the probe in an environment's own Python, in a child process with a time limit."""

import json
import re
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from envsmith import frameworks
from envsmith.model import Json
from envsmith.system import process
from envsmith.system.time_limits import seconds_for
from envsmith.verifying.habits import habits_of
from envsmith.verifying.subject import Subject

_RUNNER = Path(__file__).with_name("probes") / "probe.py"
_MARK = "envsmith-probe "
_SHOWN_LINES = 12
CHECK_SECONDS = 600.0
"""The default time limit of a check. A first import from a cluster's file system takes minutes."""
NO_DRIVER = re.compile(r"libcuda\.so(\.1)?: cannot open|nvcuda\.dll")


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    result: Json = field(default_factory=dict)
    failure: tuple[str, ...] = ()
    """The end of the traceback, or of the log if the process died. Empty if the step passed."""
    log: str = ""


def probe_files(framework: str) -> list[Path]:
    """Copied into one folder, these run without envsmith. probe.py is the program."""
    return [*_RUNNER.parent.glob("*.py"), *_steps_folder(framework).glob("*.py")]


def _steps_folder(framework: str) -> Path:
    return Path(frameworks.__file__).with_name(framework) / "probes"


def run_probe(
    subject: Subject, steps: list[str], *, card: str, seconds: float, libraries: Sequence[str] = ()
) -> dict[str, Step]:
    """The steps that ended, and the one that the process died in. `card` is a GPU's selector, or -1."""
    folders = {"PROBE_STEPS": str(_steps_folder(subject.framework.name))}
    return _run([subject], steps, libraries, folders | {"CUDA_VISIBLE_DEVICES": card}, seconds)


def run_together(
    subjects: Sequence[Subject], steps: list[str], *, card: str, seconds: float
) -> list[tuple[Subject, Step]]:
    """In one process, each step is taken by each framework in turn."""
    named = {subject.framework.name: subject for subject in subjects}
    words = {f"{name}/{step}": (named[name], step) for step in steps for name in named}
    libraries = [f"{name}/{library}" for name, subject in named.items() for library in subject.libraries]
    folders = {f"PROBE_STEPS_{name.upper()}": str(_steps_folder(name)) for name in named}
    ended = _run(subjects, list(words), libraries, folders | {"CUDA_VISIBLE_DEVICES": card}, seconds)
    return [(words[word][0], replace(step, name=words[word][1])) for word, step in ended.items()]


def _run(
    subjects: Sequence[Subject],
    steps: list[str],
    libraries: Sequence[str],
    variables: dict[str, str],
    seconds: float,
) -> dict[str, Step]:
    seconds = seconds_for("CHECK", seconds)
    homes = [name for subject in subjects for name in habits_of(subject.framework).home_variables]
    with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
        env = subjects[0].variables | dict.fromkeys(homes, scratch) | variables
        env |= {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "PYTHONIOENCODING": "utf-8"}
        command: list[str | Path] = [subjects[0].python, _RUNNER, *steps, "--", *libraries]
        outcome = process.run(command, env=env, cwd=Path(scratch), timeout=seconds)
    ended = {}
    for line in outcome.stdout.splitlines():
        if line.startswith(_MARK):
            try:
                result = json.loads(line.removeprefix(_MARK))
            except ValueError:
                continue  # The process died in the middle of the line.
            name, failure = result["step"], _last_lines(result.get("error", ""))
            ended[name] = Step(name=name, result=result, failure=failure, log=outcome.stderr)
    unfinished = [name for name in steps if name not in ended]
    if unfinished and not (outcome.ok and any(step.failure for step in ended.values())):
        failure = (*_last_lines(outcome.tail), _death(outcome, seconds))
        ended[unfinished[0]] = Step(name=unfinished[0], failure=failure, log=outcome.stderr)
    return ended


def _last_lines(text: str) -> tuple[str, ...]:
    # Python underlines a part of each line of a traceback, which would crowd out the lines themselves.
    lines = [line.rstrip() for line in text.splitlines() if line.strip(" \t^~")]
    lines = [line for line in lines if not line.startswith(_MARK)]
    return tuple(line[:500] for line in lines[-_SHOWN_LINES:])


def _death(outcome: process.Outcome, seconds: float) -> str:
    if outcome.timed_out:
        return f"stopped after {seconds:g} seconds (ENVSMITH_CHECK_TIMEOUT allows more)"
    if outcome.returncode < 0:
        return f"the process died: {signal.strsignal(-outcome.returncode)}"
    return f"the process ended with status {outcome.returncode}"
