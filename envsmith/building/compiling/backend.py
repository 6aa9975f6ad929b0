"""Running a project's build in the environment itself, where the framework and the compiler are."""

import json
import os
import re
import time
import tomllib
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.building.compiling.failures import explain_compile
from envsmith.building.compiling.jobs import job_count
from envsmith.building.compiling.relocation import ROOM
from envsmith.building.compiling.toolkit import variables_in
from envsmith.building.layout import Layout
from envsmith.errors import BuildError, InputError
from envsmith.locks.lock import Lock
from envsmith.matrix.compilers import compiling_of
from envsmith.matrix.platforms import marker_values
from envsmith.model import Capability, Json
from envsmith.solving.stand_ins import framework_distributions
from envsmith.solving.stubs import stub_constraints
from envsmith.solving.uv_setup import uv_for
from envsmith.system import process
from envsmith.system.files import read_text
from envsmith.system.progress import Advance, Progress
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.tools.reports import explain_failure

_RUNNER = Path(__file__).with_name("templates") / "backend.py"
_LEGACY = "setuptools.build_meta:__legacy__"
_STEP = re.compile(r"\[(\d+)/(\d+)\] ")
_MOST_REPORTS = 10
# These would bring the machine's own headers, libraries or flags into a wheel that others may get.
_STEERING = (
    *(
        "PYTHON",
        "CONDA_",
        "VIRTUAL_ENV",
        "NVCC_",
        "CPATH",
        "C_INCLUDE_PATH",
        "CPLUS_INCLUDE_PATH",
        "LIBRARY_PATH",
    ),
    *("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED", "CUDA_ROOT", "CUDNN_"),
)


def build_variables(lock: Lock, layout: Layout, *programs: Path) -> dict[str, str]:
    folders = (layout.toolkit / "bin", *programs, os.environ.get("PATH", os.defpath))
    return variables_in(lock, layout) | dict(lock.variables) | {"PATH": os.pathsep.join(map(str, folders))}


