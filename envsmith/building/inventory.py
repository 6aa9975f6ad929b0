"""Telling the files that packages and envsmith wrote in a prefix from the user's own."""

import base64
import contextlib
import csv
import io
import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from envsmith.building.environment import OWN_FOLDER, record_path
from envsmith.building.layout import Layout
from envsmith.building.wiring import planned_links
from envsmith.errors import EnvsmithError
from envsmith.locks.folder import read_lock
from envsmith.locks.lock import Lock
from envsmith.model import Json
from envsmith.system.files import sha256_of, write_text

_WRITTEN = f"{OWN_FOLDER}/written.json"
_BYTECODE = "__pycache__"
_OF_INSTALLERS = (".lock", "CACHEDIR.TAG", "__clobbers__")
_TEMPORARY = re.compile(r"(\.tmp|prefix_record_|\.refprobe-)\w{6}|symtest_[0-9a-f-]+|\..+\.\w{8}\.tmp")
"""What uv, py-rattler and envsmith leave when they are cut off."""
_ANY_LINK = "link"
"""In place of a digest: a symlink there is ours, wherever it leads."""
_UNKNOWN = "unknown"
"""A digest that no file has, so any change of the file's time counts as an edit."""
_LISTED_ONLY = (math.inf, ())
"""The claim on a path that a package lists with no digest, as it does for an empty folder."""


@dataclass(frozen=True, kw_only=True)
class Inventory:
    """Paths from the prefix. A folder stands for all that is in it."""

    ours: list[str] = field(default_factory=list)
    """In the order for deleting: a package's list of files comes after the files that it lists."""
    folders: list[str] = field(default_factory=list)
    """Those that hold something of ours, the deepest first."""
    added: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)

    @property
    def users(self) -> list[str]:
        return sorted([*self.added, *self.edited])


