"""Locking or checking many targets at once, with every failure reported."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.errors import CheckError, EnvsmithError, IncompatibleError, InputError
from envsmith.locks.folder import has_lock
from envsmith.model import Json
from envsmith.system.once import Once
from envsmith.system.secrets import redact
from envsmith.workflows.asking import Aim, Asked
from envsmith.workflows.locks import (
    Locked,
    Locker,
    default_folder,
    examine,
    name_for,
    name_within_reach,
    recipe_folder,
)
from envsmith.workflows.resolving import resolve_request

_AT_ONCE = 8


@dataclass(frozen=True, kw_only=True)
class Job:
    asked: Asked
    aim: Aim
    folder: Path | None = None
    """None is the default."""
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    label: str
    folder: Path | None = None
    locked: Locked | None = None
    problems: tuple[str, ...] = ()
    """Why a lock is stale."""
    error: EnvsmithError | None = None

    @property
    def status(self) -> str:
        if self.error or self.problems:
            return "failed" if self.error else "stale"
        if self.locked and not self.locked.lock:
            return "incompatible"
        return "locked" if self.locked and self.locked.solved else "fresh"

    @property
    def exit_code(self) -> int:
        codes = {"stale": CheckError.exit_code, "incompatible": IncompatibleError.exit_code}
        return self.error.exit_code if self.error else codes.get(self.status, 0)

    @property
    def details(self) -> tuple[str, ...]:
        if self.error:
            hint = [f"hint: {redact(self.error.hint)}"] if self.error.hint else []
            return (*redact(self.error.message).splitlines(), *hint)
        if self.locked and not self.locked.lock:
            refusal = self.locked.resolution
            return (refusal.summary, *(reason.message for reason in refusal.reasons))
        return self.locked.changes if self.locked else self.problems

    def to_json(self) -> Json:
        described = {"name": self.label, "status": self.status, "folder": self.folder and str(self.folder)}
        return described | {"details": list(self.details)} | (self.locked.to_json() if self.locked else {})


def run_job(job: Job, locker: Locker, *, check: bool) -> Report:
    asked, aim = job.asked, job.aim
    name = job.name or (asked.recipe.name if asked.recipe else None)
    if name is None:
        resolution = resolve_request(asked.request, aim.target)
        if resolution.stack is None and not (check and job.folder):
            return Report(label=asked.request.release, locked=Locked(resolution=resolution))
        if resolution.stack and not check:
            name = name_within_reach(asked, resolution, locker.settings)
        else:
            name = name_for(asked, resolution.stack) if resolution.stack else asked.request.release
    committed = recipe_folder(asked, aim) if check else None
    folder = job.folder or (committed if committed and has_lock(committed) else None)
    folder = folder or default_folder(asked, aim, name)
    if folder is None:
        message = "these options change the recipe, so the lock cannot go where the recipe's own do"
        raise InputError(message, hint="name a folder with -o, or change the recipe itself")
    if check:
        problems = examine(folder, asked.request, aim.target).problems
        return Report(label=_label(job, name), folder=folder, problems=problems)
    by_default = not job.folder and folder != recipe_folder(asked, aim)
    locked = locker.lock_into(folder, asked.request, aim.target, name, by_default=by_default)
    return Report(label=_label(job, name), folder=folder, locked=locked)


def run_jobs(jobs: Sequence[Job | Report], locker: Locker, *, check: bool) -> list[Report]:
    """A Report among the jobs is a failure that is already known."""
    locker = replace(locker, shared=Once())

    def attempt(job: Job | Report) -> Report:
        if isinstance(job, Report):
            return job
        try:
            return run_job(job, locker, check=check)
        except EnvsmithError as error:
            return Report(label=_label(job, job.asked.recipe.name if job.asked.recipe else ""), error=error)

    if check:
        return list(map(attempt, jobs))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        return list(pool.map(attempt, jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def repository_jobs(folder: Path) -> Iterator[Job | Report]:
    from envsmith.recipe.catalog import recipe_files
    from envsmith.recipe.recipe import read_recipe

    files = recipe_files(folder)
    if not files:
        hint = "run it in a repository that has recipes/; `envsmith recipe init --repo` starts one"
        raise InputError(f"there are no recipes in or above {folder}", hint=hint)
    owners: dict[str, Path] = {}
    for file in files:
        try:
            recipe = read_recipe(file)
            if (other := owners.setdefault(recipe.name.casefold(), file)) != file:
                hint = "rename one: they would share locks"
                raise InputError(f"{other.name} has the name {recipe.name} too", hint=hint)
        except InputError as error:
            yield Report(label=file.name, error=error)
            continue
        asked = Asked(request=recipe.request, recipe=recipe)
        yield from (Job(asked=asked, aim=Aim(target, name)) for name, target in recipe.targets.items())


def write_job_summary(reports: Sequence[Report]) -> None:
    """GitHub shows this file on the run's page."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    import html

    # One HTML block with no blank line, inside which nothing is read as Markdown.
    rows = ["<tr><th>lock</th><th>status</th><th>stack</th><th>details</th></tr>"]
    for report in reports:
        stack = report.locked.lock.stack.describe() if report.locked and report.locked.lock else ""
        cells = [[report.label], [report.status], [stack], report.details]
        texts = ("<br>".join(html.escape(" ".join(line.split())) for line in cell) for cell in cells)
        rows.append("<tr>" + "".join(f"<td>{text}</td>" for text in texts) + "</tr>")
    with Path(path).open("a", encoding="utf-8") as file:
        file.write("\n".join(["### envsmith locks", "", "<table>", *rows, "</table>", "", ""]))


def _label(job: Job, name: str) -> str:
    return f"{name}/{job.aim.name}" if job.aim.name else name
