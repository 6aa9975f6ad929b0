"""Listing and solving the packages of conda channels."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, cast

import rattler
from rattler.exceptions import GatewayError, InvalidChannelError, InvalidMatchSpecError, SolverError
from rattler.platform.subdir import SubdirLiteral

from envsmith.errors import CHECK_THE_NETWORK, InputError, NotFetched, Unsatisfiable
from envsmith.system.credentials import refused_login
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds
from envsmith.tools.rattler.channels import mirrors_for, open_client, wait
from envsmith.tools.reports import read_report

Record: TypeAlias = rattler.RepoDataRecord
CondaVersion: TypeAlias = rattler.Version
_WHOLE_REQUEST = 5
"""py-rattler can limit only the time of a whole request. That is this many times the limit on a silence."""
_LIKE = "write it like ffmpeg>=4"


class Repodata:
    """The listings of some channels, for a platform and noarch."""

    def __init__(self, channels: Sequence[str], platform: str, settings: Settings, *, offline: bool) -> None:
        try:
            self._channels = [rattler.Channel(redact(channel)) for channel in channels]
        except InvalidChannelError as error:
            raise InputError(redact(f"not a conda channel: {error}"), hint="give a name or a URL") from None
        self._platforms = cast(list[SubdirLiteral], [platform, "noarch"])
        self._folder = settings.cache_dir / "repodata"
        mirrors = mirrors_for(channels, settings.conda_mirrors, settings.channel_alias)
        seconds = math.ceil(network_seconds() * _WHOLE_REQUEST)
        client = open_client(mirrors, settings.network_variables(), seconds)
        cached = rattler.SourceConfig(cache_action="force-cache-only", sharded_enabled=False)
        self._gateway = rattler.Gateway(self._folder, cached if offline else None, client=client)

    def cached_whole_since(self, time: float) -> bool:
        """A sharded channel leaves no such file, and its cache has only the packages that were asked for."""
        return any(file.stat().st_mtime >= time for file in self._folder.glob("*.info.json"))

    def records(self, names: Iterable[str]) -> list[Record]:
        try:
            found = wait(self._gateway.query(self._channels, self._platforms, list(names), recursive=False))
        except GatewayError as error:
            raise _unreachable(error) from None
        return [record for records in found for record in records]

    def solve(
        self,
        specs: Sequence[str],
        constraints: Sequence[str],
        preferred: Sequence[Record],
        virtual_packages: Mapping[str, str],
    ) -> list[Record]:
        build = rattler.BuildString("0")
        solving = rattler.solve(
            self._channels,
            list(map(_conda_spelling, specs)),
            gateway=self._gateway,
            platforms=self._platforms,
            virtual_packages=[
                rattler.GenericVirtualPackage(rattler.PackageName(name), CondaVersion(version), build)
                for name, version in virtual_packages.items()
            ],
            constraints=list(map(_conda_spelling, constraints)),
            locked_packages=preferred,
        )
        try:
            return wait(solving)
        except GatewayError as error:
            raise _unreachable(error) from None
        except InvalidMatchSpecError as error:
            raise InputError(f"not a conda requirement: {error}", hint=_LIKE) from None
        except SolverError as error:
            said = redact(str(error)).strip()
            raise Unsatisfiable(said, read_report(said), code="conda-conflict") from None


def list_channel(channel: str, platform: str, names: Sequence[str], settings: Settings) -> list[Record]:
    """For a scan, which leaves out noarch and waits as long as it takes."""
    mirrors = mirrors_for([channel], settings.conda_mirrors, settings.channel_alias)
    client = open_client(mirrors, settings.network_variables())
    gateway = rattler.Gateway(settings.cache_dir / "repodata", client=client)
    try:
        found = wait(gateway.query([channel], [rattler.Subdir(platform)], names, recursive=False))
    except GatewayError as error:
        raise NotFetched(redact(f"cannot read {channel}: {error}"), hint=CHECK_THE_NETWORK) from None
    return [record for records in found for record in records]


def this_platform() -> str:
    return str(rattler.Subdir.current())


def matches(record: Record, spec: str) -> bool:
    return record.matches(rattler.MatchSpec(spec))


def name_of(spec: str) -> str:
    try:
        name = rattler.MatchSpec(_conda_spelling(spec)).name.as_package_name()
    except InvalidMatchSpecError as error:
        raise InputError(f'"{spec}" is not a conda requirement: {error}', hint=_LIKE) from None
    if name is None:
        raise InputError(f'"{spec}" names no one conda package', hint=_LIKE)
    return name.normalized


def _conda_spelling(spec: str) -> str:
    """PEP 440's ==1.2.* is conda's =1.2."""
    return re.sub(r"==([\w.]+)\.\*", r"=\1", spec)


def _unreachable(error: Exception) -> NotFetched:
    hint = "check the channel's name, the network, and your mirror, proxy and certificate settings"
    message = f"cannot read a conda channel: {redact(str(error))}"
    return refused_login("reading a conda channel", str(error)) or NotFetched(message, hint=hint)