class Claims:
    """What the lists of packages, and envsmith, say that they wrote under `root`."""

    def __init__(self, root: Path, lock: Lock | None = None, underway: Iterable[str] = ()) -> None:
        """A build with no record yet needs its `lock`, and the paths that installers had `underway`."""
        self._root = root
        self._built = _built_at(root)
        self._unfinished = self._built == math.inf
        self._files: dict[str, tuple[float, tuple[str, ...]]] = {}
        """For each file, when it was written and its digests. Only a file that is newer is hashed."""
        self._wholly_ours = {_key(name) for name in (OWN_FOLDER, *_OF_INSTALLERS, "conda-meta/history")}
        """Entries that are ours with all that is in them, edited or not."""
        self._link_names: set[str] = set()
        self._folders: set[str] = set()
        self._postponed: list[Callable[[], None]] = []
        """Lists of files that are read but not yet claimed, which is slow and seldom needed."""
        self._claim_conda()
        self._claim_pypi()
        self._claim_own(lock or _lock_in(root))
        for path in underway:
            if path.endswith("/"):
                self._wholly_ours.add(_key(path))
            else:
                self._claim(path)
        for key in self._wholly_ours:
            self._claim_folders_of(key)

    def __contains__(self, path: str) -> bool:
        key = _key(path)
        if not self._is_known(key):
            self._claim_postponed()
        return self._is_known(key)

    def inventory(self, ignored: Collection[str] = ()) -> Inventory:
        self._claim_postponed()
        found, waiting = Inventory(), [""]
        links, files, lists = list[str](), list[str](), list[str]()
        while waiting:
            folder = waiting.pop()
            for entry in list(os.scandir(self._root / folder)):
                path = folder + entry.name
                key, is_folder = os.path.normcase(path), entry.is_dir(follow_symlinks=False)
                if path in ignored:
                    continue
                if key in self._wholly_ours:
                    lists.append(path)
                elif self._is_temporary(entry) or (folder and self._is_by_product(entry)):
                    files.append(path)
                elif is_folder and (key in self._folders or self._files.get(key) == _LISTED_ONLY):
                    waiting.append(f"{path}/")
                    found.folders.insert(0, path)
                elif key in self._files and (is_folder or self._is_edited(entry, key)):
                    found.edited.append(path)
                elif key in self._files or (folder and is_folder and _holds_only_bytecode(entry.path)):
                    (links if entry.is_symlink() else files).append(path)
                else:
                    found.added.append(path)
        found.ours.extend([*links, *files, *sorted(lists, key=lambda path: path == OWN_FOLDER)])
        return found

    def _is_known(self, key: str) -> bool:
        return key in self._files or key in self._folders or key in self._wholly_ours

    def _is_by_product(self, entry: os.DirEntry[str]) -> bool:
        if entry.name in self._link_names and entry.is_symlink():
            return entry.stat(follow_symlinks=False).st_mtime <= self._built
        return entry.name == _BYTECODE

    def _is_temporary(self, entry: os.DirEntry[str]) -> bool:
        return self._unfinished and bool(_TEMPORARY.fullmatch(entry.name))

    def _is_edited(self, entry: os.DirEntry[str], key: str) -> bool:
        since, digests = self._files[key]
        if not digests or entry.stat(follow_symlinks=False).st_mtime <= since:
            return False
        return not (entry.is_symlink() and _ANY_LINK in digests) and _digest(Path(entry.path)) not in digests

    def _claim(self, path: str, since: float = math.inf, *digests: str) -> None:
        key = _key(path)
        if other := self._files.get(key):
            # Where two packages bring one file, it may be either's.
            self._files[key] = (min(since, other[0]), other[1] + digests)
        else:
            self._files[key] = (since, digests)
            self._claim_folders_of(key)

    def _claim_folders_of(self, key: str) -> None:
        while (key := key.rpartition(os.sep)[0]) and key not in self._folders:
            self._folders.add(key)

    def _claim_conda(self) -> None:
        for record in self._root.glob("conda-meta/*-*-*.json"):
            self._wholly_ours.add(self._relative(record))
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                listed, since = json.loads(record.read_bytes()), max(self._built, record.stat().st_mtime)
                self._postponed.append(partial(self._claim_package, listed, since))
                tops = {path[: path.index("/")] for path in listed["files"] if "/" in path}
                self._folders.update(map(_key, tops))

    def _claim_package(self, listed: Json, since: float) -> None:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            for path in listed["files"]:
                self._claim(path)
            for each in listed["paths_data"]["paths"]:
                digest = each.get("sha256_in_prefix") or each.get("sha256")
                links = [_ANY_LINK] * (each["path_type"] == "softlink")
                if digest or links:
                    self._claim(each["_path"], since, *links, *filter(None, [digest]))

    def _claim_pypi(self) -> None:
        site = site_packages_in(self._root)
        if site is None:
            return
        start = self._relative(site)
        for info in (*site.glob("*.dist-info"), *eggs_in(site)):
            self._wholly_ours.add(self._relative(info))
            with contextlib.suppress(OSError, ValueError, csv.Error):
                if info.suffix == ".egg-info":
                    for line in (info / "installed-files.txt").read_text(encoding="utf-8").splitlines():
                        self._claim(f"{start}/{info.name}/{line}")
                    continue
                since = max(self._built, (info / "RECORD").stat().st_mtime)
                self._postponed.append(
                    partial(self._claim_wheel, (info / "RECORD").read_bytes(), start, since)
                )

    def _claim_wheel(self, record: bytes, start: str, since: float) -> None:
        with contextlib.suppress(ValueError, csv.Error):
            for path, digest in _files_in(record):
                self._claim(f"{start}/{path}", since, *filter(None, [digest]))

    def _claim_postponed(self) -> None:
        while self._postponed:
            self._postponed.pop()()

    def _claim_own(self, lock: Lock | None) -> None:
        layout = _layout_of(self._root, lock)
        for link, original in _links(lock, layout).items():
            targets = (original, os.path.relpath(original, link.parent))
            self._claim(self._relative(link), self._built, *(f"-> {target}" for target in targets))
            if original.is_relative_to(layout.shared):  # A repair may have added it since the build.
                self._wholly_ours.add(self._relative(original))
        try:
            for path, digest in json.loads((self._root / _WRITTEN).read_bytes()).items():
                self._claim(path, math.inf if self._unfinished else -math.inf, digest)
        except (OSError, ValueError, AttributeError):
            # Release 0.1.0 noted no digests, so there only a file's time tells of an edit.
            for file in _own_files(layout):
                self._claim(self._relative(file), self._built, _UNKNOWN)
            # The links of a package that was removed since cannot be planned, so they are told by name.
            self._link_names = {link.name for link in layout.cuda_root.rglob("*") if link.is_symlink()}

    def _relative(self, path: Path) -> str:
        return _key(os.path.relpath(path, self._root))


