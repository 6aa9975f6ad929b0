"""Solving conda packages with py-rattler."""

import bisect
import math
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import cast

from rattler import (
    BuildString,
    Channel,
    Gateway,
    GenericVirtualPackage,
    MatchSpec,
    PackageName,
    RepoDataRecord,
    SourceConfig,
    Version,
    solve,
)
from rattler.exceptions import GatewayError, InvalidChannelError, InvalidMatchSpecError, SolverError
from rattler.platform.subdir import SubdirLiteral

from envsmith.errors import DownloadError, InputError, SolveError
from envsmith.locks.lock import CondaPackage
from envsmith.matrix.packaging import pypi_name
from envsmith.solving.recent import is_recent, note_asked
from envsmith.system.credentials import refused_login
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds
from envsmith.tools.channels import mirrors_for, open_client, wait

_WHOLE_REQUEST = 5
"""py-rattler can limit only a whole request, so that gets this many times what a silence does."""


class CondaSolver:
    """Solves for one platform and glibc. In one run, solvers of the same channels share their work."""

    def __init__(self, channels: Sequence[str], platform: str, glibc: str | None, settings: Settings) -> None:
        try:
            self._channels = [Channel(redact(channel)) for channel in channels]
        except InvalidChannelError as error:
            raise InputError(redact(f"not a conda channel: {error}"), hint="give a name or a URL") from None
        self._platforms = cast(list[SubdirLiteral], [platform, "noarch"])
        self._settings = settings
        self._gateway = settings.once(
            ("gateway", *channels, platform), lambda: self._open(channels, settings)
        )
        self._glibc, self._virtual = glibc, _virtual_packages(platform, glibc)

    def _open(self, channels: Sequence[str], settings: Settings) -> Gateway:
        mirrors = mirrors_for(channels, settings.conda_mirrors, settings.channel_alias)
        client = open_client(
            mirrors, settings.network_variables(), math.ceil(network_seconds() * _WHOLE_REQUEST)
        )
        folder, question = settings.cache_dir / "repodata", ("repodata", channels, self._platforms)
        if is_recent(settings, *question):
            kept = SourceConfig(cache_action="force-cache-only", sharded_enabled=False)
            with suppress(DownloadError):
                if self._query(gateway := Gateway(folder, kept, client=client), ["python"]):
                    return gateway
        began = time.time()
        self._query(gateway := Gateway(folder, client=client), ["python"])
        # A sharded channel leaves no such file, and its cache has only the packages that were asked for.
        if any(file.stat().st_mtime >= began for file in folder.glob("*.info.json")):
            note_asked(settings, *question)
        return gateway

    def records(self, names: Iterable[str]) -> list[RepoDataRecord]:
        return self._query(self._gateway, names)

    def _query(self, gateway: Gateway, names: Iterable[str]) -> list[RepoDataRecord]:
        try:
            found = wait(gateway.query(self._channels, self._platforms, list(names), recursive=False))
        except GatewayError as error:
            raise _unreachable(error) from None
        return [record for records in found for record in records]

    def solve(
        self, specs: Sequence[str], constraints: Sequence[str] = (), preferred: Sequence[RepoDataRecord] = ()
    ) -> list[RepoDataRecord]:
        try:
            return wait(
                solve(
                    self._channels,
                    list(map(_conda_spelling, specs)),
                    gateway=self._gateway,
                    platforms=self._platforms,
                    virtual_packages=self._virtual,
                    constraints=list(map(_conda_spelling, constraints)),
                    locked_packages=preferred,
                )
            )
        except GatewayError as error:
            raise _unreachable(error) from None
        except InvalidMatchSpecError as error:
            raise InputError(f"not a conda requirement: {error}", hint="write it like ffmpeg>=4") from None
        except SolverError as error:
            raise SolveError(redact(str(error)).strip(), code="conda-conflict") from None

    def solve_as_of(
        self, day: date | None, specs: Sequence[str], constraints: Sequence[str], kept: Sequence[CondaPackage]
    ) -> list[RepoDataRecord]:
        """Solve, with what was asked for and all Python code held to the versions of `day` where possible.

        It is a version's first appearance that counts, since conda-forge rebuilds old versions years later.
        Packages in `kept` stay as they are unless something else needs them to move.
        """
        asked = (id(self._gateway), self._glibc, day, tuple(specs), tuple(constraints), tuple(kept))
        return self._settings.once(asked, lambda: self._solve_and_age(day, specs, constraints, kept))

    def _solve_and_age(
        self, day: date | None, specs: Sequence[str], constraints: Sequence[str], kept: Sequence[CondaPackage]
    ) -> list[RepoDataRecord]:
        urls = {package.url for package in kept}
        preferred = [record for record in self.records({each.name for each in kept}) if record.url in urls]
        solution = self.solve(specs, constraints, preferred)
        asked = [name_of(spec) for spec in specs]
        settled = {"python", "pip"}
        ceilings = list(constraints)
        while day and (aging := _next_to_age(solution, asked, settled, urls)):
            name = aging.name.normalized
            settled.add(name)
            candidates = self._versions_from(day, aging)

            def attempt(ceiling: Version, name: str = name) -> list[RepoDataRecord] | None:
                try:
                    return self.solve(specs, [*ceilings, f"{name} <={ceiling}"], preferred)
                except SolveError:
                    return None

            older = attempt(candidates[0]) if len(candidates) > 1 else None
            index = 0
            if older is None and len(candidates) > 1:
                index = bisect.bisect_left(
                    candidates, True, 1, len(candidates) - 1, key=lambda v: bool(attempt(v))
                )
                older = attempt(candidates[index])
            ceilings.append(f"{name} <={candidates[index]}")
            solution = older or solution
        return solution

    def _versions_from(self, day: date, chosen: RepoDataRecord) -> list[Version]:
        """From the newest version that existed on `day` up to the one chosen."""
        records = [each for each in self.records([chosen.name.normalized]) if each.version <= chosen.version]
        existed = [each.version for each in records if not each.timestamp or each.timestamp.date() < day]
        return sorted({each.version for each in records if not existed or each.version >= max(existed)})


