"""envsmith pack: a lock and all of its packages, in one file."""

from pathlib import Path
from typing import Annotated

from envsmith.cli import output, progress
from envsmith.cli.chosen_lock import BuiltEnvironment, LockFolder, lock_from
from envsmith.cli.options import AsJson, StackOptions, grouped, output_option
from envsmith.system.settings import load_settings
from envsmith.system.shell import command_line

EXAMPLES = output.examples(
    "envsmith pack --tf 1.15 --gpu T4 --pip keras -o tf115.pack",
    "envsmith pack --lock locks/segmentation/cluster -o segmentation.pack",
    "envsmith create --pack tf115.pack",
)


@grouped
def command(
    file: Annotated[Path, output_option("FILE", "The pack to write.")],
    options: StackOptions,
    reference: BuiltEnvironment = None,
    folder: LockFolder = None,
    as_json: AsJson = False,
) -> None:
    """Write one file from which `create --pack` builds the environment with no network."""
    from envsmith.workflows.locks import stack_of
    from envsmith.workflows.packs import check_destination, pack_lock

    check_destination(file)
    lock = lock_from(options, folder, reference, as_json=as_json)
    pack_lock(lock, file, load_settings(), progress.for_stderr())
    size = file.stat().st_size
    if as_json:
        about = {"verdict": lock.verdict, "target": lock.target.to_json(), "stack": stack_of(lock).to_json()}
        output.result_json(about | {"pack": str(file), "bytes": size})
    else:
        output.result(f"Packed {lock.describe()} into {file} ({size >> 20:,} MB).")
        building = command_line(["envsmith", "create", "--pack", file.name])
        output.message(f"Next, on the other machine: {building}")
