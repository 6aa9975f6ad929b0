"""Which of a file's entries are for the target."""

from typing import NamedTuple

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName

from envsmith.matrix.platforms import marker_values
from envsmith.model import Platform, Target
from envsmith.projects.files.listing import Listed, is_pep440
from envsmith.resolver import wishes

_PYTHONS = [f"3.{minor}" for minor in range(6, 20)]


class Where(NamedTuple):
    platform: Platform = Target().platform
    python: str | None = None
    """That of --python, or else the project's."""

    def with_python(self, stated: str | None) -> "Where":
        return self if self.python or not is_pep440(stated or "") else self._replace(python=stated)

    def applies(self, entry: Listed) -> bool:
        """Whether its marker holds for some Python that the stack may get."""
        if not entry.marker:
            return True
        pythons = list(filter(wishes.accepts(self.python, "--python"), _PYTHONS)) or _PYTHONS[:1]
        marker = Marker(entry.marker)
        try:
            return any(marker.evaluate(marker_values(self.platform, f"{each}.99")) for each in pythons)
        except (UndefinedComparison, UndefinedEnvironmentName, ValueError, KeyError):
            return True
