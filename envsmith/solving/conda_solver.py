"""Solving conda packages as of a release's own time."""

import bisect
import json
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache

from envsmith.errors import DownloadError, SolveError
from envsmith.locks.lock import CondaPackage
from envsmith.matrix.packaging import pypi_name
from envsmith.solving.recent import is_recent, keep_answer, note_asked, recent_answer
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.tools.rattler.repodata import CondaVersion, Record, Repodata, name_of


class CondaSolver:
    """Solves for one platform and glibc. In one run, solvers of the same channels share their work."""

    def __init__(
        self,
        channels: Sequence[str],
        platform: str,
        glibc: str | None,
        settings: Settings,
        cuda: str | None = None,
    ) -> None:
        """`cuda` is what the driver is said to support, for packages that install only where there is one."""
        self._settings = settings
        self._virtual = _virtual_packages(platform, glibc) | ({"__cuda": cuda} if cuda else {})
        self._repodata = settings.once(
            ("repodata", *channels, platform), lambda: _open(channels, platform, settings)
        )
        self.records = self._repodata.records

    def solve(
        self, specs: Sequence[str], constraints: Sequence[str] = (), preferred: Sequence[Record] = ()
    ) -> list[Record]:
        return self._repodata.solve(specs, constraints, preferred, self._virtual)

    def solve_as_of(
        self, day: date | None, specs: Sequence[str], constraints: Sequence[str], kept: Sequence[CondaPackage]
    ) -> list[Record]:
        """Solve, with what was asked for and all Python code held to the versions of `day` where possible.

        It is a version's first appearance that counts, since conda-forge rebuilds old versions years later.
        Packages in `kept` stay as they are unless something else needs them to move.
        """
        asked = (
            self._repodata,
            tuple(self._virtual.items()),
            day,
            tuple(specs),
            tuple(constraints),
            tuple(kept),
        )
        return self._settings.once(asked, lambda: self._solve_and_age(day, specs, constraints, kept))

    def _solve_and_age(
        self, day: date | None, specs: Sequence[str], constraints: Sequence[str], kept: Sequence[CondaPackage]
    ) -> list[Record]:
        urls = {package.url for package in kept}
        preferred = [record for record in self.records({each.name for each in kept}) if record.url in urls]
        solution = self.solve(specs, constraints, preferred)
        # The search takes a solve for each Python package. Any new package would show in the first solve.
        newest = sorted(redact(record.url) for record in solution)
        question = ("ceilings", str(day), self._virtual, specs, constraints, sorted(urls), newest)
        if answer := recent_answer(self._settings, *question):
            with suppress(ValueError, SolveError):
                ceilings = json.loads(answer)
                return self.solve(specs, [*constraints, *ceilings], preferred) if ceilings else solution

        @cache
        def attempt(*ceilings: str) -> list[Record] | None:
            try:
                return self.solve(specs, [*constraints, *ceilings], preferred)
            except SolveError:
                return None

        asked, settled = [name_of(spec) for spec in specs], {"python", "pip"}
        ceilings, solved_with = [], []
        while day and (aging := _next_to_age(solution, asked, settled, urls)):
            settled.add(name := aging.name.normalized)
            steps = [f"{name} <={version}" for version in self._versions_from(day, aging)]
            index = 0
            if len(steps) > 1 and not attempt(*ceilings, steps[0]):
                index = bisect.bisect_left(steps[:-1], True, 1, key=lambda s: bool(attempt(*ceilings, s)))
            ceilings.append(steps[index])
            if len(steps) > 1 and (older := attempt(*ceilings)):
                solution, solved_with = older, list(ceilings)
        keep_answer(self._settings, *question, answer=json.dumps(solved_with))
        return solution

    def _versions_from(self, day: date, chosen: Record) -> list[CondaVersion]:
        """From the newest version that existed on `day` up to the one chosen."""
        records = [each for each in self.records([chosen.name.normalized]) if each.version <= chosen.version]
        existed = [each.version for each in records if not each.timestamp or each.timestamp.date() < day]
        return sorted({each.version for each in records if not existed or each.version >= max(existed)})


def _open(channels: Sequence[str], platform: str, settings: Settings) -> Repodata:
    question = ("repodata", channels, [platform, "noarch"])
    if is_recent(settings, *question):
        with suppress(DownloadError):
            if (cached := Repodata(channels, platform, settings, offline=True)).records(["python"]):
                return cached
    began, repodata = time.time(), Repodata(channels, platform, settings, offline=False)
    repodata.records(["python"])
    if repodata.cached_whole_since(began):
        note_asked(settings, *question)
    return repodata


def python_distributions(records: Iterable[Record]) -> dict[str, Record]:
    """The records that hold Python code, by the name that PyPI has for it."""
    return {pypi_name(record.name.normalized): record for record in records if _is_python_code(record)}


def locked(record: Record) -> CondaPackage:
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


def _is_python_code(record: Record) -> bool:
    needs_python = any(_split(each)[0] == "python" for each in record.depends)
    return needs_python and record.name.normalized != "python_abi"


def _next_to_age(
    solution: list[Record], asked: list[str], settled: set[str], kept_urls: set[str]
) -> Record | None:
    """The next to hold back. What was asked for goes first, as its version decides what else is needed."""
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


def _virtual_packages(platform: str, glibc: str | None) -> dict[str, str]:
    return {
        "linux": {"__unix": "0", "__linux": "3.10", "__glibc": glibc or "2.17"},
        "win": {"__win": "10"},
        "osx": {"__unix": "0", "__osx": "11.0"},
    }[platform.partition("-")[0]]
