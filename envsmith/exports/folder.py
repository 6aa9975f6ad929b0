"""The folder that an export writes."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from envsmith.errors import InputError
from envsmith.exports.sealed import Say, digest_of, keep_earlier
from envsmith.system.files import write_text

_LISTING = ".envsmith-export"
_DIGESTS = ".envsmith-export.json"
"""Each file that was written, with its digests. Release 0.1.0 wrote only the listing."""
_ELSEWHERE = "choose another folder with -o"
Digests = dict[str, list[str]]


def check_folder(folder: Path) -> list[str]:
    """The entries that an earlier export wrote, and which this one may replace."""
    listing = folder / _LISTING
    if folder.exists() and not listing.is_file() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds files that envsmith did not write", hint=_ELSEWHERE)
    return listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []


@contextlib.contextmanager
def exporting(folder: Path, say: Say) -> Iterator[Path]:
    """A draft whose files move into `folder` if the block succeeds.

    What the user added there stays, and a file that the user changed stops the export.
    """
    listed = check_folder(folder)
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent, prefix=".envsmith-") as scratch:
        yield (draft := Path(scratch))
        names = sorted(entry.name for entry in draft.iterdir())
        new = {path: [digest] for name in names for path, digest in _digests(draft, name).items()}
        old = _read_digests(folder)
        present = {path: digest for name in names for path, digest in _digests(folder, name).items()}
        unchanged = {path for path in present if present[path] in old.get(path, []) + new.get(path, [])}
        users = [path for path in present if path not in unchanged]
        # Release 0.1.0 wrote these with no digests, so nothing tells whether the user changed them.
        undigested = set(listed) - set(map(_top, old))
        _check_not_in_the_way([path for path in users if _top(path) not in undigested], old, new, folder)
        for name in sorted(undigested.intersection(map(_top, users))):
            keep_earlier(folder / name, say)
        write_text(folder / _LISTING, "".join(f"{name}\n" for name in sorted({*names, *listed})))
        # If this is cut off, each file is the old export's or the new one's, so both digests count.
        _write_digests(folder, old | {path: old.get(path, []) + digests for path, digests in new.items()})
        for path in unchanged:
            (folder / path).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                os.removedirs((folder / path).parent)
        for path in new:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).replace(folder / path)
        for empty in draft.rglob("*"):
            (folder / empty.relative_to(draft)).mkdir(parents=True, exist_ok=True)
        _write_digests(folder, {path: old[path] for path in old if path not in unchanged} | new)


def _check_not_in_the_way(users: list[str], old: Digests, new: Digests, folder: Path) -> None:
    new_folders = {parent.as_posix() for path in new for parent in Path(path).parents}
    for path in users:
        if path in new_folders or any(each.as_posix() in new for each in (Path(path), *Path(path).parents)):
            why = (
                "was changed since envsmith wrote it"
                if path in old
                else "exists, and envsmith did not write it"
            )
            raise InputError(f"{folder / path} {why}", hint=f"move it away, or {_ELSEWHERE}")


def _top(path: str) -> str:
    return path.partition("/")[0]


def _digests(root: Path, name: str) -> dict[str, str]:
    """Of the files in that entry."""
    entry = root / name
    paths = entry.rglob("*") if entry.is_dir() and not entry.is_symlink() else [entry]
    return {
        path.relative_to(root).as_posix(): digest_of(
            os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        )
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def _read_digests(folder: Path) -> Digests:
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        return {path: list(digests) for path, digests in json.loads((folder / _DIGESTS).read_bytes()).items()}
    return {}


def _write_digests(folder: Path, digests: Digests) -> None:
    write_text(folder / _DIGESTS, json.dumps(digests, indent=1, sort_keys=True) + "\n")
