"""uv, with envsmith's settings and none of the user's own."""

import json
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from uv import find_uv_bin

from envsmith.errors import CHECK_THE_NETWORK, NotFetched, Unsatisfiable
from envsmith.system import process
from envsmith.system.process import Command, Outcome
from envsmith.system.secrets import redact
from envsmith.system.settings import Settings
from envsmith.system.time_limits import network_seconds
from envsmith.tools.reports import explain_failure, read_report

# Found before any thread starts: this fills sysconfig's table, which in Python 3.11 two threads must not do.
_PROGRAM = find_uv_bin()
DEFAULT_BACKEND = "setuptools>=40.8.0"
"""What uv builds a source package with, if that names nothing itself."""
_LOG_OF_THE_CACHE = "uv_client::cached_client=debug"
_KEPT_VARIABLES = ("UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES", "UV_CONCURRENT_DOWNLOADS", "UV_KEYRING_PROVIDER")


@dataclass(frozen=True)
class Uv:
    """Each command runs in a `scratch` folder, so that no project around the user's folder has a say."""

    settings: Settings
    metadata: Sequence[tuple[str, str, Sequence[str]]] = ()
    """A package's name, version and requirements, which uv takes in place of what the package says."""
    nvidia_index: str | None = None
    build_needs: Sequence[tuple[str, Sequence[str]]] = ()
    """A package's name, and what its build imports without declaring it."""
    lacks_editables: bool = False
    """The setuptools of the stack's Python is too old to build an editable wheel."""
    keeps_files: bool = False
    """Whether PyPI's files are cached for good, whatever headers they come with."""

    def solve(
        self, options: Command, scratch: Path, variables: Mapping[str, str] | None = None
    ) -> dict[str, set[str]]:
        """Writes the output file. If that has a line for each package, returns the dependents of each."""
        # Solving writes only to `scratch` and uv's own cache, so one that is left running harms nothing.
        offline = "--offline" in options
        uv = replace(self, keeps_files=not offline)
        if not (offline or self.settings.reuse_answers):
            options = [*options, "--refresh"]  # Or uv keeps a listing for as long as its server allows.
        variables = dict(variables or {}) | ({"RUST_LOG": _LOG_OF_THE_CACHE} if offline else {})
        with uv.start(["pip", "compile", "--no-sources", *options], scratch, variables, tied=False) as wait:
            outcome = wait(None)
        # Offline, uv passes over a version that is not in its cache, and takes an older one without a word.
        if offline and (
            missing := re.search(r"(?m)^DEBUG Sending fresh \w+ request for: (.*)", outcome.stderr)
        ):
            raise NotFetched(f"uv's cache lacks {redact(missing[1])}", hint=CHECK_THE_NETWORK)
        if outcome.ok:
            lines = re.findall(r"^([\w.-]+)[= ].*# via (.*)$", outcome.stdout, re.MULTILINE)
            return {name: {each for each in via.split(", ") if each[:1] != "-"} for name, via in lines}
        whole = redact(re.sub(r"(?m)^DEBUG .*\n", "", outcome.stderr) if offline else outcome.stderr)
        said = whole[max(whole.find("error:"), 0) :].strip()
        failure = explain_failure("solving PyPI packages", said, read_report(whole, said))
        conflict = "No solution found when resolving dependencies" in said and "Failed to build" not in said
        if failure.report.status or not conflict:
            raise failure
        causes = said.partition("\n\nhint:")[0].partition("cause:")[2] or said
        causes = "\n".join("  " + line.strip() for line in causes.strip().splitlines())
        raise Unsatisfiable(causes, read_report(whole, causes), code="pip-conflict")

    def forget(self, names: Iterable[str]) -> None:
        """Drops these packages from the cache."""
        with tempfile.TemporaryDirectory(prefix="envsmith-") as scratch:
            self.run(["cache", "clean", *names], Path(scratch))

    def run(self, arguments: Command, scratch: Path, variables: Mapping[str, str] | None = None) -> Outcome:
        with self.start(arguments, scratch, variables) as wait:
            return wait(None)

    def start(
        self, arguments: Command, scratch: Path, variables: Mapping[str, str] | None = None, tied: bool = True
    ) -> AbstractContextManager[Callable[[float | None], Outcome]]:
        config = scratch / "uv.toml"
        config.write_text(self._config(), encoding="utf-8")
        common = ["--config-file", str(config), "--cache-dir", str(uv_cache(self.settings))]
        common += ["--no-python-downloads", "--no-progress", "--color", "never"]
        env = _environment(self.settings) | dict(variables or {})
        if self.lacks_editables:
            env["PYTHONPATH"] = str(Path(__file__).with_name("old_editables"))
        return process.started([_PROGRAM, *arguments, *common], env=env, cwd=scratch, tied=tied)

    def _config(self) -> str:
        tables = [
            f"[[dependency-metadata]]\nname = '{name}'\nversion = '{version}'\n"
            f"requires-dist = {json.dumps(requires)}\n"
            for name, version, requires in self.metadata
        ]
        tables.append("[extra-build-dependencies]\n")
        tables += [f"'{name}' = {json.dumps(needs)}\n" for name, needs in self.build_needs]
        if url := self.nvidia_index:
            tables.append(f"[[index]]\nname = 'nvidia'\nurl = {json.dumps(url)}\nexclude-newer = false\n")
        # PyPI never replaces a file, and says so in a header that some proxies drop. uv then downloads and
        # builds each source package at every solve. A site's own index may replace files, so it is asked.
        if self.keeps_files and not self.settings.pypi_index:
            from pypi_simple import PYPI_SIMPLE_ENDPOINT

            tables.append(
                f"[[index]]\nurl = '{PYPI_SIMPLE_ENDPOINT.rstrip('/')}'\ndefault = true\n"
                "cache-control = { files = 'max-age=365000000, immutable' }\n"
            )
        return "".join(tables)


def uv_cache(settings: Settings) -> Path:
    return settings.cache_dir / "uv"


def has_wheel(name: str, version: str, settings: Settings) -> bool:
    """Whether uv's cache seems to hold that version. Good enough to estimate the space that a build needs."""
    return any(entry.suffix == ".http" for entry in wheel_entries(name, version, settings))


def wheel_entries(name: str, version: str, settings: Settings) -> Iterator[Path]:
    """What uv's cache has of that version: its notes, and links to the unpacked wheels."""
    places = (f"wheels-*/{index}/{name}/{version}-*" for index in ("pypi", "index/*"))
    return (path for place in places for path in uv_cache(settings).glob(place))


def cutoff_arguments(cutoff: date | None, lifted: Mapping[str, date | None]) -> list[str]:
    if cutoff is None:
        return []
    own = [
        f"--exclude-newer-package={name}={_instant(day) if day else 'false'}" for name, day in lifted.items()
    ]
    return [f"--exclude-newer={_instant(cutoff)}", *own]


def _instant(day: date) -> str:
    # A bare date would be read in the local time zone.
    return f"{day.isoformat()}T00:00:00Z"


def _environment(settings: Settings) -> dict[str, str]:
    env = process.environ_without("UV_", "PIP_", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME")
    env["UV_HTTP_TIMEOUT"] = str(math.ceil(network_seconds()))
    env |= {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    env |= settings.network_variables() | {"UV_NO_WRAP": "1", "GIT_TERMINAL_PROMPT": "0"}
    # A variable, since other users can read a command line.
    return env | ({"UV_DEFAULT_INDEX": settings.pypi_index} if settings.pypi_index else {})
