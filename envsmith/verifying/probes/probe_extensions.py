"""Loads compiled extensions into a framework, each in a copy of this process, as one can end it."""

import contextlib
import ctypes
import os
import re
import signal
import sys
from typing import Any

_SECONDS = 120
_LONGEST = 1000


def load_all(load: Any, words: "list[str]") -> "dict[str, Any]":
    """`words` are paths, with a + after those of each package."""
    errors, group = {}, []
    for word in words:
        if word != "+":
            group.append(word)
            continue
        for path in group:
            errors[path] = _in_a_copy(load, path, [])
            # Its package may load another of its libraries first.
            if errors[path] and len(group) > 1 and not _in_a_copy(load, path, group):
                errors[path] = ""
        group = []
    return {"errors": errors}


def _in_a_copy(load: Any, path: str, first: "list[str]") -> str:
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(_SECONDS)
            os.write(writing, _load(load, path, first)[:_LONGEST].encode(errors="replace"))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb") as answer:
        error = answer.read().decode(errors="replace")
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        return f"the process died of {signal.Signals(os.WTERMSIG(status)).name}"
    return error or ("it ended the process" if status else "")


def _load(load: Any, path: str, first: "list[str]") -> str:
    before = _runtimes()
    for other in (each for each in first if each != path):
        with contextlib.suppress(OSError):
            ctypes.CDLL(other, os.RTLD_GLOBAL)
    try:
        load(path)
    except Exception as error:
        return str(error) or type(error).__name__
    # An environment of envsmith's has every library in it, so any other was found by accident.
    prefix = os.path.realpath(sys.prefix)
    outside = sorted(each for each in _runtimes() - before if not each.startswith(prefix + os.sep))
    is_whole = os.path.isdir(os.path.join(prefix, ".envsmith"))
    return f"it takes {outside[0]}, from outside the environment" if outside and is_whole else ""


def _runtimes() -> "set[str]":
    with open("/proc/self/maps", errors="replace") as maps:
        return set(re.findall(r" (/.*/libcudart[^/\n]*)$", maps.read(), re.MULTILINE))
