"""`run_cases.py OUT PREVIOUS CASE...` runs the cases, and writes each one's results under OUT.

A case starts from the weights and files that the run in PREVIOUS left, if there is such a folder, and leaves
its own in OUT. So runs that follow each other must all have the same results, whichever TensorFlow they use.
"""

import contextlib
import importlib
import json
import os
import sys
import traceback
from pathlib import Path

import numpy as np
import tensorflow as tf
from turn import Turn


def plain(value):
    """For JSON, since the tests' own Python has no NumPy."""
    array = np.asarray(value)
    flat = [each.decode() if isinstance(each, bytes) else each for each in array.ravel().tolist()]
    kind = array.dtype.name if array.dtype.kind in "biuf" else "text"
    return {"type": kind, "shape": array.shape, "values": flat}


def run(name, out, previous):
    area, function = name.split(".")
    case = getattr(importlib.import_module(f"cases.{area}"), function)
    with contextlib.ExitStack() if tf.executing_eagerly() else tf.Graph().as_default():
        results = case(Turn(out, previous))
    found = {
        f"{key}/{number}": plain(value)
        for key, values in results.items()
        for number, value in enumerate(tf.nest.flatten(values))
    }
    (out / "results.json").write_text(json.dumps(found))


tf.logging.set_verbosity(tf.logging.WARN)
root, earlier = (Path(each).resolve() for each in sys.argv[1:3])
for name in sys.argv[3:]:
    (root / name).mkdir(parents=True)
    os.chdir(root / name)
    with Path("stderr.txt").open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    try:
        run(name, root / name, earlier / name if earlier.exists() else None)
    except Exception:
        (root / name / "error.txt").write_text(traceback.format_exc())
    sys.stderr.flush()
