"""The checks of an environment that has just been built or changed."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

from envsmith.building.environment import verified_mark
from envsmith.building.layout import Layout
from envsmith.building.places import is_writable
from envsmith.building.verification import sought_path
from envsmith.errors import BuildError
from envsmith.hardware.detect.host import Host
from envsmith.locks.lock import Lock
from envsmith.model import Finding, Gpu
from envsmith.resolver.resolve import judge_stack
from envsmith.system.progress import Progress
from envsmith.verifying.built import subjects_of
from envsmith.verifying.cpu import check_all_on_cpu, remaining
from envsmith.verifying.gpu import check_on_gpus
from envsmith.verifying.together import as_kept_apart
from envsmith.workflows.host import objections_here
from envsmith.workflows.resolving import current_matrix


def errors_among(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def check_or_undo(lock: Lock, layout: Layout, progress: Progress, *, apart: bool) -> tuple[Finding, ...]:
    """Raises if a check fails, which undoes the transaction that this is called in."""
    findings = check_cpu(lock, layout, progress, apart=apart)
    if errors := errors_among(findings):
        lines = ["\n  ".join([error.message, *error.evidence]) for error in errors]
        message = "\n".join(["the new environment failed its checks, so the build was undone.", *lines])
        hint = "drop or pin the package that the error names; --no-verify keeps the environment to look into"
        raise FailedChecks(message, hint=hint, code=errors[0].code)
    return findings


class FailedChecks(BuildError):
    """The packages were installed, and the framework then did not work."""


def check_cpu(lock: Lock, layout: Layout, progress: Progress, *, apart: bool) -> tuple[Finding, ...]:
    """With `apart`, the frameworks need not work in one process."""
    subjects, sought = subjects_of(lock, layout), sought_path(layout.prefix)
    if is_writable(sought.parent):
        subjects = [replace(e, variables=e.variables | {"PROBE_SOUGHT": str(sought)}) for e in subjects]
    with progress.step("Checking that it trains"):
        findings = tuple(each for found in check_all_on_cpu(subjects) for each in found)
    findings = tuple(map(as_kept_apart, findings)) if apart else findings
    if not errors_among(findings):
        from envsmith.workflows.extensions import check_after_build

        with progress.step("Checking the compiler and extensions") if lock.stack.compiler else nullcontext():
            findings += tuple(check_after_build(lock, layout))
    if not errors_among(findings) and not any(each.code == "check-remaining" for each in findings):
        with suppress(OSError):  # A read-only environment gets no mark, and is checked each time.
            verified_mark(layout.prefix).touch()
    return findings


def check_gpus(lock: Lock, layout: Layout, host: Host, progress: Progress) -> list[Finding]:
    subjects = [subject for subject in subjects_of(lock, layout) if subject.has_kernels]
    if not (lock.target.gpus and subjects):
        return []

    def serves(gpu: Gpu) -> bool:
        return not objections_here(lock, gpu, host)

    findings: list[Finding] = []
    tried = {gpu.compute_capability for gpu in host.gpus if serves(gpu)}
    if tried:
        here = replace(host.as_target(), gpus=tuple(filter(serves, host.gpus)))
        compiles = judge_stack(lock.stack, here, current_matrix()).verdict == "jit"
        slow = " (the driver compiles kernels now, which can take many minutes)" if compiles else ""
        subjects = [replace(each, compiles_kernels=each.compiles_kernels or compiles) for each in subjects]
        with progress.step(f"Checking on the GPU{slow}"):
            findings += check_on_gpus(dict.fromkeys(here.gpus, subjects), host)
    if untried := [gpu.name for gpu in lock.target.gpus if gpu.compute_capability not in tried]:
        findings.append(remaining(f"Nothing was computed on {' or '.join(untried)}", subjects[0]))
    return findings
