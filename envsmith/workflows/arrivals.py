"""Frameworks that a lock holds although its stack does not, because some package depends on them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import Framework, framework_named
from envsmith.matrix.rows import Build
from envsmith.matrix.variants import CPU
from envsmith.model import Capability, Note, Request, Target
from envsmith.released import FRAMEWORKS
from envsmith.resolver.judgement import judge
from envsmith.resolver.kernels import runs
from envsmith.system.prose import listed
from envsmith.workflows.resolving import current_matrix, objections


class Arrival(NamedTuple):
    framework: Framework
    version: str
    build: Build | None
    """None if the matrix does not know its files."""
    from_index: bool = False

    @property
    def uses_gpu(self) -> bool:
        return bool(self.build and self.build.kernels)


def arrivals(lock: Lock) -> Iterator[Arrival]:
    """On the CPU any build runs, so a lock for the CPU has none."""
    wheels, conda = {each.name: each for each in lock.pypi}, {each.name: each for each in lock.conda}
    for name in FRAMEWORKS if lock.target.gpus else ():
        if name in lock.stack.releases:
            continue
        framework = framework_named(name)
        compiled = [each.core or each.name for each in framework.scanned]
        if found := next((conda[each] for each in compiled if each in conda), None):
            yield Arrival(framework, found.version, None)
        elif any(each in wheels for each in compiled):
            wheel = next(wheels[each] for each in (*framework.distributions, *compiled) if each in wheels)
            release, _, local = wheel.version.partition("+")
            builds = [
                build
                for build in current_matrix(framework=name).builds.get(release, ())
                if (build.platform, build.distribution) == (lock.target.platform, wheel.name)
                and (build.variant == local if local else build.origin == "pypi" and wheel.from_index)
                and all(part in wheels for part, _ in build.parts)
            ]
            best = min(builds, key=lambda build: build.variant == CPU, default=None)
            yield Arrival(framework, wheel.version, best, wheel.from_index)


def objections_to(lock: Lock, target: Target) -> tuple[Note, ...]:
    """Why its stack, or a framework that arrived beside it, would fail on the target."""
    notes = list(objections(lock.stack, target)) or list(_uncompiled(lock, target))
    for framework, version, build, _ in (each for each in arrivals(lock) if each.uses_gpu):
        assert build
        request = Request.of(framework.name, build.version + f"+{build.variant}" * bool(build.variant))
        reasons = judge(request, target, current_matrix(framework=framework.name)).reasons
        notes += [replace(each, message=f"{framework.title} {version}: {each.message}") for each in reasons]
    return tuple(notes)


def _uncompiled(lock: Lock, target: Target) -> Iterator[Note]:
    """Extensions are compiled for the GPUs that the lock was made for, wherever it is built."""
    compiler = lock.stack.compiler
    if not (compiler and compiler.architectures and lock.compiled):
        return
    built = {Capability.parse(each.removesuffix("+PTX")): "+PTX" in each for each in compiler.architectures}
    for gpu in dict.fromkeys(target.gpus):
        own = gpu.compute_capability
        if not any(runs(each, "" if has_ptx else "f", own) for each, has_ptx in built.items()):
            names, architectures = listed(lock.compiled), listed(compiler.architectures)
            message = (
                f"The lock compiles {names} for compute capability {architectures}, and {gpu.name} has {own}."
            )
            yield Note(code="extension-lacks-gpu-code", message=message)


def arrival_warnings(lock: Lock) -> Iterator[Note]:
    for arrival in arrivals(lock):
        title, option = f"{arrival.framework.title} {arrival.version}", arrival.framework.option
        if arrival.build is None:
            message = f"The lock has a {title} that the matrix does not know, so the verdict is not about it."
            yield Note(code="framework-not-judged", message=f"{message} Ask for it with {option}.")
        elif not arrival.uses_gpu:
            message = (
                f"{title} comes with another package, and will run on the CPU. For the GPU, add {option}."
            )
            yield Note(code="cpu-only-build", message=message)
