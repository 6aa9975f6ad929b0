"""Running the cases of programs/cases on real 1.15, then on the bridge, then on 1.15 again."""

import ast
import json
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from tests.real.support import run

PROGRAMS = Path(__file__).parent / "programs"
CASES = [
    f"{path.stem}.{node.name}"
    for path in sorted(PROGRAMS.glob("cases/*.py"))
    for node in ast.parse(path.read_text()).body
    if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
]
TOLERANCE = 1e-4
"""Of each number's size, or of 1 for a smaller number."""

# The starts of the warnings that are the base's own to print. docs/tensorflow-1.md names them.
EXCUSED = (
    # As 1.15's GPU build prints them on a machine without a driver.
    "Could not load dynamic library 'libcuda.so",
    "failed call to cuInit",
    # 1.15 prints the one with other grammar, and the other whenever two of its threads race.
    "There are non-GPU devices",
    "It seems that global step",
    # From the base's converter to TensorFlow Lite, and its folding of batch norms.
    "Ignored output_format",
    "Ignored drop_control_dependency",
    "Didn't find expected Conv",
)


def run_program(python, name, *arguments, cwd, **variables):
    env = {
        "PATH": f"{Path(python).parent}:{os.defpath}",
        "HOME": str(cwd),
        "PYTHONDONTWRITEBYTECODE": "1",
        **variables,
    }
    return run(python, PROGRAMS / name, *arguments, cwd=cwd, env=env)


@dataclass(frozen=True)
class Relay:
    """Each run starts from the files of the one before, so files cross in both directions."""

    folder: Path
    RUNS = ("1.15", "bridge", "1.15-again")

    def run(self, real, bridge, cases, **variables):
        eager = [case for case in cases if case.startswith("eager.")]
        previous = "nothing"
        for name, python in zip(self.RUNS, (real, bridge, real), strict=True):
            for group in filter(None, ([case for case in cases if case not in eager], eager)):
                run_program(python, "run_cases.py", name, previous, *group, cwd=self.folder, **variables)
            previous = name
        return self

    def differences(self, case):
        wanted, *others = (self._results(name, case) for name in self.RUNS)
        assert wanted, "the case returned nothing"
        found = []
        for name, got in zip(self.RUNS[1:], others, strict=True):
            found += [f"{name}: only one side has {key}" for key in wanted.keys() ^ got.keys()]
            for key in wanted.keys() & got.keys():
                if not _alike(wanted[key], got[key]):
                    found.append(f"{name}: {key} is {str(got[key])[:200]}, not {str(wanted[key])[:200]}")
        return sorted(found)

    def new_warnings(self):
        logs = ([*self.folder.glob(f"{name}/*/stderr.txt")] for name in self.RUNS[:2])
        old, new = (warnings_in("".join(path.read_text() for path in each)) for each in logs)
        return {each for each in new - old if not each.startswith(EXCUSED)}

    def _results(self, name, case):
        error = self.folder / name / case / "error.txt"
        assert not error.exists(), f"{name}: {error.read_text()}"
        return json.loads(error.with_name("results.json").read_text())


def warnings_in(log):
    """Those of Python, of TensorFlow's logger and of its C++, without numbers and paths."""
    found = re.findall(r"(?m)(?:^WARNING:\w+:|\wWarning: |^(?:\S+ \S+: )?[WE][ \d][^]]*] )(.*)", log)
    return {re.sub(r"\S*/\S*|0x\w+|\d+", "", text)[:60] for text in found}


def _alike(wanted, got):
    if (wanted["type"], wanted["shape"]) != (got["type"], got["shape"]):
        return False
    if not wanted["type"].startswith("float"):
        return wanted["values"] == got["values"]
    pairs = zip(wanted["values"], got["values"], strict=True)
    return all(math.isclose(*pair, rel_tol=TOLERANCE, abs_tol=TOLERANCE) for pair in pairs)
