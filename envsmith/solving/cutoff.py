"""The cut-off is the day as of which PyPI is read. Lifting it gives one package a later day of its own."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from envsmith.solving.index_pages import releases
from envsmith.solving.listings import read_ahead
from envsmith.system.settings import Settings

SETTLING = timedelta(days=30)
"""Wheels and first fixes follow a release by days or weeks."""


class Cutoff:
    def __init__(
        self, day: date | None, lifted: dict[str, date | None], python: str, settings: Settings
    ) -> None:
        self.day = day
        self.lifted = dict(lifted)
        self._settings = settings
        self._releases = partial(releases, python=python, settings=settings)

    def matching(self, name: str, specifier: SpecifierSet) -> dict[Version, date | None]:
        known = self._releases(name)
        return {version: known[version] for version in specifier.filter(known)}

    def lift_for(self, wanted: Sequence[Requirement], limits: Iterable[Requirement]) -> bool:
        """Lifts it for each requirement that no earlier version meets. Returns whether there was any."""
        specifiers = {canonicalize_name(each.name): SpecifierSet() for each in wanted}
        for each in (*wanted, *limits):
            if (name := canonicalize_name(each.name)) in specifiers:
                specifiers[name] &= each.specifier
        names = [name for name in specifiers if name not in self.lifted]
        with ThreadPoolExecutor(8) as pool:
            found = pool.map(lambda name: self.matching(name, specifiers[name]), names)
        late: dict[str, date | None] = {}
        for name, days in zip(names, found, strict=True):
            first = min(filter(None, days.values()), default=None)
            if first and self.day and first >= self.day:
                late[name] = first + SETTLING
        self.lifted |= late
        return bool(late)

    def lift_to_next(self, name: str, versions: Iterable[Version]) -> None:
        """Lifts it past the first of these versions that it hides."""
        if current := self.lifted.get(name, self.day):
            days = [day for day in map(self._releases(name).get, versions) if day and day >= current]
            self.lifted |= {name: min(days) + SETTLING} if days else {}

    def lift_for_tool(self, tool: Requirement) -> None:
        """Lifts it a year at a time until the build tool can be had, as failed builds would."""
        read_ahead([tool], self._settings)
        first = min(filter(None, self.matching(tool.name, tool.specifier).values()), default=None)
        while first and (current := self.lifted.get(tool.name, self.day)) and first >= current:
            self.lift_further(tool.name, by_year=True)

    def lift_further(self, name: str, *, by_year: bool = False) -> bool:
        """Lifts it to the next day that another package has, or else by a year. False if none is left.

        A build tool goes `by_year`, since one that is much newer no longer builds old sources.
        """
        current = self.lifted.get(name, self.day)
        if current is None:
            return False
        days = [day for day in self._releases(name).values() if day and day >= current]
        if not days:
            self.lifted[name] = None
            return True
        others = [day for day in self.lifted.values() if day and day > min(days) and not by_year]
        self.lifted[name] = min(others, default=max(min(days) + SETTLING, current + timedelta(days=365)))
        return True
