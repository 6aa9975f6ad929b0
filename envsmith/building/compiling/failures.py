"""From the log of a failed compile to its first real error, and the cause."""

import re
from pathlib import Path

from envsmith.errors import BuildError
from envsmith.matrix.compilers import compiler_facts

# What a compiler or a linker says. ninja's and setuptools' own reports only repeat that something failed.
_OF_A_TOOL = re.compile(
    r"^\S.*?(:\d+|\(\d+\)): (fatal |catastrophic )?error( #\S+)?:|^\S+ +(fatal|error) +:|: fatal error: "
    r"|\bld: (?!warning)|undefined reference to|^CMake Error|^Killed$"
)
_OF_PYTHON = re.compile(r"^(\w+\.)*\w*(Error|Exception)\b|^error: ")
_FOLLOWING, _LAST, _WIDEST = 3, 8, 400


def explain_compile(name: str, log: Path, moved: dict[str, str]) -> BuildError:
    """`moved` maps the folder in which it was compiled to what the user knows it as."""
    text = log.read_text(encoding="utf-8", errors="replace")
    for scratch, known in moved.items():
        text = text.replace(scratch, known)
    shown = "\n".join(line[:_WIDEST] for line in first_error(text.splitlines()))
    code, hint = (
        "compile-failed",
        "fix that error, or use a version of the package that was written for this release",
    )
    # A setup.py may print errors of its own that it goes on from, so the first error is asked first.
    signs = [
        (each, re.search(each.sign, part, re.MULTILINE))
        for part in (shown, text)
        for each in compiler_facts().failures
    ]
    for failure, found in signs:
        if found and (found.string is shown or not found.groupdict()):
            code, hint = (
                failure.code,
                failure.hint.format(name=next(filter(None, found.groupdict().values()), "")),
            )
            break
    lines = "".join(f"\n  {line}" for line in shown.splitlines())
    return BuildError(f"compiling {name} failed:{lines}\nThe whole log is {log}", hint=hint, code=code)


def first_error(lines: list[str]) -> list[str]:
    if (start := next((at for at, line in enumerate(lines) if _OF_A_TOOL.search(line)), None)) is not None:
        following = lines[start + 1 : start + 1 + _FOLLOWING]
        quoted = next((at for at, line in enumerate(following) if not line.startswith(" ")), len(following))
        return [lines[start], *following[:quoted]]
    raised = [line for line in lines if _OF_PYTHON.search(line)]
    return raised[-1:] or lines[-_LAST:]
