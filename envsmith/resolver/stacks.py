"""From a plan that passed the rules to a Stack, and from a Stack back to a plan."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import Bridge, framework_named
from envsmith.matrix.load import Matrix
from envsmith.matrix.packaging import packaging_facts
from envsmith.matrix.platforms import is_windows
from envsmith.matrix.rows import Build, Bundle, Group
from envsmith.model import Evidence, Package, Platform, Stack, StackBuild, Target
from envsmith.released import released_fields
from envsmith.resolver import wishes
from envsmith.resolver.bridges import base_requirements
from envsmith.resolver.evidence import evidence_of, proofs_of, proven_on
from envsmith.resolver.kernels import fit
from envsmith.resolver.library_choice import cudnn_floor, glibc_needed
from envsmith.resolver.plan import Plan, lent
from envsmith.resolver.rules.code import own_groups
from envsmith.resolver.rules.driver import driver_platform, oldest_driver
from envsmith.resolver.rules.field import known_issues
from envsmith.resolver.rules.host import needs_avx
from envsmith.system.versions import at_least, numbers, series, within


def stack_of(plans: Sequence[Plan], target: Target, matrix: Matrix) -> Stack:
    """Of one plan, or of several that share their Python and their libraries."""
    stacks = [make_stack(plan, target, matrix.of(plan.framework.name)) for plan in plans]
    if len(stacks) == 1:
        return stacks[0]
    # A wheel that pins NVIDIA's wheels pins NCCL too, in a later version than the others ask for.
    pinned = any(plan.build and plan.build.takes_wheels and plan.toolkit for plan in plans)
    packages = {p.name: p for stack in stacks for p in stack.packages if not (pinned and "nccl" in p.name)}
    # A later NCCL serves a build for an earlier one, so another framework's minimum overrides this pin.
    for name, floor in (each for plan in plans if plan.build and plan.toolkit for each in plan.build.floors):
        if "nccl" in name and name in packages and not at_least(packages[name].version, floor):
            del packages[name]

    def joined(field: str) -> Any:
        return tuple(dict.fromkeys(each for stack in stacks for each in getattr(stack, field)))

    return replace(
        stacks[0],
        builds=joined("builds"),
        min_driver=max(filter(None, (each.min_driver for each in stacks)), key=numbers, default=None),
        packages=tuple(packages.values()),
        compiles_kernels=any(each.compiles_kernels for each in stacks),
        glibc=max(filter(None, (each.glibc for each in stacks)), key=numbers, default=None),
        # The newest needs the packages of its time, and the bounds keep the others working.
        cutoff=max(filter(None, (each.cutoff for each in stacks)), default=None),
        bounds=joined("bounds"),
        companions=joined("companions"),
        requirements=joined("requirements"),
        variables=joined("variables"),
        missing_channel=next(filter(None, (each.missing_channel for each in stacks)), None),
        proven=None,
        evidence=_joint_evidence(plans, target, matrix),
    )


def _joint_evidence(plans: Sequence[Plan], target: Target, matrix: Matrix) -> Evidence:
    """The sweep builds each framework alone, so it proves nothing of several."""
    levels = {evidence_of(plan, target, matrix.of(plan.framework.name)) for plan in plans}
    return "declared" if "declared" in levels else "measured"


def make_stack(plan: Plan, target: Target, matrix: Matrix) -> Stack:
    build, toolkit, cudnn = plan.build, plan.toolkit, plan.cudnn
    assert build and plan.python
    flavor = matrix.flavor(build.flavor)
    packages = [package for bundle in (toolkit, cudnn) if bundle for package in bundle.packages]
    packages += [Package(source="pypi", name=name, version=version) for name, version in build.parts]
    if toolkit and not plan.brings_cuda:
        packages += _ptxas(plan, target, matrix)
        zlib = packaging_facts().zlibwapi
        if is_windows(target.platform) and cudnn and within(cudnn.version, zlib.cudnn):
            packages.append(Package(source="conda", name=zlib.name, version=zlib.version))
        packages += [Package(source="pypi", name=n, version=v) for n, v in build.and_cuda if "cudnn" not in n]
    if flavor.pin and not build.own:
        packages.append(Package(source="pypi", name=build.distribution, version=flavor.pin))
    variables = {
        k: v for issue in known_issues(plan, target, matrix) for k, v in (issue.variables or {}).items()
    }
    if build.kernels and not target.gpus:
        # This build would otherwise take any GPU and CUDA that it finds, which no rule has judged.
        variables["CUDA_VISIBLE_DEVICES"] = "-1"
    chosen = StackBuild(
        framework=plan.framework.name,
        title=plan.framework.title,
        release=plan.version,
        runs_on=build.version if flavor.bridge else None,
        distribution=build.distribution,
        variant=build.variant,
        origin=build.origin,
        flavor=build.flavor,
        own_wheel=build.own,
        cuda=toolkit.version if toolkit else None,
        cudnn=cudnn.version if cudnn else None,
        libraries=build.loads if toolkit else (),
        kernels=tuple(group[:3] for group in own_groups(plan)) if toolkit else (),
        links_driver=build.links_driver,
        needs_avx=needs_avx(build, matrix),
    )
    stack = Stack(
        builds=(chosen,),
        python=plan.python,
        min_driver=oldest_driver(plan, target, matrix),
        packages=tuple(packages),
        compiles_kernels=any(
            fit(group, gpu.compute_capability) == "ptx"
            for group in (
                *(build.kernels if plan.framework.old_ptx_counts else own_groups(plan)),
                *plan.library_kernels().values(),
            )
            for gpu in target.gpus
        ),
        glibc=glibc_needed(build, toolkit, cudnn) if not is_windows(target.platform) else None,
        cutoff=cutoff_of(build, matrix),
        bounds=flavor.bounds or bounds_of(build.version, matrix),
        companions=companions_of(plan.version, matrix, target.platform),
        requirements=_requirements(plan, packages, matrix),
        variables=tuple(variables.items()),
        missing_channel=next((each.channel for each in (cudnn, toolkit) if each and each.channel), None),
        proven=proven_on(plan, target, matrix),
        evidence=evidence_of(plan, target, matrix),
        **released_fields([chosen]),
    )
    return _bridged(stack, build, flavor.bridge, matrix) if flavor.bridge else stack


def _requirements(plan: Plan, chosen: list[Package], matrix: Matrix) -> tuple[str, ...]:
    """With the NVIDIA wheels that it needs and that are no part of a toolkit or of cuDNN, such as NCCL."""
    assert plan.build
    undeclared = [row.requirement for row in for_release(matrix.requirements, plan.build.version)]
    names = {package.name for package in chosen}
    floors = plan.build.floors if plan.toolkit else ()
    return (*undeclared, *(f"{name}>={floor}" for name, floor in floors if name not in names))


def _bridged(stack: Stack, base: Build, bridge: Bridge, matrix: Matrix) -> Stack:
    """Dates the user's packages by the requested release, and the base's dependencies by the base."""
    alike = next(each for each in wishes.versions_of(None, matrix) if at_least(each, bridge.alike_from))
    published = [b for b in matrix.builds[max(stack.build.release, alike, key=numbers)] if not b.flavor]
    days = (cutoff_of(each, matrix) for each in published if stack.python in each.pythons)
    return replace(
        stack,
        cutoff=min(filter(None, days), default=stack.cutoff),
        base_cutoff=stack.cutoff,
        requirements=base_requirements(base, bridge),
    )


def with_evidence(stack: Stack, target: Target, matrix: Matrix) -> Stack:
    """A lock's stack, with what the matrix knows of it today."""
    plans, matrix = plans_of(stack, target.platform, matrix), matrix.of(stack.build.framework)
    if len(plans) > 1:
        return replace(stack, proven=None, evidence=_joint_evidence(plans, target, matrix))
    (plan,) = plans
    return replace(stack, proven=proven_on(plan, target, matrix), evidence=evidence_of(plan, target, matrix))


