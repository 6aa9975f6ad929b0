"""The release that has a name which a log shows to be missing."""

import re

from envsmith.diagnosing.facts import Facts
from envsmith.matrix.api_names import libraries
from envsmith.matrix.load import Matrix
from envsmith.model import Code, Use
from envsmith.resolver import wishes
from envsmith.resolver.code_fit import gaps
from envsmith.system.versions import numbers

_MOST_NAMES = 3


def missing_name(facts: Facts, releases: list[str], matrix: Matrix) -> tuple[str, str, str] | None:
    """The name, its line, and the nearest series that has it. `releases` are those that the log may be of."""
    series = matrix.framework.series
    lasts = list({series(version): version for version in wishes.versions_of(None, matrix)}.values())
    for groups, line in facts.matches("missing_name")[-_MOST_NAMES:][::-1]:
        name = _as_written(".".join(filter(None, (groups["module"], groups.get("member")))))
        code = Code(uses=(Use(name, "", "attribute" if groups.get("member") else "module"),))
        found = {version: gaps(code, version, (), matrix) for version in lasts}
        lacking = [each for each in lasts if found[each] and series(each) in map(series, releases)]
        having = [each for each in lasts if found[each] == []]
        if lacking and having:
            later = [each for each in having if numbers(each) > numbers(lacking[-1])]
            return name, line, series(later[0] if later else having[-1])
    return None


def _as_written(name: str) -> str:
    """An error names the module that holds the code, and a program the one that it is reached by."""
    for library in libraries().values():
        for pattern, public in (library.real_names or {}).items():
            name = re.sub(f"^{pattern}(?=\\.|$)", public, name)
    return name
