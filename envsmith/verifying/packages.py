"""Python packages whose versions do not suit the framework beside them."""

import fnmatch
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from envsmith.matrix.curated import for_release
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.model import Finding, Severity
from envsmith.resolver.stacks import companions_of
from envsmith.system.shell import command_line
from envsmith.system.versions import numbers
from envsmith.verifying.habits import habits_of
from envsmith.verifying.installation import Installation


def package_findings(build: Build, installation: Installation, matrix: Matrix) -> Iterator[Finding]:
    title = f"{matrix.framework.title} {build.version}"
    bounds = for_release(matrix.bounds, build.version)
    if build.flavor or "+" in build.version:
        bounds = []  # Those were found for the published builds.
    declared = installation.requirements_of(build.distribution)
    if bridge := matrix.flavor(installation.bridged_flavor).bridge:
        kept = [each for each in declared if canonicalize_name(each.name) not in bridge.drops]
        declared = [*kept, *map(Requirement, bridge.adds)]
    wanted = [*(Requirement(row.requirement) for row in bounds), *declared]
    reported = set()

    def broken(requirement: Requirement, code: str, severity: Severity, why: str) -> Iterator[Finding]:
        name = canonicalize_name(requirement.name)
        version = _version(name, installation)
        if version is None or name in reported or requirement.specifier.contains(version, prereleases=True):
            return
        reported.add(name)
        asked = [each for each in (*wanted, requirement) if canonicalize_name(each.name) == name]
        together = ",".join(sorted({str(limit) for each in asked for limit in each.specifier}))
        yield Finding(
            code=code,
            severity=severity,
            message=f"{name} {version} does not suit {title}: {why}.",
            evidence=(f"{title} needs {requirement}",),
            fix=command_line([installation.python, "-m", "pip", "install", name + together]),
        )

    for row in bounds:
        yield from broken(Requirement(row.requirement), row.code, row.severity, row.symptom)
    codes = {canonicalize_name(Requirement(row.requirement).name): row.code for row in matrix.bounds}
    outside = f"it is outside the range that {matrix.framework.title} declares"
    for requirement in declared:
        name = canonicalize_name(requirement.name)
        version = _version(name, installation)
        too_old = version and any(
            s.operator in (">=", ">", "~=", "==") and numbers(str(version)) < numbers(s.version)
            for s in requirement.specifier
        )
        code = codes.get(name, "dependency-mismatch")
        code = "dependency-mismatch" if too_old and code.endswith("too-new") else code
        yield from broken(requirement, code, "warning", outside)
    for companion in map(Requirement, companions_of(installation.bridged_release or build.version, matrix)):
        if not _vouches(companion.name, build, installation):
            code = codes.get(canonicalize_name(companion.name), "companion-mismatch")
            yield from broken(companion, code, "warning", "it was made for another release")


def _version(name: str, installation: Installation) -> Version | None:
    try:
        return Version(installation.packages[name].version) if name in installation.packages else None
    except (InvalidVersion, TypeError):
        return None


def _vouches(companion: str, build: Build, installation: Installation) -> bool:
    """The matrix pairs each release with one version of an add-on, but others may say that they suit it."""
    needs = (each for each in installation.requirements_of(companion) if each.name == build.distribution)
    pins = [str(each.specifier).partition("+")[0] for each in needs if each.specifier]
    paired = companion in installation.framework.paired
    return paired and any(SpecifierSet(pin).contains(build.version, prereleases=True) for pin in pins)


def out_of_step(installation: Installation, severity: Severity, fix: str) -> Iterator[Finding]:
    rule = habits_of(installation.framework).in_step
    if rule is None:
        return
    names = [
        name for pattern in rule.names for name in sorted(fnmatch.filter(installation.packages, pattern))
    ]
    versions = {name: installation.packages[name].version for name in names}
    if len({numbers(version) for version in versions.values()}) > 1:
        yield Finding(
            code=rule.code,
            severity=severity,
            message=f"The parts of {installation.framework.title} come from different releases. It refuses a "
            "plugin from another release, or crashes with it.",
            evidence=tuple(f"{name} {version} is installed" for name, version in versions.items()),
            fix=fix,
        )
