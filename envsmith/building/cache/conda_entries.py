"""py-rattler's part of the cache: unpacked packages, and the channels' listings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from envsmith.building.cache.entries import CONDA, LEFTOVERS, LISTINGS, Entry, files, folders, is_folder
from envsmith.locks.lock import Lock

_RECORD_BYTES = (0, 8, 40)
"""py-rattler's NAME-VERSION-BUILD.lock is empty, or holds a revision and perhaps a sha256."""
_LISTING = r"[0-9a-f]{8}\.(json|info\.json|lock|msgpack|shards-cache-v\d+)|\.tmp\w{6}"


def conda_entries(cache: Path, locks: Sequence[Lock]) -> Iterator[Entry]:
    stems = {package.stem for lock in locks for package in lock.conda}
    hashes = {package.sha256 for lock in locks for package in lock.conda}
    hidden = list(folders(cache / "conda", r"\..+"))
    # conda's own folders of packages have no such records, and so are never taken for ours.
    for record in files(cache / "conda", r"[^.].*-.+-.+\.lock"):
        if record.stat().st_size in _RECORD_BYTES:
            unpacked = filter(is_folder, [record.with_suffix("")])
            yield Entry(CONDA, (*unpacked, record), record.stem in stems)
            # A package is unpacked under its name with a dot and six random letters, then renamed.
            yield from (Entry(LEFTOVERS, (each,)) for each in hidden if each.name[1:-6] == record.stem)
    for layer in folders(cache / "conda-by-hash", "[0-9a-f]{64}"):
        yield Entry(CONDA, (layer,), layer.name in hashes)
    shards = files(cache / "repodata", r"shards-v\d+", r"[0-9a-f]{64}\.msgpack")
    for listing in (*files(cache / "repodata", _LISTING), *shards):
        yield Entry(LISTINGS, (listing,))
