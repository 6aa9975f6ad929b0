"""Telling whether installed wheels are as their makers listed them. uv trusts its cache without looking."""

import base64
import contextlib
import csv
import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.utils import canonicalize_name

from envsmith.system.files import sha256_of, write_text

Listed = tuple[str, str, str]
"""A row of RECORD: a path, its digest and its size."""
FileId = tuple[int, int]
"""A device and an inode, which all hard links to a file share."""


def damaged_wheels(site_packages: Path, names: Collection[str], *, thorough: bool) -> list[str]:
    """Those of `names` with a file that is gone or has another size, or, if `thorough`, another hash."""
    if not names:
        return []
    records = {distribution_of(info): _rows(info / "RECORD") for info in site_packages.glob("*.dist-info")}
    # Where two wheels bring one file, the later one wins.
    claims = Counter(path for rows in records.values() for path, _, _ in rows)

    def is_damaged(name: str) -> bool:
        rows = records.get(name)
        own = (row for row in rows or () if claims[row[0]] == 1)
        return not rows or not all(_is_whole(str(site_packages), row, thorough) for row in own)

    with ThreadPoolExecutor(os.cpu_count() if thorough else 1) as pool:
        return [name for name, damaged in zip(names, pool.map(is_damaged, names), strict=True) if damaged]


def whole_copies(unpacked: Iterable[Path]) -> set[FileId]:
    """Of these wheels in uv's cache, those whose files all have the right size, each by its WHEEL file."""
    whole = set()
    for info in (info for folder in unpacked for info in folder.glob("*.dist-info")):
        folder, rows = str(info.parent), _rows(info / "RECORD")
        if rows and all(_is_whole(folder, row, False) for row in rows) and (found := _id_of(info)):
            whole.add(found)
    return whole


def linked_from(copies: Collection[FileId], site_packages: Path) -> set[str]:
    """The installed wheels whose files are hard links to one of `copies`."""
    return {distribution_of(info) for info in site_packages.glob("*.dist-info") if _id_of(info) in copies}


def record_again(file: Path, site_packages: Path) -> None:
    """Puts right the row of a file that envsmith has changed, in whichever RECORD lists it."""
    name = file.relative_to(site_packages).as_posix()
    digest = base64.urlsafe_b64encode(bytes.fromhex(sha256_of(file))).decode().rstrip("=")
    row = f"{name},sha256={digest},{file.stat().st_size}"
    for record in site_packages.glob("*.dist-info/RECORD"):
        before = record.read_text(encoding="utf-8")
        if (after := re.sub(rf"(?m)^{re.escape(name)},.*", lambda _: row, before)) != before:
            write_text(record, after)


def distribution_of(info: Path) -> str:
    return canonicalize_name(info.name.partition("-")[0])


def _id_of(info: Path) -> FileId | None:
    with contextlib.suppress(OSError):
        status = (info / "WHEEL").stat()
        return (status.st_dev, status.st_ino) if status.st_ino else None  # Some file systems have no inodes.
    return None


def _rows(record: Path) -> list[Listed]:
    with contextlib.suppress(OSError, ValueError, csv.Error), record.open(encoding="utf-8") as lines:
        return [(row[0], row[1], row[2]) for row in csv.reader(lines) if len(row) == 3 and row[2].isdecimal()]
    return []


def _is_whole(folder: str, row: Listed, thorough: bool) -> bool:
    name, digest, size = row
    path = f"{folder}/{name}"  # A wheel has up to 15,000 files, and Path would take longer than the disk.
    try:
        if os.stat(path).st_size != int(size):  # noqa: PTH116
            return False
        if not (thorough and digest.startswith("sha256=")):
            return True
        with open(path, "rb") as file:  # noqa: PTH123
            found = base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest())
    except (OSError, ValueError):  # A garbled RECORD may hold what is no path at all.
        return False
    return found.decode().rstrip("=") == digest.removeprefix("sha256=").rstrip("=")
