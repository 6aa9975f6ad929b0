"""A framework's own package index, which has a folder for each variant."""

from typing import TYPE_CHECKING

from envsmith.errors import IndexOutOfReach, NotFetched
from envsmith.matrix.frameworks import Framework
from envsmith.system.package_index import index_files
from envsmith.system.settings import NO_INDEX, Settings

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


def mirror_of(framework: Framework, settings: Settings) -> str | None:
    """What the site has set in place of the index's own address."""
    mirror: str | None = getattr(settings, framework.own_index.setting) if framework.own_index else None
    return mirror


def variant_files(
    framework: Framework, variant: str, name: str, settings: Settings
) -> "list[DistributionPackage]":
    index = framework.own_index
    assert index
    root = mirror_of(framework, settings) or index.url
    hint = f"set {index.setting} (ENVSMITH_{index.setting.upper()}) to a mirror of {index.url}"
    if root == NO_INDEX:
        raise IndexOutOfReach(f"{index.title} is switched off by the setting {index.setting}", hint=hint)
    address, mark, query = root.partition("?")
    try:
        return index_files(name, settings, f"{address.rstrip('/')}/{variant}/{mark}{query}")
    except NotFetched as error:
        raise IndexOutOfReach(f"{index.title} cannot be reached: {error.message}", hint=hint) from None
