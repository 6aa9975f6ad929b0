"""From the options that describe a target, or their absence, to a Target."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from envsmith.errors import InputError
from envsmith.hardware import names, values
from envsmith.matrix.platforms import is_windows
from envsmith.model import Platform, Target
from envsmith.released import Options

# Detection, Slurm and machine files are imported where they are used, to keep other starts quick.


def find_target(
    *,
    gpu: Sequence[str] | str = (),
    driver: str | None = None,
    platform: str | None = None,
    glibc: str | None = None,
    machine: Path | None = None,
    require_gpu: bool = False,
    probe: bool = False,
) -> Target:
    """The target that the options describe, or else this machine. Options win over files and detection.

    `require_gpu` refuses to fall back to the CPU. `probe` surveys a Slurm partition with one job.
    """
    given = [gpu] if isinstance(gpu, str) else list(gpu)
    wanted = names.split_values(given)
    own_driver = None if driver is None else values.parse_driver(driver)
    own_platform = None if platform is None else values.parse_platform(platform)
    own_glibc = None if glibc is None else values.parse_glibc(glibc)
    described = [name for name in wanted if name.lower() != "auto"]
    automatic = not described or len(described) < len(wanted)
    clusters = [name for name in described if is_slurm(name)]
    if any(map(names.means_none, described)):
        names.parse_gpus(wanted)  # Refuses "none" beside anything else.
    gpus = names.parse_gpus([name for name in described if name not in clusters])

    if probe:
        base = _survey(wanted, machine)
    elif machine is not None:
        from envsmith.hardware.machine_file import read_machine

        base = read_machine(Path(machine), with_gpus=automatic)
        if require_gpu and not (base.gpus or described):
            hint = "name a GPU (--gpu V100), or ask for the CPU (--gpu none)"
            raise InputError(f"the machine in {machine} has no GPU", hint=hint, code="no-gpu")
    elif automatic:
        from envsmith.hardware.detect.auto import detect_target

        base = detect_target(require_gpu=require_gpu and not described)
    else:
        base = Target(platform=values.parse_platform("linux") if clusters else values.default_platform())
    if clusters and not probe:
        from envsmith.hardware.slurm.cluster import cluster_gpus

        gpus += tuple(dict.fromkeys(gpu for value in clusters for gpu in cluster_gpus(partition_of(value))))

    own_platform = own_platform or values.platform_for(base.gpus + gpus, base.platform)
    if own_platform != base.platform:
        base = replace(base, platform=own_platform, wsl=False)
    others = (("--machine", machine), ("--driver", driver), ("--platform", platform), ("--glibc", glibc))
    return replace(
        base,
        gpus=base.gpus + gpus,
        driver=own_driver or base.driver,
        glibc=(own_glibc or base.glibc) if not is_windows(base.platform) else None,
        wsl=base.wsl or is_wsl(platform or ""),
        options=(
            *(("--gpu", value) for value in given if described),
            *((option, str(value)) for option, value in others if value is not None),
        ),
        warnings=tuple(note for note in base.warnings if not (gpus and note.code == "no-gpu")),
    )


def find_platform(*, gpu: Sequence[str], platform: str | None, machine: Path | None) -> Platform:
    """That of the target, without asking a driver or a cluster."""
    named = [name for name in names.split_values(list(gpu)) if name.lower() != "auto"]
    if platform is None and any(map(is_slurm, named)):
        platform = "linux"
    described = [name for name in named if not is_slurm(name)] or ["none"]
    # A machine file may be a pipe, which can be read only once.
    machine = machine if machine and machine.is_file() else None
    return find_target(gpu=described, platform=platform, machine=machine).platform


def options_for(target: Target) -> Options:
    """The options that describe this target on any machine."""
    usual = (
        target.platform == values.default_platform() == values.platform_for(target.gpus, Target().platform)
    )
    others = {
        "--driver": target.driver,
        "--platform": "wsl" if target.wsl else None if usual else target.platform,
        "--glibc": target.glibc,
    }
    gpus = dict.fromkeys(map(names.as_typed, target.gpus)) or ["none"]
    return (*(("--gpu", gpu) for gpu in gpus), *((key, value) for key, value in others.items() if value))


def is_wsl(platform: str) -> bool:
    return platform.strip().lower().startswith("wsl")


def is_slurm(value: str) -> bool:
    """Whether a value of --gpu is slurm or slurm:PARTITION."""
    return value.partition(":")[0].strip().lower() == "slurm"


def partition_of(value: str) -> str | None:
    _, colon, name = value.partition(":")
    if colon and not name.strip():
        raise InputError(
            f'"{value}" names no partition', hint="write slurm:PARTITION, or slurm for all of them"
        )
    return name.strip() or None


def _survey(wanted: list[str], machine: Path | None) -> Target:
    if machine is not None or len(wanted) != 1 or not is_slurm(wanted[0]):
        raise InputError(
            "--probe reads one Slurm partition", hint="use it with --gpu slurm:PARTITION, and no other GPU"
        )
    from envsmith.hardware.slurm.survey import survey_partition

    return survey_partition(partition_of(wanted[0]))
