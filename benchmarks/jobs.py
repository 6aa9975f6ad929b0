"""What is measured. In each job the contenders take turns, so that a slow minute falls on all of them."""

import itertools
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measuring import Sample, measure
from benchmarks.tools import ENVSMITH, CondaLock, Envsmith, Peer, Pixi, Tool, Uv
from envsmith.locks.folder import read_lock
from envsmith.system.files import remove_tree

Result = tuple[str, str, Sample]
"""A job, who did it, and what it took."""
RELEASES = ("1.14", "2.10", "2.22")
IMPORTS = "importing typer, yaml and rich.console"
BUILDS: dict[str, tuple[tuple[type[Peer], ...], int]] = {
    # conda-lock is always the slowest, by minutes, so it builds only one of them.
    "1.14": ((CondaLock, Pixi), 1),
    "2.10": ((Pixi,), 1),
    "2.22": ((Pixi,), 1),
    "torch": ((Pixi, Uv), 2),
    "jax": ((Pixi, Uv), 2),
}
"""For each stack, the peers that build it, and how often each does so from an empty cache."""
_QUICK_ROUNDS, _LOCK_ROUNDS, _WARM_ROUNDS, _REPOSITORY_ROUNDS = 21, 3, 5, 3
_TARGETS = "targets:\n  cluster: {gpu: V100}\n  desktop: {gpu: RTX 2080}\n  laptop: {gpu: none}\n"
_SERIES = ("1.15", "2.4", "2.10", "2.15", "2.22")
_EXTRAS = ("pandas", "scipy", "pillow", "tqdm", "pyyaml", "matplotlib", "click", "joblib", "attrs", "jinja2")


def starts(folder: Path) -> Iterator[Result]:
    own = Envsmith(folder, "1.14")
    own.lock()
    _write_recipes(own.folder, 1)
    measure([ENVSMITH, "lock", "--all"], own.folder, own.env)
    commands = {
        "--help": ("--help", 0),
        "resolve, a yes": ("resolve --tf 2.10 --gpu V100", 0),
        "resolve, a refusal": ("resolve --tf 1.14 --gpu A6000", 3),
        "resolve, PyTorch": ("resolve --torch latest --gpu V100", 0),
        "resolve, JAX": ("resolve --jax latest --gpu H100", 0),
        "resolve, two frameworks": ("resolve --tf 2.15 --torch latest --gpu A100", 0),
        "lock --check": ("lock --check --tf 1.14 --gpu V100 -o lock", 0),
        "lock --check, a recipe of 3 targets": ("lock --check --all", 0),
    }
    for _ in range(_QUICK_ROUNDS):
        yield (
            "start",
            IMPORTS,
            measure([sys.executable, "-c", "import typer, yaml, rich.console"], folder, own.env),
        )
        for name, (words, status) in commands.items():
            yield "start", name, measure([ENVSMITH, *words.split()], own.folder, own.env, status)


def locked_by_each(folder: Path, release: str, peers: Sequence[type[Peer]]) -> list[Tool]:
    """envsmith, then its peers."""
    own, others = Envsmith(folder, release), [peer(folder, release) for peer in peers]
    own.lock()
    for peer in others:
        peer.describe(read_lock(own.folder / "lock"))
        peer.lock()
    return [own, *others]


def locks(folder: Path, release: str) -> Iterator[Result]:
    own, *_ = tools = locked_by_each(folder, release, (CondaLock, Pixi))
    for _, tool in itertools.product(range(_LOCK_ROUNDS), tools):
        sample = tool.lock()
        # The peers ask the servers at every lock. envsmith does so only when it is told to.
        again = own.lock("--upgrade") if tool is own else sample
        yield f"lock {release}, warm, asking again", tool.name, again
        yield f"lock {release}, warm", tool.name, sample


def builds(folder: Path, release: str) -> Iterator[Result]:
    peers, cold_rounds = BUILDS[release]
    own, *others = tools = locked_by_each(folder, release, peers)
    for _, tool in itertools.product(range(cold_rounds), tools):
        tool.empty_cache()
        yield f"build {release}, cold", tool.name, tool.build()
    for tool in others:
        # Not the reverse: for 1.14, conda-lock adds three small packages that only Python 2 needs.
        if missing := tool.wanted_of(own.installed()) - tool.installed():
            raise SystemExit(f"{tool.name} did not install {sorted(missing)}")
    for turn, tool in itertools.product(range(_WARM_ROUNDS), tools):
        if not (turn and isinstance(tool, CondaLock)):  # It takes ten times as long as the others.
            yield f"build {release}, warm", tool.name, tool.build()


def repositories(folder: Path) -> Iterator[Result]:
    own = Envsmith(folder, "")
    sizes = {"1 lock": 0, "5 recipes": 5, "50 recipes": 50}
    for turn, (name, count) in itertools.product(range(_REPOSITORY_ROUNDS + 1), sizes.items()):
        remove_tree(repository := own.folder / "repository")
        _write_recipes(repository, count or 1)
        words = ["--all"] if count else ["--recipe", "recipe-0", "--target", "cluster"]
        sample = measure([ENVSMITH, "lock", *words], repository, own.env)
        if turn:  # The first turn fills the cache.
            yield "lock --all", name, sample


def _write_recipes(folder: Path, count: int) -> None:
    """No two are alike: each has its own pair of a release and one more package."""
    (folder / "recipes").mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for number, (extra, series) in zip(range(count), itertools.product(_EXTRAS, _SERIES), strict=False):
        text = f"tensorflow: {series}\npip: [{extra}]\n{_TARGETS}"
        (folder / "recipes" / f"recipe-{number}.yml").write_text(text)
