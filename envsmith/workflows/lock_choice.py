"""Which lock `create` starts from, and where it stores the one that it built."""

from dataclasses import replace
from pathlib import Path

from envsmith.building.environment import OWN_FOLDER
from envsmith.building.places import is_writable
from envsmith.locks.folder import check_writable, has_lock, write_lock
from envsmith.locks.inputs import describe_inputs
from envsmith.locks.lock import Lock
from envsmith.system.progress import Progress
from envsmith.workflows import locks, other_locks
from envsmith.workflows.asking import Aim, Asked


class LockChoice:
    """`given` is the folder of -o. Nothing is written until `store`."""

    def __init__(self, asked: Asked, aim: Aim, name: str, prefix: Path, given: Path | None) -> None:
        self._asked, self._target, self._given = asked, aim.target, given
        # Even if options changed the recipe, its committed lock has pins that are worth keeping.
        self._committed = locks.recipe_folder(replace(asked, altered=False), aim)
        self._in_prefix = prefix / OWN_FOLDER
        self._usual = self._destination = given or _writable_default(asked, aim, name)
        if self._usual:
            check_writable(self._usual)
        self._shares_folder = not given and self._usual != self._committed
        if self._usual and self._shares_folder:
            inputs = describe_inputs(asked.request, aim.target)
            self._destination = other_locks.folder_for(inputs, self._usual, self._in_prefix)
        self._origin: Path | None = None

    def find(self, progress: Progress) -> locks.Examined:
        """The first fresh lock, or else the first whose pins can be kept."""
        asked = self._asked
        others = (self._destination, self._in_prefix, self._usual)
        places = dict.fromkeys([(self._committed, asked.root), *((folder, None) for folder in others)])
        found = [
            (folder, locks.examine(folder, asked.request, self._target, root))
            for folder, root in places
            if folder and has_lock(folder)
        ]
        expected_fresh = (None if asked.altered else self._committed, self._given)
        for folder, examined in found:
            if folder in expected_fresh and examined.problems:
                progress.say(f"The lock in {folder} is stale: {'; '.join(examined.problems)}.")
        self._origin, best = min(
            [*found, (None, locks.NO_LOCK)], key=lambda each: (bool(each[1].problems), each[1].lock is None)
        )
        if not best.problems and self._origin != self._in_prefix:
            kind = "committed lock" if self._origin == self._committed else "lock"
            progress.say(f"Using the {kind} in {self._origin}, which is fresh.")
        return best

    def store(self, lock: Lock, progress: Progress, *, solved: bool) -> Path | None:
        """Returns the folder that has the lock. None if only the environment has it."""
        if self._origin == self._committed and not solved and not self._given:
            return self._committed
        folder = self._destination
        if folder != self._usual:
            progress.say(f"{self._usual} holds another request's lock, which was left as it is.")
        if folder and (solved or self._origin != folder):
            if self._shares_folder:
                other_locks.keep_other_lock(folder, lock.inputs, progress)
            write_lock(lock, folder)
        return folder


def _writable_default(asked: Asked, aim: Aim, name: str) -> Path | None:
    """The environment keeps a copy of its lock, so a default folder that cannot be written is no error."""
    folder = locks.default_folder(asked, aim, name)
    return folder if folder and is_writable(folder.absolute()) else None
