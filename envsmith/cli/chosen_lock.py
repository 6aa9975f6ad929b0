"""The lock that `pack` and `export` start from: a folder's, an environment's, or one solved now."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from envsmith.cli import inputs, output, progress, resolutions
from envsmith.cli.options import StackOptions, option
from envsmith.errors import IncompatibleError, InputError
from envsmith.system.settings import load_settings

if TYPE_CHECKING:
    from envsmith.locks.lock import Lock

LockFolder = Annotated[Path | None, option("--lock", "DIR", "Take this lock.")]
BuiltEnvironment = Annotated[str | None, Argument(metavar="[ENV]", help="Take this environment's lock.")]


def lock_from(options: StackOptions, folder: Path | None, reference: str | None, *, as_json: bool) -> "Lock":
    from envsmith.building.environment import OWN_FOLDER
    from envsmith.building.places import find_environment, is_name, named_prefixes, one_of
    from envsmith.locks.folder import has_lock, read_lock
    from envsmith.workflows.locks import Locker

    if sum((options != StackOptions(), bool(folder), bool(reference))) != 1:
        hint = "give an environment, --lock DIR, or a request (--tf, --recipe)"
        raise InputError("say what to take, in one way", hint=hint)
    if folder:
        return read_lock(folder)
    if reference and has_lock(here := Path(reference).absolute()):
        named = named_prefixes(reference, load_settings()) if is_name(reference) else []
        lock = read_lock(here)
        others = [
            prefix
            for prefix in named
            if has_lock(prefix / OWN_FOLDER) and not read_lock(prefix / OWN_FOLDER).same_environment(lock)
        ]
        chosen = one_of(reference, [here, *others], output.choose)
        return lock if chosen == here else read_lock(chosen / OWN_FOLDER)
    if reference:
        return find_environment(reference, load_settings(), output.choose).lock
    asked = inputs.asked_from(options)
    aims = inputs.aims_from(asked, options, require_gpu=True)
    if len(aims) > 1:
        names = ", ".join(dict(aim.target.options)["--target"] for aim in aims)
        raise InputError("the recipe has several targets", hint=f"choose one with --target: {names}")
    locked = Locker(load_settings(), progress.for_stderr()).lock_for(asked, aims[0])
    if locked.lock is None:
        output.result_json(locked.to_json()) if as_json else resolutions.show(locked.resolution)
        raise Exit(IncompatibleError.exit_code)
    resolutions.show_warnings(locked.resolution.warnings)
    return locked.lock
