"""Which release of each add-on was made for a framework's release, by what its wheels require."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

from packaging.requirements import Requirement

from envsmith.matrix.frameworks import Framework
from envsmith.scanning.index import File, Index
from envsmith.scanning.reading import Reader

_FOLLOWS_WITHIN = timedelta(days=31)


def paired_with(release: File, framework: Framework, index: Index, reader: Reader) -> dict[str, str]:
    """The last version that pins this release, or else the one of its time, if that accepts it."""
    paired = {}
    for name in framework.paired:
        files = {each.version: each for each in index.wheels(name) if each.platform == release.platform}
        with ThreadPoolExecutor(8) as pool:
            needs = dict(
                zip(files, pool.map(lambda f: _need(f, framework, reader), files.values()), strict=True)
            )
        accepting = [v for v, need in needs.items() if need.specifier.contains(release.version)]
        pinning = [v for v in accepting if any(each.operator == "==" for each in needs[v].specifier)]
        last_day = (release.uploaded or date.today()) + _FOLLOWS_WITHIN
        of_its_time = [v for v, file in files.items() if (file.uploaded or last_day) <= last_day][-1:]
        if found := pinning or [version for version in of_its_time if version in accepting]:
            paired[name] = found[-1]
    return paired


def _need(file: File, framework: Framework, reader: Reader) -> Requirement:
    found = (each for each in reader.metadata(file).requirements() if each.name == framework.plain)
    return next(found, Requirement(framework.plain))
