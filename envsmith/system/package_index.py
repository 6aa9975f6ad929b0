"""The files that the package index has of one project."""

from typing import TYPE_CHECKING

from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


def index_files(name: str, settings: Settings, url: str | None = None) -> "list[DistributionPackage]":
    """Empty if the index has no such package. `url` is that of another index than the site's."""
    return settings.once(
        ("files", name, url), lambda: _list_files(name, settings, url or settings.pypi_index)
    )


def _list_files(name: str, settings: Settings, url: str | None) -> "list[DistributionPackage]":
    import requests
    from pypi_simple import ACCEPT_JSON_PREFERRED, PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, PyPISimple

    from envsmith.system.http import open_session, request_failure

    try:
        with PyPISimple(url or PYPI_SIMPLE_ENDPOINT, session=open_session(settings)) as index:
            return index.get_project_page(name, network_seconds(), ACCEPT_JSON_PREFERRED).packages
    except NoSuchProjectError:
        return []
    except (requests.RequestException, ValueError) as error:
        raise request_failure(f"listing the versions of {name}", error) from None
