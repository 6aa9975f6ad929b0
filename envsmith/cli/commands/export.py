"""envsmith export: take a stack elsewhere."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from envsmith.cli import inputs, output, resolutions
from envsmith.cli.chosen_lock import BuiltEnvironment, LockFolder, lock_from
from envsmith.cli.options import AsJson, EnvironmentReference, StackOptions, grouped, option, output_option
from envsmith.errors import InputError
from envsmith.system.settings import load_settings

group = Typer(
    help="Write a container's build folder, a Slurm job script, or a kit for compiling TensorFlow.",
    epilog=output.examples(
        "envsmith export docker --tf 1.15 --gpu T4 -o image",
        "envsmith export apptainer --lock locks/tf1.15-cuda10.0 -o image",
        "envsmith export sbatch tf1.15-cuda10.0 --gpu slurm:gpu -o job.sh -- python train.py",
        "envsmith export source-build --tf 2.21 --gpu 'RTX 5090'",
    ),
)
Folder = Annotated[Path | None, output_option("DIR", "The folder to write.")]


def _add_container_command(engine: Literal["docker", "apptainer"]) -> None:
    @group.command(
        engine, help=f"Write a folder from which {engine.capitalize()} builds an image of the environment."
    )
    @grouped
    def container(
        options: StackOptions,
        reference: BuiltEnvironment = None,
        lock_folder: LockFolder = None,
        folder: Folder = None,
        as_json: AsJson = False,
    ) -> None:
        from envsmith.exports.containers import RECIPE_NAMES, export_container
        from envsmith.workflows.locks import stack_of

        lock = lock_from(options, lock_folder, reference, as_json=as_json)
        folder = folder or Path(f"{lock.name}-{engine}")
        export_container(lock, engine, folder, output.message)
        if as_json:
            output.result_json({"folder": str(folder), "stack": stack_of(lock).to_json()})
        else:
            output.result(f"Wrote {folder} for {lock.describe()}.")
            output.message(f"The top of {folder / RECIPE_NAMES[engine]} says how to build and run it.")


_add_container_command("docker")
_add_container_command("apptainer")


@group.command("sbatch")
def sbatch(
    reference: EnvironmentReference,
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[-- COMMAND...]",
            help="The command to run. By default, the arguments given to the script.",
        ),
    ] = None,
    gpu: Annotated[
        str | None,
        option("--gpu", "slurm:PARTITION", "The partition to use. By default, one whose GPUs fit."),
    ] = None,
    partition: Annotated[str | None, option("--partition", "NAME", "The same as --gpu slurm:NAME.")] = None,
    count: Annotated[int, Option("--gpus", metavar="N", min=1, help="How many GPUs the job asks for.")] = 1,
    time: Annotated[
        str | None, option("--time", "LIMIT", "The job's time limit, in sbatch's format.")
    ] = None,
    more: Annotated[
        list[str] | None, option("--sbatch", "OPTION", "One more option of sbatch. Repeatable.")
    ] = None,
    file: Annotated[
        Path | None, output_option("FILE", "Where to write the script. By default, stdout.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a Slurm job script that checks the GPU, then runs a command in the environment."""
    import shutil

    from envsmith.building.places import find_environment
    from envsmith.exports import job_script, sealed
    from envsmith.hardware.target import is_slurm, partition_of
    from envsmith.workflows.resolving import current_matrix

    if gpu and not is_slurm(gpu):
        raise InputError(
            "here --gpu names a partition, as the environment is built already", hint="write slurm:PARTITION"
        )
    if file:
        sealed.check_file(file, job_script.MARK)
    environment, matrix = find_environment(reference, load_settings(), output.choose), current_matrix()
    partition = partition or (partition_of(gpu) if gpu else None)
    if shutil.which("sinfo") or not environment.lock.target.gpus:
        options = list(job_script.placement(environment, partition, count, matrix))
    else:
        output.message(
            "warning: there is no sinfo here, so the script asks for any GPU; check its #SBATCH lines."
        )
        options = [*[f"--partition={partition}"] * bool(partition), f"--gres=gpu:{count}"]
    options += [*[f"--time={time}"] * bool(time), *(more or ())]
    text = sealed.seal(job_script.render_job(environment, options, words or (), matrix), "# {}")
    if file:
        sealed.write_file(file, text, job_script.MARK, output.message, executable=True)
    said = f"Wrote {file}. Submit it with sbatch." if file else text.rstrip("\n")
    output.result_as(as_json, {"file": file and str(file), "options": options, "script": text}, said)


@group.command("source-build")
@grouped
def source_build(options: StackOptions, folder: Folder = None, as_json: AsJson = False) -> None:
    """Write scripts that compile TensorFlow for the target. Pass the resulting wheel to --wheel."""
    from envsmith.exports.source_kit import export_kit
    from envsmith.workflows.resolving import current_matrix

    asked = inputs.asked_from(options)
    aims = inputs.aims_from(asked, options, require_gpu=True)
    if len(aims) > 1 or asked.request.wheel:
        raise InputError(
            "a kit is for one release and one target", hint="choose them with --tf, and --gpu or --target"
        )
    kit = export_kit(asked.request, aims[0].target, folder, current_matrix(), load_settings(), output.message)
    if as_json:
        output.result_json({"folder": str(kit.folder), "warnings": [note.to_json() for note in kit.warnings]})
    else:
        output.result(f"Wrote {kit.folder}. Its README.md explains the next steps.")
        resolutions.show_warnings(kit.warnings)
