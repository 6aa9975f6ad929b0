"""Runs inside the environment under test (Python 3.6 or later): probe.py STEP... [-- LIBRARY...]

Each step prints one line of JSON when it ends, so a crash can be traced to its step. The framework's own
modules (probe_framework, probe_training, probe_gpu) are beside this file, or in the folder $PROBE_STEPS.
"""

import json
import os
import sys
import traceback
from functools import partial
from typing import Any

MARK = "envsmith-probe "


def run_step(step: str, libraries: "list[str]") -> Any:
    own = _imported("probe_framework")
    framework = own.imported()
    if step == "import":
        return {"version": framework.__version__, "file": framework.__file__}
    if step == "libraries":
        return _imported("probe_libraries").load_all(partial(own.load_library, framework), libraries)
    if step == "train":
        return _imported("probe_training").train_save_reload(framework)
    if step == "bridge":
        return _imported("probe_bridge").train_save_reload(framework)
    if step == "bridge-on-gpu":
        return _imported("probe_bridge").compare(framework)
    if step == "list":
        return {"gpus": _imported("probe_gpu").list_gpus(framework)}
    return _imported("probe_gpu").compare(framework, step)


def _imported(name: str) -> Any:
    """Imported late, as NumPy may be broken, and with no bytecode left in envsmith's own folder."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return __import__(name)
    finally:
        sys.dont_write_bytecode = before


def main() -> None:
    sys.path.insert(0, os.environ.get("PROBE_STEPS") or os.path.dirname(__file__))
    words = [*sys.argv[1:], "--"]
    steps = words[: words.index("--")]
    for step in steps:
        try:
            result = run_step(step, words[len(steps) + 1 : -1])
        except Exception as error:
            result = {"error": traceback.format_exc(), "wrong_numbers": type(error) is ArithmeticError}
        print("\n" + MARK + json.dumps(dict(result, step=step)), flush=True)
        if "error" in result and step in ("import", "list"):
            break
    # A driver in a bad state can hang or crash the framework's own shutdown.
    os._exit(0)


if __name__ == "__main__":
    main()
