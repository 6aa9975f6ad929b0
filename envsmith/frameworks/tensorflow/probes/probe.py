"""Runs inside the environment under test (Python 3.6 or later): probe.py STEP... [-- LIBRARY...]

Each step prints one line of JSON when it ends, so that a crash is laid at the right step.
"""

import json
import os
import sys
import traceback
from typing import Any

MARK = "envsmith-probe "


def report(step: str, result: "dict[str, Any]") -> None:
    print("\n" + MARK + json.dumps(dict(result, step=step)), flush=True)


def run_step(step: str, libraries: "list[str]") -> Any:
    import tensorflow as tf

    if step == "import":
        return {"version": tf.__version__, "file": tf.__file__}
    if step == "libraries":
        return _sibling("probe_libraries").load_all(tf, libraries)
    if step == "train":
        return _sibling("probe_training").train_save_reload(tf)
    if step == "list":
        return {"gpus": _sibling("probe_gpu").list_gpus(tf)}
    return _sibling("probe_gpu").compare(tf, step, "/gpu:0")


def _sibling(name: str) -> Any:
    """Imported late, as NumPy may be broken, and with no bytecode left in envsmith's own folder."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return __import__(name)
    finally:
        sys.dont_write_bytecode = before


def main() -> None:
    words = [*sys.argv[1:], "--"]
    steps = words[: words.index("--")]
    for step in steps:
        try:
            report(step, run_step(step, words[len(steps) + 1 : -1]))
        except Exception:
            report(step, {"error": traceback.format_exc()})
            if step in ("import", "list"):
                break
    # A driver in a bad state can hang or crash TensorFlow's own shutdown.
    os._exit(0)


if __name__ == "__main__":
    main()
