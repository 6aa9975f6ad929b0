"""Findings on the libraries that cuDNN and NVIDIA's other libraries open only on first use."""

from collections.abc import Iterator
from pathlib import Path

from envsmith.building.environment import OWN_FOLDER
from envsmith.matrix.late_libraries import DRIVER, LateLibrary
from envsmith.model import Finding, Json
from envsmith.system.shell import command_line
from envsmith.verifying.subject import Subject


def part_findings(parts: Json, subject: Subject) -> Iterator[Finding]:
    """`parts` is the answer of probe_parts.py."""
    faults = {late: fault for late in subject.late_libraries if (fault := _fault(late, parts, subject))}
    if parts["aborted"] or any(late.essential for late in faults):
        yield Finding(
            code="missing-cuda-library",
            severity="error",
            message="cuDNN cannot open all of its parts, so a program would die at its first convolution.",
            evidence=tuple(dict.fromkeys([*parts["aborted"].values(), *faults.values()])),
            fix=_fix(list(faults), subject),
        )
    elif faults:
        names = " and ".join(dict.fromkeys(late.name for late in faults))
        yield Finding(
            code="late-library-missing",
            severity="warning",
            message=f"NVIDIA's libraries cannot load the environment's {names}, which they open on "
            "first use. Operations that need it are slower or fail.",
            evidence=tuple(dict.fromkeys(faults.values())),
            fix=_fix(list(faults), subject),
        )


def _fault(late: LateLibrary, parts: Json, subject: Subject) -> str | None:
    said, path = parts["unopened"].get(late.name), parts["opened"].get(late.name)
    if late.real_name == DRIVER:
        # Without a driver it always fails to open. That is a fault only if envsmith's own link is missing.
        unlinked = subject.self_contained and DRIVER not in (said or "")
        return said if parts["driver"] or unlinked else None
    if said:
        return str(said)
    outside = path and not Path(path).is_relative_to(subject.prefix.resolve())
    return f"{late.name} is {path}" if outside and subject.self_contained else None


def _fix(faulty: list[LateLibrary], subject: Subject) -> str:
    if subject.self_contained:
        return command_line(
            ["envsmith", "create", "--lock", subject.prefix / OWN_FOLDER, "-p", subject.prefix]
        )
    links = [
        f"beside {late.by}, put {late.name} or a link to it"
        if late.name == late.real_name
        else f"beside {late.by}, make {late.name} a link to {late.real_name}"
        for late in faulty
    ]
    steps = "; ".join(links) or "reinstall cuDNN, with all of its libraries from one version"
    return f"{steps}; or build an environment with `envsmith create`"
