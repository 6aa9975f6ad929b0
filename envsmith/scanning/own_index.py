"""A framework's own package index, which has a folder for each variant."""

from typing import TYPE_CHECKING
from urllib.parse import unquote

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
    if root == NO_INDEX:
        raise out_of_reach(framework, f"is switched off by the setting {index.setting}")
    address, mark, query = root.partition("?")
    url = f"{address.rstrip('/')}/{variant}/{mark}{query}"

    def ask() -> "list[DistributionPackage] | NotFetched":
        try:
            return index_files(name, settings, url)
        except NotFetched as error:
            return error

    # A failure is kept too, so that one run waits only once for a server that never answers.
    answer = settings.once(("own index", name, url), ask)
    if not isinstance(answer, NotFetched):
        # Each page also lists the files of the index's root, which are of that release's default variant.
        marks = (f"+{variant}-", f"/{variant}/")
        return [f for f in answer if name != framework.plain or any(m in unquote(f.url) for m in marks)]
    if answer.report.status and root != index.url:
        raise answer  # The site's mirror wants a login.
    if answer.report.status and name != framework.plain:
        return []  # The index itself says 403 of a page that it lacks.
    raise out_of_reach(framework, f"cannot be reached ({answer.message})")


def out_of_reach(framework: Framework, how: str) -> IndexOutOfReach:
    index = framework.own_index
    assert index
    hint = f"set {index.setting} (ENVSMITH_{index.setting.upper()}) to a mirror of {index.url}"
    return IndexOutOfReach(f"{index.title} {how}", hint=hint)
