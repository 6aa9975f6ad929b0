"""Runs inside the environment under test (Python 3.6 or later): probe.py STEP... [-- LIBRARY...]

Each step prints one line of JSON when it ends, so a crash can be traced to its step. The framework's own
modules (probe_framework, probe_training, probe_gpu) are beside this file, or in the folder $PROBE_STEPS.

To check several frameworks in one process, write each step and library as NAME/WORD. That framework's
modules are then in the folder $PROBE_STEPS_NAME.
"""

import json
import os
import sys
import traceback
from functools import partial
from importlib.util import find_spec
from typing import Any

MARK = "envsmith-probe "


def run_step(step: str, libraries: "list[str]") -> Any:
    own = _imported("probe_framework")
    framework = own.imported()
    if step == "import":
        return {"version": str(framework.__version__), "file": framework.__file__}
    if step == "libraries":
        return _imported("probe_libraries").load_all(partial(own.load_library, framework), libraries)
    if step == "extensions":
        return _imported("probe_extensions").load_all(partial(own.load_extension, framework), libraries)
    if step == "train":
        return _imported("probe_training").train_save_reload(framework)
    if step.startswith("with-"):
        return _use_companion(step[len("with-") :], framework)
    if step == "bridge":
        return _imported("probe_bridge").train_save_reload(framework)
    if step == "bridge-on-gpu":
        return _imported("probe_bridge").compare(framework)
    if step == "list":
        return {"gpus": _imported("probe_gpu").list_gpus(framework)}
    return _imported("probe_gpu").compare(framework, step)


def _use_companion(module: str, framework: Any) -> "dict[str, Any]":
    found = find_spec(module)
    # An uninstalled package can leave an empty folder, which Python takes for a namespace.
    if not (found and found.has_location):
        return {"skipped": True}
    getattr(_imported("probe_companions"), module)(framework)
    return {}


def _imported(name: str) -> Any:
    """Imported late, as NumPy may be broken, and with no bytecode left in envsmith's own folder."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return __import__(name)
    finally:
        sys.dont_write_bytecode = before


def _run_in_turn(word: str, libraries: "list[str]", modules_of: "dict[str, dict[str, Any]]") -> Any:
    """Every framework's modules have the same names, so they are in sys.modules only during its steps."""
    owner, slash, step = word.rpartition("/")
    variable = f"PROBE_STEPS_{owner.upper()}" if owner else "PROBE_STEPS"
    folder, start = os.environ.get(variable) or os.path.dirname(os.path.abspath(__file__)), owner + slash
    sys.path.insert(0, folder)
    sys.modules.update(modules_of.get(owner, {}))
    try:
        return run_step(step, [each[len(start) :] for each in libraries if each.startswith(start)])
    finally:
        sys.path.remove(folder)
        names = [name for name in sys.modules if name.startswith("probe_")]
        modules_of[owner] = {name: sys.modules.pop(name) for name in names}


class Listener:
    """Notes each top-level module that is looked for, so that `add` knows which packages cannot matter."""

    def __init__(self, path: str) -> None:
        self._file = open(path, "a", encoding="utf-8", buffering=1)  # noqa: SIM115
        self._noted = {name.partition(".")[0] for name in sys.modules}
        print(*self._noted, file=self._file)

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        top = name.partition(".")[0]
        if top not in self._noted:
            self._noted.add(top)
            print(top, file=self._file)


def main() -> None:
    if os.environ.get("PROBE_SOUGHT"):
        sys.meta_path.insert(0, Listener(os.environ["PROBE_SOUGHT"]))
    words = [*sys.argv[1:], "--"]
    steps = words[: words.index("--")]
    modules_of: dict[str, dict[str, Any]] = {}
    for step in steps:
        try:
            result = _run_in_turn(step, words[len(steps) + 1 : -1], modules_of)
        except Exception as error:
            result = {"error": traceback.format_exc(), "wrong_numbers": type(error) is ArithmeticError}
        print("\n" + MARK + json.dumps(dict(result, step=step)), flush=True)
        if "error" in result and step.rpartition("/")[2] in ("import", "list"):
            break
    # A driver in a bad state can hang or crash the framework's own shutdown.
    os._exit(0)


if __name__ == "__main__":
    main()
