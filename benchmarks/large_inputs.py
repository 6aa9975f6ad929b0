"""Inputs of real size: a full export beside a plain lock, and logs of up to a gigabyte."""

import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.jobs import Result
from benchmarks.measuring import measure
from benchmarks.tools import ENVSMITH, Envsmith
from envsmith.locks.folder import read_lock
from envsmith.system.files import remove_tree

EXPORTS, PLAIN = "lock --from", "a plain lock"
_RELEASE, _PINS, _ROUNDS = "2.4", 150, 5
_STACK = f"--tf {_RELEASE} --python 3.8 --gpu V100"
_PACKAGES = (
    "pandas scikit-learn scikit-image matplotlib seaborn opencv-python jupyter tqdm pyyaml flask boto3 nltk "
    "sympy numba plotly pytest sqlalchemy statsmodels xarray openpyxl lxml gensim paramiko rich"
)
# Versions that this release cannot have, as in an export of an environment that pip had upgraded.
_CLASHING = {"numpy": "1.20.2", "h5py": "3.2.1", "six": "1.16.0", "jedi": "0.9.0", "idna": "3.1"}

_MEGABYTES, _LOG_ROUNDS = (100, 1000), 3
_ERROR = "InternalError: Blas GEMM launch failed : a.shape=(64, 784), b.shape=(784, 128)\n"


def exports(folder: Path) -> Iterator[Result]:
    own = Envsmith(folder, _RELEASE)
    commands = {PLAIN: _STACK}
    pins = _pins(own)
    for count in (len(pins) // 10, len(pins)):
        lines = [f"tensorflow=={_RELEASE}.*", *pins[:count]]
        (own.folder / f"pins-{count}.txt").write_text("\n".join(lines))
        commands[f"{count} pins"] = f"--from pins-{count}.txt --python 3.8 --gpu V100"
    for turn, (name, words) in itertools.product(range(_ROUNDS + 1), commands.items()):
        # The second is what a lock costs once the servers' answers are over ten minutes old.
        for job, more in ((f"{EXPORTS}, asking again", ["--upgrade"]), (EXPORTS, [])):
            remove_tree(own.folder / "lock")
            sample = measure([ENVSMITH, "lock", *words.split(), *more, "-o", "lock"], own.folder, own.env)
            if turn:  # The first turn fills the cache.
                yield job, name, sample


def _pins(own: Envsmith) -> list[str]:
    """All that a lock of common packages holds, with a pin that must give way among every thirty."""
    packages = [f"--pip={name}" for name in _PACKAGES.split()]
    measure([ENVSMITH, "lock", *_STACK.split(), *packages, "-o", "source"], own.folder, own.env)
    locked = read_lock(own.folder / "source").pypi
    others = (each for each in locked if each.name not in ("tensorflow", *_CLASHING))
    pins = [f"{each.name}=={each.version}" for each in others]
    random.Random(0).shuffle(pins)
    for place, (name, version) in enumerate(_CLASHING.items()):
        pins.insert(30 * place, f"{name}=={version}")
    return pins[:_PINS]


def logs(folder: Path) -> Iterator[Result]:
    own = Envsmith(folder, "")
    for (kind, line), megabytes in itertools.product(LOGS.items(), _MEGABYTES):
        if line is _samples and megabytes > min(_MEGABYTES):
            continue  # The worst case, which would take minutes.
        _write_log(log := own.folder / "job.log", line, megabytes)
        for _ in range(_LOG_ROUNDS):
            sample = measure([ENVSMITH, "diagnose", log], own.folder, own.env)
            yield f"diagnose {kind}", f"{megabytes} MB", sample
        log.unlink()


def _write_log(path: Path, line: Callable[[int], str], megabytes: int) -> None:
    """The error comes last, so that all of the log must be read."""
    random.seed(0)
    block = "".join(map(line, range(100_000))).encode()
    with path.open("wb") as file:
        while (left := megabytes * 10**6 - file.tell()) > 0:
            file.write(block[:left])
        file.write(f"\n{_ERROR}".encode())


def _progress(step: int) -> str:
    bar = ("=" * (step % 1000 // 34) + ">").ljust(30, ".")
    numbers = f"loss: {random.random() * 3:.4f} - accuracy: {random.random():.4f}"
    return f"{step % 1000}/1000 [{bar}] - ETA: {random.randrange(99)}s - {numbers}\n"


def _ranks(step: int) -> str:
    if step % 20:
        time = f"2024-03-01 12:{step // 60 % 60:02}:{step % 60:02},{random.randrange(1000):03}"
        text = (
            f"{time} INFO train.py:88 step={step} loss={random.random():.5f} lr={random.random() / 1e3:.2e}"
        )
    else:
        text = "/opt/env/lib/python3.9/site-packages/torch/nn/functional.py:718: UserWarning: Named tensors"
    return f"[rank{step % 8}]: {text}\n"


def _samples(step: int) -> str:
    words = ("".join(random.choices("etaoinshrdlucmfw", k=random.randint(2, 9))) for _ in range(12))
    return f"sample {step}: {' '.join(words)}\n"


LOGS = {"a progress bar": _progress, "eight ranks": _ranks, "text that never repeats": _samples}
