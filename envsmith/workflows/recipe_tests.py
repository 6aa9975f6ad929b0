"""Building each lock of some recipes in a temporary place, and running their smoke commands there."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from envsmith.building import known_prefixes
from envsmith.building.activation import activated
from envsmith.building.activation_windows import activated_variables
from envsmith.building.environment import Environment
from envsmith.errors import CheckError, EnvsmithError, IncompatibleError, InputError
from envsmith.hardware.detect.host import Host, detect_host
from envsmith.hardware.detect.visibility import VARIABLE
from envsmith.locks.lock import Lock
from envsmith.recipe.catalog import find_recipe
from envsmith.recipe.recipe import Recipe
from envsmith.system import process
from envsmith.system.faults import did_you_mean
from envsmith.system.files import scratch_in
from envsmith.system.progress import Progress
from envsmith.system.settings import Settings
from envsmith.system.time_limits import seconds_for
from envsmith.workflows.asking import Aim, Asked
from envsmith.workflows.create import Creator, Placement
from envsmith.workflows.host import check_host, objections_here
from envsmith.workflows.lock_jobs import Job, Report, repository_jobs
from envsmith.workflows.locks import examine

_SMOKE_SECONDS = 1800


@dataclass(frozen=True, kw_only=True)
class Tested(Report):
    """A lock that did not fail. Failures and stale locks are plain Reports."""

    outcome: Literal["passed", "skipped"]
    remarks: tuple[str, ...]

    @property
    def status(self) -> str:
        return self.outcome

    @property
    def details(self) -> tuple[str, ...]:
        return self.remarks


def jobs_for(references: Sequence[str], targets: Sequence[str], settings: Settings) -> list[Job | Report]:
    """Without references, those of every recipe of the repository around here."""
    jobs = [job for each in references for job in _jobs_of(find_recipe(each, settings))]
    every = jobs if references else list(repository_jobs(Path.cwd()))
    known = [job.aim.name for job in every if isinstance(job, Job) and job.aim.name]
    for name in (each for each in targets if each not in known):
        hint = did_you_mean(name, known) or "`envsmith recipe list` shows the targets"
        raise InputError(f'no recipe here has a target "{name}"', hint=hint)
    return [job for job in every if not targets or isinstance(job, Report) or job.aim.name in targets]


def _jobs_of(recipe: Recipe) -> Iterator[Job]:
    if recipe.read_only:
        hint = "clone its repository, or copy the recipe, and run the command there"
        raise InputError(f"{recipe.name} is not a recipe of your own, so it cannot be tested here", hint=hint)
    if not recipe.targets:
        raise InputError(f"{recipe.name} has no targets, and so no locks", hint="add one under targets")
    asked = Asked(request=recipe.request, recipe=recipe)
    return (Job(asked=asked, aim=Aim(target, name)) for name, target in recipe.targets.items())


@dataclass(frozen=True, kw_only=True)
class Tester:
    settings: Settings
    progress: Progress
    check: bool
    use_cache: bool

    def run(self, jobs: Sequence[Job | Report]) -> list[Report]:
        """One at a time, so that the disk holds only one environment. A failure does not stop the rest."""
        host = detect_host()
        return [job if isinstance(job, Report) else self._run_one(job, host) for job in jobs]

    def _run_one(self, job: Job, host: Host) -> Report:
        recipe, target = job.asked.recipe, job.aim.name
        assert recipe and target
        label, folder = f"{recipe.name}/{target}", recipe.locks_folder / target
        examined = examine(folder, recipe.request, job.aim.target)
        if examined.problems or not examined.lock:
            return Report(label=label, folder=folder, problems=examined.problems)
        try:
            check_host(examined.lock.stack, examined.lock.target, host)
        except IncompatibleError as error:
            return Tested(label=label, folder=folder, outcome="skipped", remarks=(error.message,))
        self.progress.say(f"Testing {label}.")
        try:
            remarks = self._build_and_smoke(recipe, examined.lock, host)
        except EnvsmithError as error:
            return Report(label=label, folder=folder, error=error)
        return Tested(label=label, folder=folder, outcome="passed", remarks=remarks)

    def _build_and_smoke(self, recipe: Recipe, lock: Lock, host: Host) -> tuple[str, ...]:
        # Inside the cache's folder, the environment's files are hard links and take no more space.
        with scratch_in(self.settings.cache_dir) as scratch:
            settings = (
                self.settings if self.use_cache else replace(self.settings, cache_dir=scratch / "cache")
            )
            placement = Placement(prefix=scratch / "env", check=self.check)
            try:
                built = Creator(placement, lambda *_: False, settings, self.progress).from_lock(lock).built
            finally:
                known_prefixes.forget("built", scratch / "env")
            assert built
            for error in (each for each in built.findings if each.severity == "error"):
                raise CheckError(error.message, hint=error.fix or "", code=error.code)
            for command in recipe.smoke:
                self._smoke(command, built.environment, recipe.project_folder, host)
        unchecked = [each.message for each in built.findings if each.code == "check-remaining"]
        return (*(f"ran {command}" for command in recipe.smoke), *unchecked)

    def _smoke(self, command: str, environment: Environment, folder: Path, host: Host) -> None:
        lock, variables = environment.lock, dict(os.environ)
        words = activated(environment.prefix, ["sh", "-ec", f"exec 2>&1; {command}"])
        if sys.platform == "win32":
            # Through a variable, which spares the command a second round of quoting.
            variables = activated_variables(lock, environment.layout) | {"_ENVSMITH_SMOKE": command}
            words = ["cmd", "/d", "/c", "%_ENVSMITH_SMOKE%"]
        gpus = zip(host.gpus, host.selectors, strict=True)
        fit = [selector for gpu, selector in gpus if not objections_here(lock, gpu, host)]
        if lock.target.gpus and len(fit) < len(host.gpus):
            variables[VARIABLE] = ",".join(fit) or "-1"  # The lock is for another machine's GPUs.
        self.progress.say(f"Running {command}")
        outcome = process.run(
            words,
            env=variables,
            cwd=folder,
            timeout=seconds_for("CHECK", _SMOKE_SECONDS),
            on_line=lambda line: self.progress.say(line.rstrip()),
        )
        if not outcome.ok:
            how = "timed out" if outcome.timed_out else f"exited with {outcome.returncode}"
            hint = "allow more seconds with ENVSMITH_CHECK_TIMEOUT" if outcome.timed_out else ""
            raise CheckError(f"`{command}` {how}\n{outcome.tail}".strip(), hint=hint)
