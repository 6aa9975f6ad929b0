"""Changing a prefix so that a failure, or a kill at any moment, loses nothing.

Scripts hold the path that they were installed at, so a build happens in the prefix itself. The old
environment waits in a work folder there, whose entries say how far things got:

    plan.json   the entries that stay, whether the prefix existed, and the lock; written first, deleted last
    copies/     hard links to the files in the entries that stay
    covered/    those of them whose paths the new environment has too
    moving/     the old environment on its way out or back in; the prefix has nothing new
    old/        the whole old environment; the prefix has the new one, which is complete once it has a record
    trash/      an environment that is being removed
    gone-*/     being deleted, with nothing of the user's left in it

A change of a few packages moves only their files, and journal.py has its notes.
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from envsmith.building import journal, known_prefixes
from envsmith.building.carrying import SetAside, carry, link_copies, merge
from envsmith.building.environment import OWN_FOLDER, Environment, read_environment, record_path
from envsmith.building.inventory import Claims, Inventory, site_packages_in
from envsmith.building.underway import Underway
from envsmith.errors import NO_SPACE, InputError
from envsmith.model import Json
from envsmith.system.file_locks import exclusive
from envsmith.system.files import remove_tree, write_text

_WORK = ".envsmith-work"
_LOCK = ".envsmith-lock"
_HARMLESS = ("lost+found", ".DS_Store", ".gitkeep", ".keep")


@contextlib.contextmanager
def holding(prefix: Path, on_wait: Callable[[], None], *, keep: bool = True) -> Iterator[None]:
    """Keep other envsmith processes out of the prefix, after undoing what a dead one left.

    A prefix that ends up empty is deleted, unless it was there before and `keep` is set.
    """
    existed = keep and prefix.exists()
    known_prefixes.remember("unfinished", prefix)  # From here on, a kill leaves at least the lock file.
    try:
        with exclusive(prefix / _LOCK, on_wait):
            existed = _read_plan(prefix)["existed"] and existed
            _settle(prefix)
            try:
                yield
            finally:
                if not (prefix / _WORK / "plan.json").exists():
                    known_prefixes.forget("unfinished", prefix)
    finally:
        if not existed:
            with contextlib.suppress(OSError):
                prefix.rmdir()


def recover(prefix: Path) -> bool:
    """Undo a change whose process died. Returns whether there was one."""

    def busy() -> None:
        raise BlockingIOError

    if not is_changing(prefix):
        known_prefixes.forget("unfinished", prefix)
        return False
    try:
        with holding(prefix, busy):
            return True
    except OSError:
        return False


def is_changing(prefix: Path) -> bool:
    return any(os.path.lexists(prefix / name) for name in (f"{_WORK}/plan.json", _LOCK))


def check_free(prefix: Path) -> None:
    """Refuses a prefix that is neither empty nor envsmith's."""
    hint = "choose another with --name or --prefix"
    if os.path.lexists(prefix) and not prefix.is_dir():
        raise InputError(f"{prefix} is not a folder", hint=hint, code="prefix-taken")
    if not prefix.exists():
        return
    # The work folder is looked for before the record, so a build that ends meanwhile shows one of them.
    others = [name for name in _entries(prefix) if name not in _HARMLESS]
    if others and not (prefix / _WORK).exists() and not read_environment(prefix) and not _was_left(prefix):
        shown = ", ".join(others[:3]) + (", ..." if len(others) > 3 else "")
        raise InputError(
            f"{prefix} holds files that envsmith did not put there ({shown})", hint=hint, code="prefix-taken"
        )


def inventory_of(prefix: Path) -> Inventory:
    return Claims(prefix).inventory(ignored=(_WORK, _LOCK))


@contextlib.contextmanager
def rebuilding(
    prefix: Path, old: Inventory | None, underway: Underway, set_aside: SetAside, *, existed: bool
) -> Iterator[Callable[[], tuple[str, ...]]]:
    """Clear a held prefix for a build, which is undone unless it writes a record.

    Yields a function that lists the entries that the build has made. The user's files come back at the end,
    and those whose paths are taken by then are added to `set_aside`.
    """

    def made() -> tuple[str, ...]:
        claims = Claims(prefix, underway.lock)
        return tuple(name for name in _entries(prefix) if name in claims and name not in kept)

    try:
        kept = _move_out(prefix, old, "old", {"existed": existed, "build": underway.to_json()})
        link_copies(prefix, kept, prefix / _WORK / "copies")
        yield made
    finally:
        set_aside += _settle(prefix)


def write_with_build(prefix: Path, files: Mapping[Path, journal.Rewrite]) -> None:
    """Files anywhere, which get back what they held if the build under way is undone."""
    if files:
        journal.rewrite(prefix / _WORK, files)


@contextlib.contextmanager
def amending(prefix: Path) -> Iterator[Path]:
    """Yields the work folder of a held prefix. What its journal has not completed by the end is undone."""
    try:
        write_text(prefix / _WORK / "plan.json", json.dumps({"existed": True, "kept": []}))
        yield prefix / _WORK
    finally:
        _settle(prefix)


