"""Verifying any environment: what its files show, then what running it shows. Nothing is changed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from envsmith.building.drift import find_drift
from envsmith.building.environment import OWN_FOLDER, Environment, read_environment, record_path
from envsmith.hardware.detect.host import Host, detect_host
from envsmith.hardware.detect.memory import gpu_memory_holders
from envsmith.matrix.late_libraries import late_libraries
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Finding, Target
from envsmith.system.progress import Progress
from envsmith.system.shell import command_line
from envsmith.system.versions import at_least
from envsmith.verifying.cpu import check_on_cpu, remaining
from envsmith.verifying.gpu import check_on_gpus
from envsmith.verifying.gpu_memory import memory_findings
from envsmith.verifying.inspection import Inspection, inspect
from envsmith.verifying.installation import Installation, read_installation
from envsmith.verifying.subject import Subject
from envsmith.workflows.resolving import current_matrix

_ORDER = ("error", "warning", "info")


def verify_environment(
    prefix: Path, target: Target | None, progress: Progress, *, require_gpu: bool = False
) -> tuple[Finding, ...]:
    """The default target is this machine or, if that has no GPU, the one that it was built for."""
    host, ours = detect_host(), read_environment(prefix)
    here = host.as_target()
    findings = list(_drift(ours)) if ours else []
    if target is None:
        target = here
        if ours and not (host.gpus and ours.lock.target.gpus):
            gpus = ours.lock.target.gpus
            options = tuple(("--gpu", str(gpu.compute_capability)) for gpu in gpus) or (("--gpu", "none"),)
            target = replace(here, gpus=gpus, driver=None, options=options)
        if host.problem:
            code, message = host.problem.code, host.problem.message
            fix = "repair the NVIDIA driver until nvidia-smi works"
            findings.append(Finding(code=code, severity="error", message=message, fix=fix))
    if ours and not ours.python.exists():
        return tuple(findings)
    with progress.step("Reading the environment's files"):
        matrix = current_matrix()
        installation = read_installation(prefix, matrix.framework, activate=ours is None)
        inspection = inspect(installation, target, matrix)
    ran = list(_run(installation, inspection, target, host, progress))
    findings = _reconciled([*findings, *inspection.findings], ran)
    if require_gpu and not any(finding.code == "gpu-computes" for finding in findings):
        findings.append(_no_gpu_computed(host))
    return tuple(sorted(findings, key=lambda finding: _ORDER.index(finding.severity)))


def _run(
    installation: Installation, inspection: Inspection, target: Target, host: Host, progress: Progress
) -> Iterator[Finding]:
    build, matrix, here = inspection.build, current_matrix(), host.as_target()
    if build is None:
        return
    cuda, cudnn = (inspection.plan.toolkit, inspection.plan.cudnn) if inspection.plan else (None, None)
    subject = Subject(
        framework=installation.framework,
        prefix=installation.prefix,
        python=installation.python,
        variables=installation.variables,
        bridged_release=installation.bridged_release,
        libraries=build.loads if target.gpus else (),
        late_libraries=late_libraries(build.platform, cuda and cuda.version, cudnn and cudnn.version),
        links_driver=build.links_driver,
        self_contained=record_path(installation.prefix).is_file(),
        compiles_kernels=inspection.compiles_for(here),
    )
    if not at_least(installation.python_version, packaging_facts().oldest_python):
        message = f"Nothing was run: the checks do not work on Python {installation.python_version}."
        yield Finding(code="check-skipped", severity="info", message=message)
        return
    with progress.step("Checking that it trains"):
        on_cpu = check_on_cpu(subject)
    yield from on_cpu
    if not target.gpus or not build.kernels:
        return
    served = [gpu for gpu in here.gpus if inspection.serves(gpu, here, matrix)]
    if served and not any(each.code in ("import-failed", "missing-cuda-library") for each in on_cpu):
        with progress.step("Checking on the GPU"):
            yield from check_on_gpus({gpu: [subject] for gpu in served}, host)
    else:
        yield from memory_findings([subject.framework], gpu_memory_holders())
    present = {gpu.compute_capability for gpu in here.gpus}
    if absent := [gpu.name for gpu in target.gpus if gpu.compute_capability not in present]:
        yield remaining(f"Nothing was computed on {' or '.join(absent)}", subject)


def _reconciled(read: list[Finding], ran: list[Finding]) -> list[Finding]:
    """Running the framework decides whether a library is missing, and its files say best why."""
    findings, outcomes = [*read, *ran], {each.code for each in ran}
    missing = [each for each in findings if each.code == "missing-cuda-library"]
    dropped = missing[1:]
    if "missing-cuda-library" in outcomes:
        dropped += [each for each in ran if each.code == "libraries-load"]
    elif "libraries-load" in outcomes:
        dropped = missing
    later_errors = [each for each in findings if each.severity == "error"][1:]
    effects = [each for each in later_errors if each.code in ("import-failed", "training-failed")]
    return [
        replace(each, fix=f"mend the other errors first; {each.fix}") if each in effects else each
        for each in findings
        if each not in dropped
    ]


def _drift(environment: Environment) -> Iterator[Finding]:
    drift, prefix = find_drift(environment), environment.prefix
    fix = command_line(["envsmith", "create", "--lock", prefix / OWN_FOLDER, "-p", prefix, "--yes"])
    if drift.changed:
        message = "The environment no longer matches its lock."
        yield Finding(code="lock-drift", severity="error", message=message, evidence=drift.changed, fix=fix)
    if drift.added:
        message = "Packages were installed after the build, and the lock does not have them."
        fix = "add them to the request with --pip or --conda, and create it again"
        yield Finding(code="lock-drift", severity="warning", message=message, evidence=drift.added, fix=fix)


def _no_gpu_computed(host: Host) -> Finding:
    message, fix = "Nothing could be computed on this machine's GPU.", "mend the other errors"
    if not host.gpus:
        message = "This machine has no GPU."
        fix = "run it where there is a GPU; in Slurm, ask for one with --gres"
    return Finding(code="no-gpu", severity="error", message=message, fix=fix)
