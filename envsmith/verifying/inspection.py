"""Every cause that an environment's files show, whether or not its framework can be imported."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from envsmith.matrix.curated import for_release
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.matrix.variants import CPU
from envsmith.model import Finding, Gpu, Note, Request, Severity, Target
from envsmith.resolver.judgement import judge_plan
from envsmith.resolver.plan import Plan, make_plan
from envsmith.resolver.rules.code import compiled_groups
from envsmith.resolver.rules.field import as_note, known_issues
from envsmith.system.shell import command_line
from envsmith.system.versions import numbers
from envsmith.verifying import cuda_files
from envsmith.verifying.habits import habits_of
from envsmith.verifying.installation import Installation, distributions_in
from envsmith.verifying.installed_build import InstalledBuild
from envsmith.verifying.loader import Loader, loader_for
from envsmith.verifying.packages import out_of_step, package_findings
from envsmith.verifying.windows import windows_findings
from envsmith.verifying.xla import find_ptxas, xla_findings

# An older toolkit with the same names often works, and here it is already installed.
_ONLY_UNTESTED = ("toolkit-too-old",)
_OF_LIBRARIES = ("missing-cuda-library", "cudnn-version-mismatch")


@dataclass(frozen=True, kw_only=True)
class Inspection:
    installation: Installation
    findings: tuple[Finding, ...]
    build: Build
    plan: Plan | None
    """The build with the libraries that it would get."""

    def serves(self, gpu: Gpu, machine: Target, matrix: Matrix) -> bool:
        if self.plan is None:
            return False
        reasons = _reasons(self.plan, replace(machine, gpus=(gpu,)), matrix.of(self.plan.framework.name))
        return all(reason.code in _ONLY_UNTESTED for reason in reasons)

    def compiles_for(self, machine: Target) -> bool:
        plan = self.plan
        return bool(plan and any(compiled_groups(plan, gpu.compute_capability) for gpu in machine.gpus))


def inspect(installed: InstalledBuild, target: Target, matrix: Matrix, fix: str) -> Inspection:
    """`fix` is the command that builds a sound environment of the same releases."""
    installation, build, binaries = installed.installation, installed.build, installed.binaries
    findings = list(_cpu_over_gpu(build, installation, target))
    on_gpu = replace(target, gpus=target.gpus if build.kernels or not findings else ())
    only = replace(matrix, builds=matrix.builds | {build.version: [build._replace(own=False)]})
    release = f"latest+{CPU}" if build.variant == CPU else "latest"
    plan = make_plan(
        build.version, Request.of(matrix.framework.name, release, flavor=build.flavor), on_gpu, only
    )
    loader = loader_for(installation, binaries)
    if installation.platform.windows:
        findings += windows_findings(installation, binaries, loader, fix)
    if build.kernels:
        build = cuda_files.without_unused(build, binaries, loader, habits_of(matrix.framework))
        plan, on_libraries = _with_libraries(plan, build, installation, loader, target, fix)
        findings += on_libraries
    plan = replace(plan, build=build if plan.build else None)
    findings += [*_other_copies(installation), *package_findings(build, installation, matrix)]
    findings += out_of_step(installation, "error" if target.gpus else "warning", fix)

    def finding(note: Note, severity: Severity) -> Finding:
        message = f"{matrix.framework.title} {build.version}: {note.message}"
        return Finding(code=note.code, severity=severity, message=message, evidence=note.evidence, fix=fix)

    reasons = _reasons(plan, on_gpu, matrix)
    refusals = [finding(each, "warning" if each.code in _ONLY_UNTESTED else "error") for each in reasons]
    issues = known_issues(plan, on_gpu, matrix) if not reasons else ()
    # One that a variant avoids is worth a word, since building again takes that variant if there is one.
    findings += [finding(as_note(each), "warning") for each in issues if each.effect == "avoid"]
    on_a_gpu = plan.toolkit or (plan.build and build.kernels and not build.cuda)
    return Inspection(
        installation=installation,
        findings=(*refusals, *findings),
        build=build,
        plan=plan if on_a_gpu else None,
    )


def _reasons(plan: Plan, target: Target, matrix: Matrix) -> list[Note]:
    unread = plan.build and not plan.build.cuda
    reasons = judge_plan(plan, target, matrix).reasons
    return [each for each in reasons if not (unread and each.code in _OF_LIBRARIES)]


def _with_libraries(
    plan: Plan, build: Build, installation: Installation, loader: Loader, target: Target, fix: str
) -> tuple[Plan, list[Finding]]:
    """The plan with the libraries that the loader would take, and what is wrong with those."""
    files, findings = cuda_files.find_cuda_files(build, installation, loader), list[Finding]()
    if target.gpus or files.found:
        severity: Severity = "error" if target.gpus else "warning"
        findings += cuda_files.library_findings(files, build, installation, loader, severity, fix)
    if not target.gpus:
        return plan, findings
    if not build.cuda:
        message = (
            f"This build of {plan.title} does not say which CUDA it was made for, so only a run on the "
            "GPU can show that its libraries and the driver suit it."
        )
        unread = Finding(code="cuda-unknown", severity="warning", message=message, fix=fix)
        return replace(plan, toolkit=None, cudnn=None), [*findings, unread]
    toolkit = files.toolkit or plan.toolkit
    for xla in for_release(habits_of(plan.framework).xla, build.version):
        ptxas = find_ptxas(build, installation, xla)
        findings += xla_findings(build, installation, xla, ptxas, fix)
        compiler = ptxas.cuda if ptxas and plan.framework.compiles_at_run_time else None
        if toolkit and compiler and numbers(compiler)[0] <= numbers(toolkit.version)[0]:
            toolkit = toolkit._replace(version=compiler)  # Its ptxas decides which GPUs it knows.
    return replace(plan, toolkit=toolkit, cudnn=files.cudnn or plan.cudnn), findings


def _other_copies(installation: Installation) -> Iterator[Finding]:
    """pip replaces what it finds in its own folder, but an egg brings a folder of its own."""
    first, *others = copies = installation.copies
    root, framework = installation.prefix.resolve(), installation.framework
    # An environment's own copy is meant to hide the system's.
    if not any(each.suffix == ".egg" or each.resolve().is_relative_to(root) for each in others):
        return
    egg = next((each for each in copies if each.suffix == ".egg"), None)
    evidence = []
    for place in copies:
        named = [f"{name} {found.version}" for name, found in distributions_in(place, framework).items()]
        evidence.append(f"{' and '.join(named) or framework.title} is in {place}")
    yield Finding(
        code=f"second-{framework.name}",
        severity="error" if first == egg else "warning",
        message=f"There is more than one {framework.title}, and Python imports the one in {first}.",
        evidence=tuple(evidence),
        fix=f"unless it is the one that you want, delete {egg} and its line in easy-install.pth"
        if egg
        else "uninstall the one that you do not want, or take its folder off Python's path",
    )


def _cpu_over_gpu(build: Build, installation: Installation, target: Target) -> Iterator[Finding]:
    assert installation.folder
    names = list(distributions_in(installation.folder, installation.framework))
    others = [name for name in names if name != build.distribution]
    with_gpu = [name for name in names if name in habits_of(installation.framework).gpu_distributions]
    if build.kernels or not others or not with_gpu:
        return
    pip = [installation.python, "-m", "pip"]
    again = f"{with_gpu[0]}=={installation.packages[with_gpu[0]].version}"
    yield Finding(
        code="cpu-only-build",
        severity="error" if target.gpus else "warning",
        message=f"A CPU build was installed over {with_gpu[0]}, and has replaced its files.",
        evidence=(
            *(f"{name} {installation.packages[name].version} is installed" for name in names),
            "the files have no CUDA kernels",
        ),
        fix=f"{command_line([*pip, 'uninstall', '-y', *names])} && "
        f"{command_line([*pip, 'install', '--no-deps', again])}",
    )