def delete(environment: Environment) -> list[str]:
    """Delete a held environment. Returns the user's files, which stay."""
    prefix = environment.prefix
    inventory = inventory_of(prefix)
    try:
        _move_out(prefix, inventory, "trash", {"existed": False})
    except OSError as error:
        if error.errno not in NO_SPACE:
            raise
        # With no room for a plan, the record goes last, so that a removal that was cut off can be repeated.
        _settle(prefix)
        _delete_ours(prefix, inventory)
    finally:
        _settle(prefix)
    _note_if_left(prefix)
    return inventory.users


def _entries(folder: Path) -> list[str]:
    return sorted(entry.name for entry in folder.iterdir() if entry.name not in (_WORK, _LOCK))


def _note_if_left(prefix: Path) -> None:
    if set(_entries(prefix)) - set(_HARMLESS) and not record_path(prefix).exists():
        known_prefixes.remember("left", prefix)


def _was_left(prefix: Path) -> bool:
    """Whether envsmith left the user's files here, and nobody has made another environment since."""
    taken = any(prefix.glob("conda-meta/*.json")) or (prefix / "pyvenv.cfg").exists()
    return prefix in known_prefixes.remembered("left") and not taken


def _read_plan(prefix: Path) -> Json:
    path = prefix / _WORK / "plan.json"
    return dict(json.loads(path.read_bytes())) if path.exists() else {"existed": True, "kept": []}


def _move_out(prefix: Path, old: Inventory | None, destination: str, plan: Json) -> list[str]:
    """Entries that are wholly the user's stay, since a job or the build itself may be using them."""
    present = _entries(prefix)
    made = {*old.ours, *old.folders, *old.edited} - {OWN_FOLDER} if old else set()
    # The record goes first and comes back last, so that half an environment never passes for one.
    ours = [OWN_FOLDER, *(name for name in present if name in made)] if old else []
    kept = [name for name in present if name not in ours]
    work = prefix / _WORK
    known_prefixes.remember("unfinished", prefix)
    write_text(work / "plan.json", json.dumps(plan | {"kept": kept}))
    (work / "moving").mkdir()
    for name in ours:
        (prefix / name).rename(work / "moving" / name)
    (work / "moving").rename(work / destination)
    return kept


def _settle(prefix: Path) -> SetAside:
    """Finish or undo the change in the work folder."""
    work, plan = prefix / _WORK, _read_plan(prefix)
    old, moving, covered = work / "old", work / "moving", work / "covered"
    undo = old.exists() and not record_path(prefix).exists()
    set_aside: SetAside = []
    if undo or journal.is_swapping(work):
        journal.undo_rewrites(work)
    if journal.is_swapping(work):
        journal.undo_swap(prefix, work)
    if undo or (work / "copies").exists():
        underway = Underway.from_json(plan["build"]) if undo and "build" in plan else None
        claims = Claims(prefix, underway.lock, underway.paths()) if underway else Claims(prefix)
        _keep_covered(work / "copies", claims, covered)
    if undo:
        _delete_ours(prefix, claims.inventory(ignored=(_WORK, _LOCK)))
        old.rename(moving)
    for name in _entries(covered) if covered.exists() else ():
        set_aside += merge(covered / name, prefix / name, displace=moving.exists())
    if moving.exists():
        for name in sorted(_entries(moving), key=lambda name: name == OWN_FOLDER):
            set_aside += merge(moving / name, prefix / name, displace=True)
        _note_if_left(prefix)
    for folder in (old, work / "trash"):
        if folder.exists() and _entries(folder):
            set_aside += _carry_over(folder, prefix)
    # Windows cannot delete a file that a program has open. Renamed, what remains blocks no later change.
    for folder in (old, work / "trash"):
        if folder.exists():
            folder.rename(work / f"gone-{os.urandom(4).hex()}")
    with contextlib.suppress(*[PermissionError] * (os.name == "nt")):
        remove_tree(moving)
        for folder in work.glob("gone-*"):
            remove_tree(folder)
        remove_tree(work)
    (work / "plan.json").unlink(missing_ok=True)
    return set_aside


def _keep_covered(copies: Path, claims: Claims, covered: Path) -> None:
    """Of the copies of the user's files, keeps those whose paths an installer may have written to."""
    if not copies.exists():
        return
    for path in sorted(copies.rglob("*"), reverse=True):
        if str(path.relative_to(copies)) not in claims or (path.is_dir() and not any(path.iterdir())):
            _remove(path)
    copies.rename(covered)


def _carry_over(old: Path, prefix: Path) -> SetAside:
    """Moves the user's files out of `old`. Those in site-packages go to the new Python's."""
    before, after = (
        (site := site_packages_in(root)) and f"{site.relative_to(root).as_posix()}/" for root in (old, prefix)
    )
    follows = before and after and record_path(prefix).exists()
    set_aside = []
    for path in Claims(old).inventory().users:
        moved = path
        if follows and before and path.startswith(before):
            moved = f"{after}{path.removeprefix(before)}"
        set_aside += carry(old / path, prefix, moved)
    return set_aside


def _delete_ours(prefix: Path, inventory: Inventory) -> None:
    """In place, so that it works on a full disk."""
    for path in inventory.ours:
        _remove(prefix / path)
    for path in inventory.folders:
        with contextlib.suppress(OSError):
            (prefix / path).rmdir()


def _remove(entry: Path) -> None:
    if entry.is_symlink() or not entry.is_dir():
        entry.unlink()
    else:
        remove_tree(entry)
