"""What `--gpu auto` makes of this machine."""

import os
import platform
import shutil
from dataclasses import replace

from envsmith.errors import InputError
from envsmith.hardware.detect.host import Host, detect_host
from envsmith.hardware.detect.visibility import VARIABLE
from envsmith.hardware.slurm import cluster
from envsmith.hardware.values import default_platform
from envsmith.model import Note, Target
from envsmith.system.shell import command_line

_GPU_GRANT_VARIABLES = (VARIABLE, "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
_ELSEWHERE = "name its GPU (--gpu V100) or pass its saved nvidia-smi output (--machine FILE)"


def detect_target(*, require_gpu: bool) -> Target:
    host = detect_host()
    in_job = "SLURM_JOB_ID" in os.environ
    # After salloc, the shell has a job's variables but is still on the login node.
    on_job_node = in_job and ("SLURMD_NODENAME" in os.environ or bool(host.gpus))
    gpus = host.gpus
    if shutil.which("sinfo"):
        if not on_job_node:
            _refuse_login_node(host)
        elif gpus and _job_has_no_gpu():
            gpus = ()
    if host.problem:
        raise host.problem.as_error()
    warnings = list(host.warnings)
    if not gpus:
        cause = _why_no_gpu(host, in_job)
        if require_gpu:
            hint = (
                f"say what it is for with --gpu: for another machine, {_ELSEWHERE}; for the CPU, --gpu none"
            )
            raise InputError(cause, hint=hint, code="no-gpu")
        message = (
            f"{cause[0].upper()}{cause[1:]}, so the target is the CPU. For another machine, {_ELSEWHERE}."
        )
        warnings.insert(0, Note(code="no-gpu", message=message))
    if host.platform is None:
        message = (
            f"This machine is {host.description}, where envsmith builds no environments. "
            f"The target is a {default_platform()} machine like it."
        )
        warnings.append(Note(code="unsupported-host", message=message))
    platform_name = host.platform or default_platform()
    return replace(host.as_target(), platform=platform_name, gpus=gpus, warnings=tuple(warnings))


def _why_no_gpu(host: Host, in_job: bool) -> str:
    if in_job:
        return "this Slurm job has no GPU (--gres=gpu:1 asks for one)"
    if host.hidden_gpus:
        return f'{VARIABLE}="{os.environ.get(VARIABLE, "")}" hides every GPU of this machine'
    if host.wsl:
        return "no NVIDIA GPU was found (WSL2 gets its GPUs from NVIDIA's driver for Windows)"
    if shutil.which("sinfo"):
        return "no NVIDIA GPU was found on this machine (--gpu slurm asks its cluster)"
    return "no NVIDIA GPU was found on this machine"


def _refuse_login_node(host: Host) -> None:
    with_gpus = tuple(partition for partition in cluster.nearby_partitions() if partition.kinds)
    nodes = [node for partition in with_gpus for node in partition.nodes]
    own_names = {name.partition(".")[0] for node in nodes for name in (node.name, node.hostname)}
    is_gpu_node = (host.gpus or host.problem) and own_names & {platform.node().partition(".")[0], "localhost"}
    if not with_gpus or is_gpu_node:
        return
    one = command_line(["--gpu", with_gpus[0].option])
    own = f", {command_line(['--gpu', host.gpus[0].name])} for this machine's own GPU" if host.gpus else ""
    raise InputError(
        f"this is a login node, and jobs will run on the Slurm cluster's GPUs: {cluster.describe(with_gpus)}",
        hint=f"use --gpu slurm for all of them, {one} for one partition{own}, or --gpu none for the CPU",
        code="login-node",
    )


def _job_has_no_gpu() -> bool:
    """Without cgroups, a job that asked for no GPU still sees the node's. They belong to other jobs."""
    if any(name in os.environ for name in _GPU_GRANT_VARIABLES):
        return False
    nodes = (node for partition in cluster.nearby_partitions() for node in partition.nodes)
    return any(node.kinds for node in nodes if node.name == os.environ.get("SLURMD_NODENAME"))
