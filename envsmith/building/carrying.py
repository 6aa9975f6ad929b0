"""Moving files into a folder that may have others of the same name, and losing neither."""

import contextlib
import filecmp
import itertools
import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path

SetAside = list[tuple[Path, Path]]
"""Each path that was taken, and the one used in its place."""
_MOST_GUARDED = 20_000


def spare_name(path: Path) -> Path:
    """A free name beside `path`. Its ending keeps Python and shells from loading the file."""
    endings = (".kept" + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(spare for end in endings if not os.path.lexists(spare := path.with_name(path.name + end)))


def carry(source: Path, root: Path, path: str) -> SetAside:
    """Moves `source` to `path` under `root`. What is there already keeps its name."""
    folder, aside = root, []
    *parents, name = path.split("/")
    for parent in parents:
        folder /= parent
        if os.path.lexists(folder) and not _is_folder(folder):
            aside.append((folder, folder := spare_name(folder)))
        folder.mkdir(exist_ok=True)
    return aside + merge(source, folder / name)


def merge(source: Path, destination: Path, *, displace: bool = False) -> SetAside:
    """Of two files that differ, `source` takes a spare name, or with `displace` the other one does."""
    if not os.path.lexists(destination):
        source.rename(destination)
        return []
    if _is_folder(source) and _is_folder(destination):
        entries = sorted(source.iterdir())
        aside = [pair for each in entries for pair in merge(each, destination / each.name, displace=displace)]
        source.rmdir()
        return aside
    if are_equal(source, destination):
        source.unlink()
        return []
    spare = spare_name(destination)
    if displace:
        destination.rename(spare)
    source.rename(destination if displace else spare)
    return [(destination, spare)]


def are_equal(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def link_copies(root: Path, names: Iterable[str], copies: Path) -> None:
    """Hard links to the files in those entries, which outlast an installer that replaces one.

    The nearest come first, and a data set's are not all linked.
    """
    waiting = deque(map(Path, names))
    for _ in range(_MOST_GUARDED):
        if not waiting:
            break
        path = waiting.popleft()
        with contextlib.suppress(OSError, NotImplementedError):
            if _is_folder(root / path):
                entries = itertools.islice((root / path).iterdir(), _MOST_GUARDED // 10)
                waiting += (path / entry.name for entry in entries)
            else:
                (copies / path).parent.mkdir(parents=True, exist_ok=True)
                os.link(root / path, copies / path, follow_symlinks=os.name == "nt")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