def cutoff_of(build: Build, matrix: Matrix) -> date | None:
    if build.uploaded is None:
        return None
    day = build.uploaded + timedelta(days=matrix.cutoff_days)
    for row in () if build.flavor else for_release(matrix.cutoffs, build.version):
        day = row.day
    # A release that was proven within days of its upload keeps the packages that it was proven with.
    return min([day, *(date.fromisoformat(proof.cutoff) for proof in proofs_of(build, matrix))])


def bounds_of(release: str, matrix: Matrix) -> tuple[str, ...]:
    return tuple(row.requirement for row in for_release(matrix.bounds, release))


def companions_of(release: str, matrix: Matrix, platform: Platform | None = None) -> tuple[str, ...]:
    rows = for_release(matrix.companions, release)
    # Where this platform's package index has no wheel of one, another's pairing still names the version.
    builds = sorted(matrix.builds.get(release, ()), key=lambda build: build.platform == platform)
    paired = {name: version for build in builds for name, version in build.companions}
    return (
        *(row.package + row.versions.format(series=series(release)) for row in rows),
        *(f"{name}=={version}" for name, version in paired.items()),
    )


def ptxas_driver(plan: Plan, target: Target, matrix: Matrix) -> str | None:
    """conda's toolkits have no ptxas, and get a newer CUDA's. This is the driver which that one needs."""
    if not plan.toolkit or plan.toolkit.registry != "conda" or plan.framework.wheels_bring_cuda:
        return None
    return matrix.cuda(packaging_facts().ptxas.cuda).least_driver[driver_platform(target)]


