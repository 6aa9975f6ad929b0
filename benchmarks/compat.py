"""The compat flavor: its import beside its base's, and its training steps beside real 1.15's."""

import itertools
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.jobs import Result
from benchmarks.measuring import Sample, measure
from benchmarks.tools import ENVSMITH, Envsmith

BASE, REAL, BRIDGE = "2.5", "1.15", "1.15 --flavor compat"
MODELS = ("dense", "convolutional", "recurrent")
_STEPS = Path(__file__).with_name("tf1_steps.py")
_ROUNDS = 9


def compat(folder: Path) -> Iterator[Result]:
    own = Envsmith(folder, "")
    pythons = {}
    for number, stack in enumerate((BASE, REAL, BRIDGE)):
        words = f"create --tf {stack} --python 3.7 --gpu none --no-verify -p env{number} -o lock{number}"
        measure([ENVSMITH, *words.split()], own.folder, own.env)
        pythons[stack] = own.folder / f"env{number}/bin/python"
    for turn, stack in itertools.product(range(_ROUNDS + 1), (BASE, BRIDGE)):
        sample = measure(
            [pythons[stack], "-c", "import tensorflow as tf; tf.keras.Model"], own.folder, own.env
        )
        if turn:  # The first import writes the bytecode.
            yield "import tensorflow", stack, sample
    for _, stack in itertools.product(range(_ROUNDS), (REAL, BRIDGE)):
        command: list[str | Path] = [pythons[stack], _STEPS, *MODELS]
        done = subprocess.run(command, env=own.env, capture_output=True, text=True, check=True)
        for model, seconds in zip(MODELS, done.stdout.split(), strict=True):
            yield f"a {model} step", stack, Sample(float(seconds), 0, 0, 0)
