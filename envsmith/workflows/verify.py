"""Verifying any environment: what its files show, then what running it shows. No package is changed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from envsmith.building.drift import find_drift
from envsmith.building.environment import OWN_FOLDER, Environment, read_environment, record_path
from envsmith.building.link_scripts import skipped_scripts
from envsmith.building.verification import note_verification
from envsmith.hardware.detect.host import Host, detect_host
from envsmith.hardware.detect.memory import gpu_memory_holders
from envsmith.matrix.late_libraries import late_libraries
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Finding, Gpu, Target
from envsmith.released import FRAMEWORK
from envsmith.system.progress import Progress
from envsmith.system.shell import command_line
from envsmith.system.versions import at_least, numbers
from envsmith.verifying import presence
from envsmith.verifying.cpu import check_all_on_cpu, remaining
from envsmith.verifying.extensions import Host as ExtensionHost
from envsmith.verifying.gpu import check_on_gpus
from envsmith.verifying.gpu_memory import memory_findings
from envsmith.verifying.inspection import Inspection, inspect
from envsmith.verifying.installation import read_installations
from envsmith.verifying.installed_build import InstalledBuild
from envsmith.verifying.subject import Subject, naming
from envsmith.verifying.toolchain import check_compiler
from envsmith.workflows.extensions import check_installed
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
        matrix, locked = current_matrix(), ours.lock.stack.releases if ours else {}
        installations = read_installations(prefix, activate=ours is None)
        findings += presence.absences(installations, locked, target, matrix)
        inspections = _inspect_all(presence.builds_to_check(installations, locked, matrix), target, matrix)
    findings += skipped_scripts(prefix) if record_path(prefix).is_file() else ()
    findings += _run(inspections, target, host, progress) if inspections else ()
    findings += _extensions(inspections, ours, target, findings, progress) if inspections else ()
    if require_gpu and not any(finding.code == "gpu-computes" for finding in findings):
        findings.append(_no_gpu_computed(host))
    if ours:
        note_verification(prefix, findings)
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: _ORDER.index(finding.severity)))


def _inspect_all(builds: list[InstalledBuild], target: Target, matrix: Matrix) -> list[Inspection]:
    fix = presence.rebuilding(builds, target, matrix) if builds else ""
    found = [inspect(each, target, matrix.of(each.installation.framework.name), fix) for each in builds]
    # Release 0.1.0 called TensorFlow's CPU build an error whatever lay beside it, and programs rely on that.
    for index, each in enumerate(found):
        if each.installation.framework.name != FRAMEWORK and any(other.build.kernels for other in found):
            found[index] = replace(each, findings=tuple(presence.tolerating_the_cpu(each.findings)))
    return found


def _run(inspections: list[Inspection], target: Target, host: Host, progress: Progress) -> Iterator[Finding]:
    """What running them shows, with what their files showed."""
    here, python = host.as_target(), inspections[0].installation.python_version
    if not at_least(python, packaging_facts().oldest_python):
        yield from (finding for each in inspections for finding in each.findings)
        message = f"Nothing was run: the checks do not work on Python {python}."
        yield Finding(code="check-skipped", severity="info", message=message)
        return
    subjects = [_subject(each, target, here) for each in inspections]
    with progress.step("Checking that it trains"):
        *alone, together = check_all_on_cpu(subjects)
    users: dict[Gpu, list[Subject]] = {}
    for inspection, subject, ran in zip(inspections, subjects, alone, strict=True):
        yield from _reconciled(naming(subject, inspection.findings, subjects), ran)
        if subject.has_kernels and not any(e.code in ("import-failed", "missing-cuda-library") for e in ran):
            for gpu in dict.fromkeys(here.gpus):
                if inspection.serves(gpu, here, current_matrix()):
                    users.setdefault(gpu, []).append(subject)
    yield from together
    with_kernels = [each for each in subjects if each.has_kernels]
    if users:
        with progress.step("Checking on the GPU"):
            yield from check_on_gpus(users, host, among=subjects)
    elif with_kernels:
        yield from memory_findings([each.framework for each in with_kernels], gpu_memory_holders())
    present = {gpu.compute_capability for gpu in here.gpus}
    if with_kernels and (absent := [g.name for g in target.gpus if g.compute_capability not in present]):
        yield remaining(f"Nothing was computed on {' or '.join(absent)}", subjects[0])


def _extensions(
    inspections: list[Inspection],
    ours: Environment | None,
    target: Target,
    so_far: list[Finding],
    progress: Progress,
) -> list[Finding]:
    hosts = [
        ExtensionHost(_subject(each, target, target), folder, each.build.cuda)
        for each in inspections
        if (folder := each.installation.folder)
    ]
    imports = any(each.code == "trains" for each in so_far) and all(e.code != "import-failed" for e in so_far)
    lock, packages = ours.lock if ours else None, inspections[0].installation.packages
    with progress.step("Checking its extensions"):
        own = [check_compiler(ours.lock, ours.layout)] if ours and ours.lock.stack.compiler else []
        return own + check_installed(packages, hosts, target, lock, load=imports)


def _subject(inspection: Inspection, target: Target, here: Target) -> Subject:
    installation, build, plan = inspection.installation, inspection.build, inspection.plan
    cuda, cudnn = (each and each.version for each in ((plan.toolkit, plan.cudnn) if plan else (None, None)))
    return Subject(
        framework=installation.framework,
        prefix=installation.prefix,
        python=installation.python,
        variables=installation.variables,
        bridged_release=installation.bridged_release,
        has_kernels=bool(build.kernels and target.gpus),
        libraries=(*build.loads, *build.bundles) if target.gpus else (),
        cuda=cuda,
        cudnn=min(filter(None, (cudnn, build.cudnn)), key=numbers, default=None),
        late_libraries=late_libraries(build.platform, cuda, cudnn),
        links_driver=build.links_driver,
        self_contained=record_path(installation.prefix).is_file(),
        compiles_kernels=inspection.compiles_for(here),
    )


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
    effects = [
        each for each in later_errors if each.code in ("import-failed", "training-failed", "companion-failed")
    ]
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
        fix = command_line(["envsmith", "add", prefix, "--installed"])
        yield Finding(code="lock-drift", severity="warning", message=message, evidence=drift.added, fix=fix)


def _no_gpu_computed(host: Host) -> Finding:
    message, fix = "Nothing could be computed on this machine's GPU.", "mend the other errors"
    if not host.gpus:
        message = "This machine has no GPU."
        fix = "run it where there is a GPU; in Slurm, ask for one with --gres"
    return Finding(code="no-gpu", severity="error", message=message, fix=fix)
