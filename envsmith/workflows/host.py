"""Whether this machine can build a lock, and what it can say of the lock's GPUs."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from envsmith.errors import IncompatibleError
from envsmith.hardware.detect.host import Host
from envsmith.locks.lock import Lock
from envsmith.model import Gpu, Note, Resolution, Stack, Target
from envsmith.resolver.resolve import judge_stack
from envsmith.workflows.arrivals import objections_to
from envsmith.workflows.resolving import current_matrix


def check_host(stack: Stack, target: Target, host: Host) -> None:
    """Refuses what could not be imported here. The GPUs may differ, as people build for other machines."""
    elsewhere = "`envsmith lock` works here; build from that lock on the target"
    if host.platform != target.platform:
        message = f"this is {host.description}, and the environment is for {target.platform}"
        raise IncompatibleError(message, hint=elsewhere, code="wrong-platform")
    if host.glibc and stack.glibc and Version(host.glibc) < Version(stack.glibc):
        raise IncompatibleError(
            f"{stack.build} needs glibc {stack.glibc}, and this machine has {host.glibc}",
            hint=f"add --glibc {host.glibc} to see what runs here, or use `envsmith export apptainer`",
            code="system-libc-too-old",
        )
    for build in (each for each in stack.builds if each.needs_avx and host.avx is False):
        message = f"{build} needs AVX, which this machine's processor lacks"
        raise IncompatibleError(message, hint=elsewhere, code="cpu-instruction-missing")


def objections_here(lock: Lock, gpu: Gpu, host: Host) -> tuple[Note, ...]:
    return objections_to(lock, Target(platform=lock.target.platform, gpus=(gpu,), driver=host.driver))


def _host_warnings(lock: Lock, host: Host) -> Iterator[Note]:
    if not lock.target.gpus:
        return
    wanted = " and ".join(gpu.name for gpu in lock.target.gpus)
    if host.problem:
        yield Note(code=host.problem.code, message=host.problem.message, evidence=host.problem.evidence)
    elif not host.gpus:
        yield Note(code="no-gpu", message=f"This machine has no GPU; the environment is for {wanted}.")
    for gpu in dict.fromkeys(host.gpus):
        if reasons := objections_here(lock, gpu, host):
            message = f"The environment is for {wanted}, and will not work on this machine's {gpu.name}."
            evidence = tuple(reason.message for reason in reasons)
            yield Note(code=reasons[0].code, message=message, evidence=evidence)


def as_seen_here(resolution: Resolution, lock: Lock, host: Host, *, for_here: bool) -> Resolution:
    """Adds what this machine's GPUs make of the lock.

    If the environment is to run here (`for_here`) on none of the GPUs that it was locked for, this
    machine's GPUs decide the verdict.
    """
    resolution = replace(resolution, warnings=(*resolution.warnings, *_host_warnings(lock, host)))
    if not (lock.target.gpus and host.gpus):
        return resolution
    served = tuple(gpu for gpu in host.gpus if not objections_here(lock, gpu, host))
    here = judge_stack(lock.stack, replace(host.as_target(), gpus=served or host.gpus), current_matrix())
    resolution = replace(resolution, warnings=tuple(dict.fromkeys((*resolution.warnings, *here.warnings))))
    locked = {gpu.compute_capability for gpu in lock.target.gpus}
    if not for_here or any(gpu.compute_capability in locked for gpu in served):
        return resolution
    summary = f"The lock is {lock.describe()}. On this machine, {here.summary}"
    return replace(
        resolution, verdict=here.verdict, summary=summary, target=here.target, reasons=here.reasons
    )
