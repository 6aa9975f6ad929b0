"""Which frameworks of an environment are checked, and what is said of those that are not there."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from envsmith.matrix.load import Matrix
from envsmith.model import Finding, Request, Target
from envsmith.spelling.remedies import way_out
from envsmith.system.prose import listed
from envsmith.verifying.installation import Installation
from envsmith.verifying.installed_build import InstalledBuild, read_build


def builds_to_check(
    installations: list[Installation], locked: Collection[str], matrix: Matrix
) -> list[InstalledBuild]:
    """TensorFlow 2.12 requires a JAX for the CPU that few ever import. Such a one is left alone."""
    found = [read_build(each, matrix.of(each.framework.name)) for each in installations if each.folder]
    required = {
        needed.name for each in found for needed in each.installation.requirements_of(each.build.distribution)
    }
    return [
        each
        for each in found
        if each.build.kernels or each.build.distribution not in required or _name(each) in locked
    ]


def absences(
    installations: list[Installation], locked: Collection[str], target: Target, matrix: Matrix
) -> Iterator[Finding]:
    lost = [e for e in installations if not e.folder and (e.recorded or e.framework.name in locked)]
    for each in lost:
        yield _absent(each, each.framework.title, target, matrix)
    if not lost and not any(each.folder for each in installations):
        titles = listed([each.framework.title for each in installations], "or")
        yield _absent(installations[0], titles, target, matrix)


def _absent(installation: Installation, title: str, target: Target, matrix: Matrix) -> Finding:
    name = installation.framework.name
    return Finding(
        code=f"no-{name}",
        severity="error",
        message=f"{installation.prefix} has no {title}.",
        evidence=tuple(
            f"{each} is listed as installed, but its files are gone" for each in installation.recorded
        ),
        fix=way_out(Request.of(name, "latest"), target, matrix),
    )


def rebuilding(builds: list[InstalledBuild], target: Target, matrix: Matrix) -> str:
    """The command that builds these releases together, or the nearest that run on the target."""
    releases = {
        _name(each): each.installation.framework.series(
            each.installation.bridged_release or each.build.version
        )
        for each in builds
    }
    flavor = builds[0].installation.bridged_flavor or builds[0].build.flavor
    return way_out(Request.naming(releases, flavor=flavor), target, matrix)


def tolerating_the_cpu(findings: Collection[Finding]) -> list[Finding]:
    """For a framework beside one that has the GPU. People install its CPU build on purpose, to load data."""
    mild = ("cpu-only-build", "windows-native-no-gpu")
    return [replace(each, severity="warning") if each.code in mild else each for each in findings]


def _name(installed: InstalledBuild) -> str:
    return installed.installation.framework.name