def note_written(lock: Lock, layout: Layout) -> None:
    """Stores the digest of each file that envsmith itself wrote, so that an edit can be noticed."""
    written = {
        file.relative_to(layout.prefix).as_posix(): _digest(file)
        for file in (*_own_files(layout), *_links(lock, layout))
        if os.path.lexists(file)
    }
    write_text(layout.prefix / _WRITTEN, json.dumps(written, indent=1, sort_keys=True) + "\n")


def site_packages_in(root: Path) -> Path | None:
    """Found without the lock, which may be damaged."""
    places = sorted(root.glob("Lib/site-packages" if os.name == "nt" else "lib/python*/site-packages"))
    real = [place for place in places if not place.parent.is_symlink()]
    return max(real, key=lambda place: any(place.glob("*.dist-info")), default=None)


def eggs_in(site: Path) -> list[Path]:
    """Packages that were installed in the ways before wheels, and whose files are known."""
    return [*site.glob("*.egg"), *(each.parent for each in site.glob("*.egg-info/installed-files.txt"))]


def recorded_files(info: Path) -> Iterator[tuple[str, str]]:
    """Each path in a dist-info's RECORD, with its sha256 if it has one."""
    yield from _files_in((info / "RECORD").read_bytes())


def _files_in(record: bytes) -> Iterator[tuple[str, str]]:
    with io.TextIOWrapper(io.BytesIO(record), encoding="utf-8", newline="") as lines:
        for path, digest, *_ in (row for row in csv.reader(lines) if len(row) > 1):
            name, _, encoded = digest.partition("=")
            if name != "sha256" or len(encoded) == 64:  # Some wheels spell it in hex.
                yield path, encoded * (name == "sha256")
            else:
                yield path, base64.urlsafe_b64decode(f"{encoded}===").hex()


def _key(path: str) -> str:
    return os.path.normcase(os.path.normpath(path))


def _digest(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_symlink():
            return f"-> {path.readlink()}"
        if path.is_file():
            return sha256_of(path)
    return ""


def _holds_only_bytecode(folder: str) -> bool:
    try:
        return all(
            entry.is_dir(follow_symlinks=False)
            and (entry.name == _BYTECODE or _holds_only_bytecode(entry.path))
            for entry in list(os.scandir(folder))
        )
    except OSError:
        return False


def _built_at(root: Path) -> float:
    """Infinite while the build has no record."""
    try:
        record = record_path(root).stat()
    except OSError:
        return math.inf
    # A record restored from a copy may be older than the build's files, of which the hooks are the newest.
    hooks = (hook.lstat().st_mtime for hook in root.glob("etc/conda/deactivate.d/envsmith.*"))
    return max(record.st_mtime, min(record.st_ctime, max(hooks, default=0)))


def _lock_in(root: Path) -> Lock | None:
    with contextlib.suppress(EnvsmithError):
        return read_lock(root / OWN_FOLDER)
    return None


def _layout_of(root: Path, lock: Lock | None) -> Layout:
    if lock:
        return Layout(root, lock.target.platform, lock.stack.python)
    site = site_packages_in(root)
    python = site.parent.name.removeprefix("python") if site else ""
    return Layout(root, "win-64" if os.name == "nt" else "linux-64", python)


def _links(lock: Lock | None, layout: Layout) -> dict[Path, Path]:
    # Planning fails on a library that is gone or half written. In the latter case no link exists yet.
    with contextlib.suppress(Exception):
        return planned_links(lock, layout) if lock else {}
    return {}


def _own_files(layout: Layout) -> list[Path]:
    shared = (path for path in layout.shared.rglob("*") if path.is_symlink() or not path.is_dir())
    return [*layout.own_files, *(path for path in shared if _BYTECODE not in path.parts)]