class Backend:
    """Builds one project. `shown` is what the user knows its `source` folder as."""

    def __init__(
        self,
        name: str,
        source: Path,
        shown: str,
        lock: Lock,
        layout: Layout,
        scratch: Path,
        settings: Settings,
    ) -> None:
        self._name, self._source, self._shown = name, source, shown
        self._lock, self._layout, self._scratch, self._settings = lock, layout, scratch, settings
        self._tools = scratch / "tools"
        self._log = settings.cache_dir / "logs" / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
        self._project = _pyproject(source)
        self._system = self._project.get("build-system", {})

    def build(self, progress: Progress, *, editable: bool) -> Path:
        kind, jobs = "editable" if editable else "wheel", job_count()
        needs = list(self._system.get("requires", []))
        if self._system.get("build-backend", _LEGACY).startswith("setuptools"):
            needs += ["setuptools>=64"] * editable + ["setuptools>=61"] * ("project" in self._project)
        (built := self._scratch / "built").mkdir()
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with progress.step(f"Compiling {self._name}, {jobs} file{'s' * (jobs > 1)} at a time") as advance:
            self._provide(needs)
            self._provide(self._call(f"get_requires_for_build_{kind}", [], jobs, progress, advance))
            try:
                name = self._call(f"build_{kind}", [str(built)], jobs, progress, advance)
            except BuildError as error:
                if error.code != "compile-out-of-memory" or jobs == 1:
                    raise
                progress.say(
                    f"The compiler ran out of memory. Compiling {self._name} again, one file at a time."
                )
                self._log.replace(self._log.with_suffix(".first.log"))
                name = self._call(f"build_{kind}", [str(built)], 1, progress, advance)
        self._log.unlink()
        return built / str(name)

    def _call(self, hook: str, arguments: list[str], jobs: int, progress: Progress, advance: Advance) -> Any:
        order, answer = self._scratch / "order.json", self._scratch / "answer.json"
        described = {"hook": hook, "arguments": arguments, "answer": str(answer), "pretend": self._pretence()}
        described |= {"backend": self._system.get("build-backend", _LEGACY)}
        order.write_text(json.dumps(described | {"path": self._system.get("backend-path", [])}))
        answer.unlink(missing_ok=True)

        def count(line: str) -> None:
            if step := _STEP.match(line):
                advance(1)
                done, total = map(int, step.groups())
                if done * _MOST_REPORTS // total > (done - 1) * _MOST_REPORTS // total:
                    progress.say(f"  {self._name}: {done} of {total} files")

        command = [self._layout.python, _RUNNER, order]
        outcome = process.run(command, env=self._variables(jobs), cwd=self._source, on_line=count)
        with self._log.open("a", encoding="utf-8") as log:
            log.write(redact(outcome.stdout + outcome.stderr))
        if not (outcome.ok and answer.exists()):
            raise explain_compile(self._name, self._log, {str(self._source): self._shown})
        return json.loads(answer.read_bytes())

    def _pretence(self) -> Json:
        compiler = self._lock.stack.compiler
        if not (compiler and compiler.nvcc):
            return {}
        capability = Capability.parse(compiler.architectures[0].removesuffix("+PTX"))
        tables = (compiling_of(name).pretend or {} for name in self._lock.stack.releases)
        return {
            name: capability if each == "capability" else each
            for table in tables
            for name, each in table.items()
        }

    def _variables(self, jobs: int) -> dict[str, str]:
        layout = self._layout
        env = process.environ_without(*_STEERING) | self._settings.network_variables()
        env |= build_variables(self._lock, layout, self._tools / "bin", layout.scripts)
        if "LD_LIBRARY_PATH" in env:
            env["LD_LIBRARY_PATH"] = f"{layout.cuda_root / 'lib'}:{env['LD_LIBRARY_PATH']}"
        (temporary := self._scratch / "tmp").mkdir(exist_ok=True)  # nvcc fills a small /tmp.
        env |= dict.fromkeys(("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"), str(jobs))
        return env | {
            "PYTHONPATH": str(self._tools),
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "CONDA_PREFIX": str(layout.prefix),
            "TMPDIR": str(temporary),
            "LC_MESSAGES": "C",
            "LANGUAGE": "C",
            "_ENVSMITH_BUILDING": ROOM,
        }

    def _provide(self, needs: Iterable[str]) -> None:
        """What the build needs and the environment lacks goes into a folder that only the build sees."""
        stack = self._lock.stack
        present = distributions(path=[str(self._layout.site_packages), str(self._tools)])
        versions = {canonicalize_name(each.metadata["Name"] or ""): each.version for each in present}
        frameworks, lacking = framework_distributions(stack), []
        for need in map(self._requirement, needs):
            name = canonicalize_name(need.name)
            # It must be compiled against the framework and the NumPy that it will run with.
            settled = name in (*frameworks, "ninja") or (name.endswith("numpy") and "numpy" in versions)
            met = name in versions and need.specifier.contains(versions[name], prereleases=True)
            applies = not need.marker or need.marker.evaluate(
                marker_values(self._layout.platform, stack.python)
            )
            lacking += [str(need)] if applies and not (settled or met) else []
        if not lacking:
            return
        limits = [*stack.bounds, *stub_constraints(frameworks, self._scratch)]
        (self._scratch / "limits.in").write_text("\n".join(limits), encoding="utf-8")
        arguments = ["pip", "install", f"--python={self._layout.python}", "--target=tools", "-c", "limits.in"]
        outcome = uv_for(stack, self._settings).run([*arguments, *lacking], self._scratch)
        if not outcome.ok:
            raise explain_failure(f"installing what the build of {self._name} needs", outcome.tail)

    def _requirement(self, text: str) -> Requirement:
        try:
            return Requirement(text)
        except InvalidRequirement:
            message = f'the build of {self._name} asks for "{text}", which is not a requirement'
            raise InputError(message, hint="correct its pyproject.toml or setup.py") from None


def _pyproject(source: Path) -> Json:
    path = source / "pyproject.toml"
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} of {source.name}: {error}", hint="correct it") from None
