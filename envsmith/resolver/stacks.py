"""From a plan that passed the rules to a Stack, and from a Stack back to a plan."""

from dataclasses import replace
from datetime import date, timedelta

from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build, Bundle, Group
from envsmith.model import Package, Platform, Stack, Target
from envsmith.resolver.evidence import evidence_of, proofs_of, proven_on
from envsmith.resolver.kernels import fit
from envsmith.resolver.plan import Plan, cudnn_floor, glibc_needed
from envsmith.resolver.rules.code import own_groups
from envsmith.resolver.rules.driver import driver_platform, oldest_driver
from envsmith.resolver.rules.field import known_issues
from envsmith.resolver.rules.host import needs_avx
from envsmith.system.versions import at_least, series, within


def make_stack(plan: Plan, target: Target, matrix: Matrix) -> Stack:
    build, toolkit, cudnn = plan.build, plan.toolkit, plan.cudnn
    assert build and plan.python
    flavor = matrix.flavor(build.flavor).get("build", {})
    packages = [package for bundle in (toolkit, cudnn) if bundle for package in bundle.packages]
    if toolkit:
        packages += _ptxas(plan, target, matrix)
        zlib = matrix.packaging["nvidia"]["zlibwapi"]
        if target.platform == "win-64" and cudnn and within(cudnn.version, zlib["cudnn"]):
            packages.append(Package(source="conda", name=zlib["name"], version=zlib["version"]))
        packages += [Package(source="pypi", name=n, version=v) for n, v in build.and_cuda if "cudnn" not in n]
    if "pin" in flavor and not build.own:
        packages.append(Package(source="pypi", name=build.distribution, version=flavor["pin"]))
    variables = {
        k: v for issue in known_issues(plan, target, matrix) for k, v in issue.get("variables", {}).items()
    }
    if build.kernels and not target.gpus:
        # This build would otherwise take any GPU and CUDA that it finds, which no rule has judged.
        variables["CUDA_VISIBLE_DEVICES"] = "-1"
    return Stack(
        tensorflow=build.version,
        python=plan.python,
        cuda=toolkit.version if toolkit else None,
        cudnn=cudnn.version if cudnn else None,
        min_driver=oldest_driver(plan, target, matrix),
        flavor=build.flavor,
        distribution=build.distribution,
        own_wheel=build.own,
        packages=tuple(packages),
        libraries=build.loads if toolkit else (),
        kernels=tuple(group[:3] for group in own_groups(plan)) if toolkit else (),
        links_driver=build.links_driver,
        compiles_kernels=any(
            fit(group, gpu.compute_capability) == "ptx"
            for group in (*build.kernels, *plan.library_kernels().values())
            for gpu in target.gpus
        ),
        glibc=glibc_needed(matrix, build, toolkit, cudnn) if target.platform == "linux-64" else None,
        needs_avx=needs_avx(build, matrix),
        cutoff=cutoff_of(build, matrix),
        bounds=tuple(flavor.get("bounds") or _listed("bounds", build.version, matrix)),
        companions=companions_of(build.version, matrix),
        requirements=_listed("requirements", build.version, matrix),
        variables=tuple(variables.items()),
        missing_channel=next((each.channel for each in (cudnn, toolkit) if each and each.channel), None),
        proven=proven_on(plan, target, matrix),
        evidence=evidence_of(plan, target, matrix),
    )


def with_evidence(stack: Stack, target: Target, matrix: Matrix) -> Stack:
    """A lock's stack, with what the matrix knows of it today."""
    plan = plan_of(stack, target.platform, matrix)
    return replace(stack, proven=proven_on(plan, target, matrix), evidence=evidence_of(plan, target, matrix))


def cutoff_of(build: Build, matrix: Matrix) -> date | None:
    if build.uploaded is None:
        return None
    day = build.uploaded + timedelta(days=matrix.dependencies["cutoff_days"])
    for row in matrix.dependencies["cutoffs"]:
        if within(build.version, row["releases"]) and not build.flavor:
            day = row["day"]
    # A release that was proven within days of its upload keeps the packages that it was proven with.
    return min([day, *(date.fromisoformat(proof.cutoff) for proof in proofs_of(build, matrix))])


def companions_of(version: str, matrix: Matrix) -> tuple[str, ...]:
    rows = [row for row in matrix.companions if within(version, row["releases"])]
    return tuple(row["package"] + row["versions"].format(series=series(version)) for row in rows)


def ptxas_driver(plan: Plan, target: Target, matrix: Matrix) -> str | None:
    """The driver that a borrowed ptxas needs. None where the toolkit has its own."""
    if not plan.toolkit or plan.toolkit.source != "conda":
        return None
    return matrix.cuda(matrix.packaging["nvidia"]["ptxas"]["cuda"]).least_driver[driver_platform(target)]


def _ptxas(plan: Plan, target: Target, matrix: Matrix) -> list[Package]:
    floor, name = ptxas_driver(plan, target, matrix), matrix.packaging["nvidia"]["ptxas"]["name"]
    if floor is None or (target.driver and not at_least(target.driver, floor)):
        return []
    return [
        each for toolkit in matrix.toolkits[target.platform] for each in toolkit.packages if each.name == name
    ][-1:]


def _listed(kind: str, version: str, matrix: Matrix) -> tuple[str, ...]:
    return tuple(row["requirement"] for row in matrix.dependencies[kind] if within(version, row["releases"]))


def plan_of(stack: Stack, platform: Platform, matrix: Matrix) -> Plan:
    """The stack as today's matrix knows it. What the matrix does not know is taken from the stack."""
    groups = tuple(Group(*group) for group in stack.kernels)
    known = (
        build
        for build in matrix.builds.get(stack.tensorflow, ())
        if (build.distribution, build.platform) == (stack.distribution, platform)
        and stack.python in build.pythons
        and not stack.own_wheel
    )
    build = next(known, None) or Build(
        stack.distribution,
        stack.tensorflow,
        platform,
        (stack.python,),
        glibc=stack.glibc,
        cuda=stack.cuda,
        cudnn=stack.cudnn,
        loads=stack.libraries,
        kernels=groups,
        flavor=stack.flavor,
        own=True,
    )
    names = {package.name for package in stack.packages}

    def find(bundles: list[Bundle], version: str | None) -> Bundle | None:
        ours = (each for each in bundles if all(package.name in names for package in each.packages))
        return next(
            (each for each in ours if each.version == version and within(stack.cuda or "", each.cuda)), None
        )

    return Plan(
        version=stack.tensorflow,
        builds=(build,),
        build=build,
        python=stack.python,
        toolkit=find(matrix.toolkits[platform], stack.cuda),
        cudnn=find(matrix.cudnns[platform], stack.cudnn),
        cudnn_floor=cudnn_floor(build, matrix),
        asked_cuda=stack.cuda,
    )
