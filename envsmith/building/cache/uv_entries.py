"""uv's part of the cache. `uv cache clean` cannot tell versions apart, so its folders are read here.

    archive-vN/ID/                  an unpacked wheel
    wheels-vN/INDEX/NAME/KEY        a link to one; KEY.http or KEY.rev beside it has the wheel's sha256
    sdists-vN/INDEX/NAME/VERSION/   a source package, the wheels built of it, and a link for each
    simple-vN/INDEX/NAME.rkyv       the index's page, without which uv cannot install offline

INDEX is `pypi`, or a kind and a hash, such as `index/HASH` or `url/HASH`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from envsmith.building.cache.entries import ANY, LEFTOVERS, LISTINGS, PYPI, Entry, files, find, folders
from envsmith.locks.lock import Lock, PypiPackage

_HASH = "[0-9a-f]{16}"
_SUFFIX = re.compile(r"\.(http|rev|msgpack|lock)$")
_SHA256 = re.compile(rb"[0-9a-f]{64}")


def uv_entries(cache: Path, locks: Sequence[Lock]) -> Iterator[Entry]:
    root = cache / "uv"
    if not any(files(root, r"CACHEDIR\.TAG")):
        return
    packages = [package for lock in locks for package in lock.pypi]
    archives = {each.name: each for each in folders(root, r"archive-v\d+", r"[\w-]{16,}")}
    linked = [*_wheels(root, packages, archives), *_sources(root, packages, archives)]
    yield from linked
    claimed = {path for entry in linked for path in entry.paths}
    yield from (Entry(PYPI, (each,)) for each in archives.values() if each not in claimed)
    for clones in folders(root, r"git-v\d+", "db|checkouts|locks"):
        yield Entry(PYPI, (clones,), any(each.kind == "git" for each in packages))
    names = {each.name for each in packages}
    for index in _indexes(root, "simple|flat-index", "index|html"):
        for page in files(index, r".+\.(rkyv|msgpack|lock)"):
            yield Entry(LISTINGS, (page,), page.stem in names)
    temporary = [*find(root, r"\.tmp\w{6}"), *find(root, r"builds-v\d+", r"\.tmp\w{6}")]
    for path in (*temporary, *folders(root, r"interpreter-v\d+", _HASH)):
        yield Entry(LEFTOVERS, (path,))


def _indexes(root: Path, buckets: str, kinds: str) -> Iterator[Path]:
    yield from folders(root, rf"({buckets})-v\d+", "pypi")
    yield from folders(root, rf"({buckets})-v\d+", kinds, _HASH)


def _wheels(root: Path, packages: Sequence[PypiPackage], archives: dict[str, Path]) -> Iterator[Entry]:
    hashes = defaultdict(set)
    for package in packages:
        hashes[package.name].add((package.sha256 or "").encode())
    for project in (
        each for index in _indexes(root, "wheels", "index|url|path") for each in folders(index, ANY)
    ):
        by_key = defaultdict(list)
        for path in find(project, ANY):
            by_key[_SUFFIX.sub("", path.name)].append(path)
        for key, paths in by_key.items():
            pointers = [each for each in paths if each.suffix in (".http", ".rev")]
            if not pointers and not any(each.suffix in (".msgpack", ".lock") for each in paths):
                continue
            recorded = set(_SHA256.findall(b" ".join(map(_content, pointers))))
            # A wheel that was fetched without a hash may be any of that name.
            needed = project.name in hashes and bool(
                recorded & hashes[project.name] if recorded else pointers
            )
            yield Entry(PYPI, (*paths, *_targets([project / key], archives)), needed)


def _sources(root: Path, packages: Sequence[PypiPackage], archives: dict[str, Path]) -> Iterator[Entry]:
    # A local project is built anew each time, so its old wheels serve nothing.
    wanted = {
        (each.name, each.version) for each in packages if each.is_source and (each.sha256 or each.commit)
    }
    sources = [each for index in _indexes(root, "sdists", "index") for each in folders(index, ANY, ANY)]
    for source in (*sources, *folders(root, r"sdists-v\d+", "url|path|editable|git", _HASH)):
        # Wheels that were built with other settings lie one folder deeper.
        wheels = [*files(source, ANY, r".+-.+\.whl"), *files(source, ANY, _HASH, r".+-.+\.whl")]
        built = {(canonicalize_name(each.name.split("-")[0]), each.name.split("-")[1]) for each in wheels}
        links = (each.with_suffix("") for each in wheels)
        yield Entry(PYPI, (source, *_targets(links, archives)), bool(built & wanted))


def _targets(links: Iterable[Path], archives: dict[str, Path]) -> list[Path]:
    """On Windows, a link is a file that holds the archive's name."""
    texts = (
        str(each.readlink()) if each.is_symlink() else _content(each).decode("latin-1") for each in links
    )
    names = dict.fromkeys(re.split(r"[/\\]", text.strip())[-1] for text in texts)
    return [archives[name] for name in names if name in archives]


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes() if path.is_file() else b""
    return b""