def _ptxas(plan: Plan, target: Target, matrix: Matrix) -> list[Package]:
    floor, name = ptxas_driver(plan, target, matrix), packaging_facts().ptxas.name
    if floor is None or (target.driver and not at_least(target.driver, floor)):
        return []
    packages = (each for toolkit in matrix.toolkits[target.platform] for each in toolkit.packages)
    return [each for each in packages if each.name == name][-1:]


def plans_of(stack: Stack, platform: Platform, matrix: Matrix) -> list[Plan]:
    return [plan_of(stack, platform, matrix.of(build.framework)) for build in stack.builds]


def plan_of(stack: Stack, platform: Platform, matrix: Matrix) -> Plan:
    """The stack as today's matrix knows it. What the matrix does not know is taken from the stack."""
    (chosen,) = (each for each in stack.builds if each.framework == matrix.framework.name)
    groups = tuple(Group(*group) for group in chosen.kernels)
    known = (
        build._replace(flavor=chosen.flavor)
        for build in matrix.builds.get(chosen.runs_on or chosen.release, ())
        if (build.distribution, build.variant, build.platform)
        == (chosen.distribution, chosen.variant, platform)
        and stack.python in build.pythons
        and not chosen.own_wheel
    )
    build = next(known, None) or Build(
        chosen.distribution,
        chosen.runs_on or chosen.release,
        platform,
        (stack.python,),
        glibc=stack.glibc,
        cuda=chosen.cuda,
        cudnn=chosen.cudnn,
        loads=chosen.libraries,
        kernels=groups,
        flavor=chosen.flavor,
        own=True,
        variant=chosen.variant,
        origin=chosen.origin,
        takes_wheels=not any("cudnn" in package.name for package in stack.packages),
    )
    names = {package.name for package in stack.packages}

    lenders = [each for each in stack.builds if each.origin != "conda" and each.cuda == chosen.cuda]
    is_lent = any(framework_named(each.framework).wheels_bring_cuda for each in lenders)

    def find(bundles: list[Bundle], version: str | None) -> Bundle | None:
        ours = (each for each in bundles if all(package.name in names for package in each.packages))
        found = (each for each in ours if each.version == version and within(chosen.cuda or "", each.cuda))
        otherwise = lent(version, chosen.cuda or "", build.toolkit_names) if version and is_lent else None
        return next(found, otherwise)

    return Plan(
        framework=matrix.framework,
        version=chosen.release,
        builds=(build,),
        build=build,
        python=stack.python,
        toolkit=find(matrix.toolkits[platform], chosen.cuda),
        cudnn=find(matrix.cudnns[platform], chosen.cudnn),
        cudnn_floor=cudnn_floor(build, matrix),
        asked_cuda=chosen.cuda,
    )
