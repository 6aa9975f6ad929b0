"""envsmith lock: write environment.yml and conda-lock.yml, or check them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from envsmith.cli import inputs, output, progress, resolutions
from envsmith.cli.options import AsJson, NewName, StackOptions, grouped, option, output_option
from envsmith.errors import InputError
from envsmith.system.files import from_here
from envsmith.system.settings import load_settings

if TYPE_CHECKING:
    from envsmith.workflows.lock_jobs import Report

EXAMPLES = output.examples(
    "envsmith lock --tf 1.14 --gpu V100",
    "envsmith lock --tf 2.10 --gpu 'RTX 4090' --pip pandas -o locks/mine",
    "envsmith lock --recipe segmentation --upgrade",
    "envsmith lock --all --check",
)


@grouped
def command(
    options: StackOptions,
    folder: Annotated[Path | None, output_option("DIR", "Where to write; by default locks/NAME.")] = None,
    name: NewName = None,
    other: Annotated[
        Path | None,
        option("--from-lock", "DIR", "Lock what this lock has for another target, keeping its pins."),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Exit 1 if a lock is out of date. Writes nothing and works offline.")
    ] = False,
    everything: Annotated[bool, Option("--all", help="Lock every recipe in the current repository.")] = False,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Solve again without keeping the old pins, and print what changed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write environment.yml and conda-lock.yml for a target. Needs neither conda nor a GPU."""
    from envsmith.system.progress import SILENT
    from envsmith.system.safety import check_name
    from envsmith.workflows import lock_jobs
    from envsmith.workflows.locks import Locker, examine_alone

    if check and upgrade:
        raise InputError(
            "--check cannot be combined with --upgrade, which changes the lock", hint="give one of them"
        )
    locker = Locker(load_settings(), SILENT if check else progress.for_stderr(), upgrade=upgrade)
    described = options != StackOptions() or other is not None
    blank = not described and folder is None and name is None
    if everything and not blank:
        raise InputError("--all locks the recipes as they are written", hint="leave out the other options")
    if everything or (check and blank):
        reports = lock_jobs.run_jobs(list(lock_jobs.repository_jobs(Path.cwd())), locker, check=check)
    elif check and folder and not described:
        reports = [lock_jobs.Report(label=folder.name, folder=folder, problems=examine_alone(folder))]
    else:
        if other:
            asked, pins = inputs.asked_like(other, options)
            locker = replace(locker, pins=None if upgrade else pins)
        else:
            asked = inputs.asked_from(options)
        aims = inputs.aims_from(asked, options, require_gpu=True)
        if other and not folder:
            from envsmith.workflows.sharing import folder_for

            folder = folder_for(pins, aims[0].target)
        jobs = [
            lock_jobs.Job(
                asked=asked,
                aim=aim,
                name=name and check_name(name, "lock"),
                folder=folder / dict(aim.target.options)["--target"] if folder and len(aims) > 1 else folder,
            )
            for aim in aims
        ]
        if len(jobs) == 1:
            reports = [lock_jobs.run_job(jobs[0], locker, check=check)]
        else:
            reports = lock_jobs.run_jobs(jobs, locker, check=check)
    lock_jobs.write_job_summary(reports)
    _show(reports, alone=len(reports) == 1 and not everything, check=check, as_json=as_json)
    if status := max((report.exit_code for report in reports), default=0):
        raise Exit(status)


def _show(reports: "list[Report]", *, alone: bool, check: bool, as_json: bool) -> None:

    locked = reports[0].locked if alone else None
    if as_json:
        output.result_json(
            locked.to_json() if locked else {"locks": [report.to_json() for report in reports]}
        )
        return
    if locked:
        resolutions.show(locked.resolution)
        if not locked.lock:
            return
        output.result()
    for report in reports:
        place = f" in {from_here(report.folder)}" if report.folder else ""
        output.result(f"{report.status}: {report.label}{place}")
        for line in report.details:
            output.result(f"  {line}")
        if report.locked and report.locked.lock and not locked:
            resolutions.show_warnings(report.locked.resolution.warnings)
    if check and any(report.problems for report in reports):
        output.message("hint: run the same command without --check, and commit the locks")
