"""The stacks of a flavor whose bridge gives one release's API on another's binaries."""

import re
from collections.abc import Iterator

from envsmith.matrix.frameworks import Bridge
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Build
from envsmith.model import Note, Platform, StackBuild
from envsmith.system.versions import at_least, series, within


def base_builds(flavor: str, bridge: Bridge, platform: Platform, matrix: Matrix) -> tuple[Build, ...]:
    """Newest first, with only the Pythons that the bridge serves."""
    return tuple(
        build._replace(flavor=flavor, pythons=tuple(each for each in build.pythons if each in bridge.pythons))
        for version in reversed(matrix.builds)
        if within(version, bridge.bases)
        for build in matrix.builds[version]
        if build.platform == platform and not (build.own or build.flavor)
    )


def base_requirements(base: Build, bridge: Bridge) -> tuple[str, ...]:
    """What is installed for the base, in place of what it declares."""
    kept = (line for line in base.requires if re.split(r"[^\w.-]", line)[0] not in bridge.drops)
    return (*kept, *bridge.adds)


def bridge_warnings(build: StackBuild, bridge: Bridge) -> Iterator[Note]:
    yield Note(code="runs-on-another-release", message=bridge.warning.format(base=build.runs_on))
    if not at_least(build.release, bridge.alike_from):
        message = (
            f"Programs see the version {build.release}, but the API is {bridge.api}'s. Anything that was "
            f"removed or changed since {series(build.release)} is removed or changed here too."
        )
        yield Note(code="api-of-a-later-release", message=message)
