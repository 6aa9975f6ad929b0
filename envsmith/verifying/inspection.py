"""Every cause that an environment's files show, whether or not its framework can be imported."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from envsmith.building.environment import record_path
from envsmith.building.link_scripts import skipped_scripts
from envsmith.matrix.curated import for_release
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.model import Finding, Gpu, Request, Severity, Target
from envsmith.resolver.judgement import judge_plan
from envsmith.resolver.plan import Plan, make_plan
from envsmith.resolver.rules.code import compiled_groups
from envsmith.spelling.remedies import way_out
from envsmith.system.shell import command_line
from envsmith.system.versions import series
from envsmith.verifying import cuda_files
from envsmith.verifying.habits import habits_of
from envsmith.verifying.installation import Installation, distributions_in, read_build
from envsmith.verifying.loader import loader_for
from envsmith.verifying.packages import package_findings
from envsmith.verifying.windows import windows_findings
from envsmith.verifying.xla import xla_findings

# An older toolkit with the same names often works, and here it is already installed.
_ONLY_UNTESTED = ("toolkit-too-old",)


@dataclass(frozen=True, kw_only=True)
class Inspection:
    findings: tuple[Finding, ...]
    build: Build | None = None
    plan: Plan | None = None
    """The build with the libraries that it would get."""

    def serves(self, gpu: Gpu, machine: Target, matrix: Matrix) -> bool:
        if self.plan is None:
            return False
        reasons = judge_plan(self.plan, replace(machine, gpus=(gpu,)), matrix).reasons
        return all(reason.code in _ONLY_UNTESTED for reason in reasons)

    def compiles_for(self, machine: Target) -> bool:
        plan = self.plan
        return bool(plan and any(compiled_groups(plan, gpu.compute_capability) for gpu in machine.gpus))


def inspect(installation: Installation, target: Target, matrix: Matrix) -> Inspection:
    framework, habits = matrix.framework, habits_of(matrix.framework)
    if installation.folder is None:
        message = f"{installation.prefix} has no {framework.title}."
        evidence = tuple(f"{name} is recorded, but its files are gone" for name in installation.recorded)
        fix = way_out(Request.of(framework.name, "latest"), target, matrix)
        absent = Finding(code="no-tensorflow", severity="error", message=message, evidence=evidence, fix=fix)
        return Inspection(findings=(absent,))
    build, binaries = read_build(installation)
    build = build._replace(flavor=matrix.flavor_of(build.distribution))
    published = matrix.builds.get(build.version, ())
    twin = next((b for b in published if (b.platform, b.cuda) == (build.platform, build.cuda)), None)
    # The installed files do not say which of NVIDIA's wheels it asks for, but the matrix's row does.
    build = build._replace(and_cuda=twin.and_cuda) if twin else build._replace(own=True)
    request = Request.of(framework.name, series(build.version), flavor=build.flavor)
    bridged = installation.bridged_release and Request.of(
        framework.name, series(installation.bridged_release), flavor=installation.bridged_flavor
    )
    fix = way_out(bridged or request, target, matrix)
    findings = list(_cpu_over_gpu(build, installation, target))

    on_gpu = replace(target, gpus=target.gpus if build.kernels or not findings else ())
    only = replace(matrix, builds=matrix.builds | {build.version: [build._replace(own=False)]})
    plan = make_plan(build.version, request.with_release("latest"), on_gpu, only)
    loader = loader_for(installation, binaries)
    if installation.platform.windows:
        findings += windows_findings(installation, binaries, loader, fix)
    if build.kernels:
        build = cuda_files.without_unused(build, binaries, loader, habits)
        files = cuda_files.find_cuda_files(build, installation, loader)
        if target.gpus or files.found:
            severity: Severity = "error" if target.gpus else "warning"
            findings += cuda_files.library_findings(files, build, installation, loader, severity, fix)
        if target.gpus:
            plan = replace(plan, toolkit=files.toolkit or plan.toolkit, cudnn=files.cudnn or plan.cudnn)
            for xla in for_release(habits.xla, build.version):
                findings += xla_findings(build, installation, xla, fix)
    plan = replace(plan, build=build if plan.build else None)
    if record_path(installation.prefix).is_file():
        findings += skipped_scripts(installation.prefix)
    findings += [*_other_copies(installation), *package_findings(build, installation, matrix)]
    refusals = [
        Finding(
            code=reason.code,
            severity="warning" if reason.code in _ONLY_UNTESTED else "error",
            message=f"{framework.title} {build.version}: {reason.message}",
            evidence=reason.evidence,
            fix=fix,
        )
        for reason in judge_plan(plan, on_gpu, matrix).reasons
    ]
    return Inspection(findings=(*refusals, *findings), build=build, plan=plan if plan.toolkit else None)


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
        code="second-tensorflow",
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