def _conda_spelling(spec: str) -> str:
    """PEP 440's ==1.2.* is conda's =1.2."""
    return re.sub(r"==([\w.]+)\.\*", r"=\1", spec)


def name_of(spec: str) -> str:
    try:
        name = MatchSpec(_conda_spelling(spec)).name.as_package_name()
    except InvalidMatchSpecError as error:
        raise InputError(
            f'"{spec}" is not a conda requirement: {error}', hint="write it like ffmpeg>=4"
        ) from None
    if name is None:
        raise InputError(f'"{spec}" names no one conda package', hint="write it like ffmpeg>=4")
    return name.normalized


def python_distributions(records: Iterable[RepoDataRecord]) -> dict[str, RepoDataRecord]:
    """The records that hold Python code, by the name that PyPI has for it."""
    return {pypi_name(record.name.normalized): record for record in records if _is_python_code(record)}


def locked(record: RepoDataRecord) -> CondaPackage:
    depends = dict(_split(dependency) for dependency in record.depends)
    if not record.md5:
        raise SolveError(f"the channel gives no hash for {record.file_name}", hint="index that channel again")
    return CondaPackage(
        name=record.name.normalized,
        version=str(record.version),
        build=str(record.build),
        url=redact(record.url),
        sha256=record.sha256.hex() if record.sha256 else None,
        md5=record.md5.hex(),
        depends=tuple(sorted(depends.items())),
    )


def _split(dependency: str) -> tuple[str, str]:
    name, constraint = re.split(r"(?=[\s<>=!~\[])|$", dependency, maxsplit=1)
    return name, constraint.strip()


def _is_python_code(record: RepoDataRecord) -> bool:
    return record.name.normalized != "python_abi" and any(
        _split(each)[0] == "python" for each in record.depends
    )


def _next_to_age(
    solution: list[RepoDataRecord], asked: list[str], settled: set[str], kept_urls: set[str]
) -> RepoDataRecord | None:
    """What was asked for goes first: its age decides which other packages there are."""
    waiting = [
        record
        for record in solution
        if record.name.normalized not in settled
        and record.url not in kept_urls
        and (record.name.normalized in asked or _is_python_code(record))
    ]
    return min(
        waiting, key=lambda each: (each.name.normalized not in asked, each.name.normalized), default=None
    )


def _virtual_packages(platform: str, glibc: str | None) -> list[GenericVirtualPackage]:
    versions = {
        "linux": {"__unix": "0", "__linux": "3.10", "__glibc": glibc or "2.17"},
        "win": {"__win": "10"},
        "osx": {"__unix": "0", "__osx": "11.0"},
    }[platform.partition("-")[0]]
    return [
        GenericVirtualPackage(PackageName(name), Version(each), BuildString("0"))
        for name, each in versions.items()
    ]


def _unreachable(error: Exception) -> DownloadError:
    hint = "check the channel's name, the network, and your mirror, proxy and certificate settings"
    return refused_login("reading a conda channel", str(error)) or DownloadError(
        f"cannot read a conda channel: {redact(str(error))}", hint=hint
    )
