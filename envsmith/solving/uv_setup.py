"""What uv must know of a stack beyond its requirements."""

from envsmith.matrix.frameworks import Flavor, flavors_of
from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Stack
from envsmith.system.settings import Settings
from envsmith.system.versions import at_least
from envsmith.tools.uv import Uv


def uv_for(stack: Stack, settings: Settings) -> Uv:
    rows = packaging_facts().metadata
    metadata = [(row.name, version, row.requires) for row in rows for version in row.versions]
    flavors = [flavors_of(build.framework).get(build.flavor or "", Flavor()) for build in stack.builds]
    from_nvidia = any(flavor.from_nvidia_index for flavor in flavors)
    return Uv(
        settings,
        metadata,
        nvidia_index(settings) if from_nvidia else None,
        packaging_facts().build_needs,
        lacks_editables=not at_least(stack.python, packaging_facts().editables_from),
    )


def nvidia_index(settings: Settings) -> str:
    return settings.nvidia_index or packaging_facts().nvidia_index
