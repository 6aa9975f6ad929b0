"""`add` of a small wheel to an environment that has passed its checks, beside `pixi add`."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.jobs import Result, locked_by_each
from benchmarks.measuring import measure
from benchmarks.tools import ENVSMITH, Pixi
from envsmith.system.files import remove_tree
from tests.conftest import tool

_PACKAGE, _ROUNDS = "tabulate", 5


def adding(folder: Path, release: str) -> Iterator[Result]:
    own, pixi = locked_by_each(folder, release, (Pixi,))
    measure([ENVSMITH, "create", "--lock", "lock", "-p", own.prefix], own.folder, own.env)
    pixi.build()
    for turn in range(_ROUNDS + 1):
        theirs = measure([tool("pixi"), "add", "--pypi", _PACKAGE], pixi.folder, pixi.env)
        measure([tool("pixi"), "remove", "--pypi", _PACKAGE], pixi.folder, pixi.env)
        for job in (f"add to {release}, warm, asking again", f"add to {release}, warm"):
            if "again" in job:  # These notes let envsmith reuse a listing for ten minutes.
                remove_tree(own.folder / "home/.cache/envsmith/asked")
            ours = measure([ENVSMITH, "add", f"./{own.prefix}", _PACKAGE], own.folder, own.env)
            measure([ENVSMITH, "drop", f"./{own.prefix}", _PACKAGE], own.folder, own.env)
            if turn:  # The first turn fills the caches.
                yield from ((job, own.name, ours), (job, pixi.name, theirs))
