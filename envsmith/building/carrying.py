"""Moving files into a folder that may have others of the same name, and losing neither."""

import contextlib
import filecmp
import itertools
import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path

SetAside = list[tuple[Path, Path]]
"""Each path that two files claimed, and the spare name that one of them got."""
_MOST_GUARDED = 20_000


def spare_name(path: Path) -> Path:
    """A free name beside `path`. Its ending keeps Python and shells from loading the file."""
    endings = (".kept" + f"-{number}" * (number > 1) for number in itertools.count(1))
    return next(spare for end in endings if not os.path.lexists(spare := path.with_name(path.name + end)))


def carry(entry: Path, root: Path, path: str) -> SetAside:
    """Moves `entry` to `path` under `root`. What is there already keeps its name."""
    folder, aside = root, []
    *parents, name = path.split("/")
    for parent in parents:
        folder /= parent
        if os.path.lexists(folder) and not _is_folder(folder):
            aside.append((folder, folder := spare_name(folder)))
        folder.mkdir(exist_ok=True)
    return aside + merge(entry, folder / name)


def merge(entry: Path, destination: Path, *, displace: bool = False) -> SetAside:
    """Of two files that differ, `entry` takes a spare name, or with `displace` the other one does."""
    if not os.path.lexists(destination):
        entry.rename(destination)
        return []
    if _is_folder(entry) and _is_folder(destination):
        entries = sorted(entry.iterdir())
        aside = [pair for each in entries for pair in merge(each, destination / each.name, displace=displace)]
        entry.rmdir()
        return aside
    if _are_equal(entry, destination):
        entry.unlink()
        return []
    spare = spare_name(destination)
    if displace:
        destination.rename(spare)
    entry.rename(destination if displace else spare)
    return [(destination, spare)]


def _are_equal(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def link_copies(root: Path, names: Iterable[str], copies: Path) -> None:
    """Hard-links the files under `names` into `copies`, so that they survive an installer overwriting them.

    It goes breadth first and stops at a limit, since a data set may have millions of files.
    """
    waiting = deque(map(Path, names))
    for _ in range(_MOST_GUARDED):
        if not waiting:
            break
        path = waiting.popleft()
        with contextlib.suppress(OSError, NotImplementedError):
            if _is_folder(root / path):
                entries = itertools.islice((root / path).iterdir(), _MOST_GUARDED // 10)
                waiting += (path / each.name for each in entries)
            else:
                (copies / path).parent.mkdir(parents=True, exist_ok=True)
                os.link(root / path, copies / path, follow_symlinks=os.name == "nt")


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
