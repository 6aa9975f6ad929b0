"""Whether each CUDA extension has code for the GPUs, suits its framework's CUDA and C++ ABI, and loads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envsmith.building.compiling.toolkit import abi_of, core_library
from envsmith.matrix.compilers import compiling_of
from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Group
from envsmith.model import Finding, Gpu, Target
from envsmith.resolver import kernels
from envsmith.resolver.compilers import shares_runtime
from envsmith.resolver.rules.driver import driver_platform
from envsmith.system.prose import listed
from envsmith.system.versions import at_least, numbers
from envsmith.verifying.cpu import remaining
from envsmith.verifying.extension_files import Extension, ExtensionFile
from envsmith.verifying.probing import CHECK_SECONDS, NO_DRIVER, run_probe
from envsmith.verifying.subject import Subject

_FROM_SOURCE = (
    "install a wheel of it that was built for this release and CUDA, or compile it: "
    "`envsmith create ... --compiler --pip SOURCE`"
)
_OWN_FLAGS = (
    "the package overrides envsmith's compiler flags; remove those flags from its setup.py or CMakeLists.txt"
)


@dataclass(frozen=True)
class Host:
    """A framework that extensions are loaded into."""

    subject: Subject
    folder: Path
    """The one that holds its package."""
    cuda: str | None


@dataclass(frozen=True, kw_only=True)
class ExtensionChecks:
    hosts: Sequence[Host]
    target: Target
    matrix: Matrix
    static_runtime: bool = False
    """What was compiled here must hold a runtime of its own."""

    def findings(self, extensions: Sequence[Extension], *, load: bool) -> list[Finding]:
        """One that its files already show to be unfit is not loaded."""
        extensions = list(map(self._without_other_variants, extensions))
        read = [[*self._gpus(each), *self._runtime(each), *self._abi(each)] for each in extensions]
        fit = [each for each, found in zip(extensions, read, strict=True) if _has_no_error(found)]
        results = self._load(fit) if load else {}
        findings = [finding for found in read for finding in found]
        for extension, found in zip(extensions, read, strict=True):
            ran = list(self._loading(extension, results))
            findings += ran if found or ran else [self._sound(extension, results)]
        return findings

    def _host(self, file: ExtensionFile) -> Host | None:
        return next(
            (each for each in self.hosts if file.framework in (None, each.subject.framework.name)), None
        )

    def _other_runtimes(self, file: ExtensionFile) -> list[str]:
        host = self._host(file)
        cudas = [each.cuda for each in ([host] if host and file.framework else self.hosts) if each.cuda]
        return [
            each for each in file.runtimes if cudas and not any(shares_runtime(each, cuda) for cuda in cudas)
        ]

    def _without_other_variants(self, extension: Extension) -> Extension:
        """A wheel may hold a library for each CUDA, and load the one that fits."""
        fitting = tuple(each for each in extension.files if not self._other_runtimes(each))
        return replace(extension, files=fitting) if fitting and not extension.compiled_here else extension

    def _runs_on(self, file: ExtensionFile, gpu: Gpu) -> bool:
        """Its largest group of kernels decides, since the others are often for one GPU alone."""
        return self._fits(file.kernels[0], gpu)

    def _fits(self, group: Group, gpu: Gpu) -> bool:
        fit, driver = kernels.fit(group, gpu.compute_capability), self.target.driver
        if fit != "ptx" or not (driver and group.isa):
            return bool(fit)
        platform = driver_platform(self.target)
        reads = [each.ptx_isa for each in self.matrix.cudas if at_least(driver, each.own_driver[platform])]
        return len(reads) == len(self.matrix.cudas) or any(numbers(group.isa) <= numbers(e) for e in reads)

    def _gpus(self, extension: Extension) -> Iterator[Finding]:
        files = [each for each in extension.files if each.kernels]
        for gpu in dict.fromkeys(self.target.gpus):
            if lacking := [each for each in files if not self._runs_on(each, gpu)]:
                has_some = any(self._fits(group, gpu) for each in files for group in each.kernels)
                what = "Some kernels of" if has_some else "The kernels of"
                yield Finding(
                    code="extension-lacks-gpu-code",
                    severity="warning" if has_some else "error",
                    message=f"{what} {extension.name} cannot run on {gpu.name} (compute capability "
                    f'{gpu.compute_capability}), and would fail with "no kernel image is available".',
                    evidence=tuple(f"{e.path.name} has {kernels.describe(e.kernels[0])}" for e in lacking),
                    fix=_OWN_FLAGS if extension.compiled_here else _FROM_SOURCE,
                )

    def _runtime(self, extension: Extension) -> Iterator[Finding]:
        static = self.static_runtime and extension.compiled_here
        wrong = [(each, version) for each in extension.files for version in self._other_runtimes(each)]
        evidence = [f"{each.path.name} links libcudart {version}" for each, version in wrong]
        borrowing = [each for each in extension.files if each.takes_runtime_from_others or each.runtimes]
        evidence += [
            f"{each.path.name} does not link nvcc's runtime statically" for each in borrowing if static
        ]
        if evidence:
            # One that uses no framework's C++ API can live beside it, if it finds its own runtime.
            tied = extension.compiled_here or any(each.framework for each, _ in wrong)
            cudas = " and ".join(dict.fromkeys(each.cuda for each in self.hosts if each.cuda))
            yield Finding(
                code="extension-wrong-cuda",
                severity="error" if tied else "warning",
                message=f"{extension.name} was built for another CUDA than the stack's {cudas}.",
                evidence=tuple(evidence),
                fix=_OWN_FLAGS if extension.compiled_here else _FROM_SOURCE,
            )

    def _abi(self, extension: Extension) -> Iterator[Finding]:
        for host in self.hosts:
            framework = host.subject.framework
            telling = [
                e for e in extension.files if e.framework == framework.name and e.cxx11_abi is not None
            ]
            facts = compiling_of(framework.name)
            core = core_library(facts, host.folder) if telling else None
            own = abi_of(core, facts) if core else None
            if own is not None and telling and all(each.cxx11_abi != own for each in telling):
                yield Finding(
                    code="extension-wrong-abi",
                    severity="error",
                    message=f"{extension.name} was compiled with _GLIBCXX_USE_CXX11_ABI={int(not own)} and "
                    f"{framework.title} with {int(own)}, so it would fail with an undefined symbol.",
                    evidence=tuple(each.path.name for each in telling),
                    fix=_OWN_FLAGS if extension.compiled_here else _FROM_SOURCE,
                )

    def _load(self, extensions: Sequence[Extension]) -> dict[Path, str]:
        """The error of each file that was tried, or "". One that uses no framework may need its package."""
        results: dict[Path, str] = {}
        for host in self.hosts:
            groups = [
                [
                    str(e.path)
                    for e in each.files
                    if self._host(e) is host and (e.framework or each.compiled_here)
                ]
                for each in extensions
            ]
            if words := [word for group in groups if group for word in (*group, "+")]:
                steps = run_probe(
                    host.subject, ["extensions"], card="-1", seconds=CHECK_SECONDS, libraries=words
                )
                step = steps["extensions"]
                errors = step.result.get("errors") or dict.fromkeys(words, " ".join(step.failure[-1:]))
                results |= {Path(path): error for path, error in errors.items() if path != "+"}
        return results

    def _loading(self, extension: Extension, results: dict[Path, str]) -> Iterator[Finding]:
        tried = {each.path: results[each.path] for each in extension.files if each.path in results}
        waiting = [path for path, error in tried.items() if NO_DRIVER.search(error)]
        if failed := {path: error for path, error in tried.items() if error and path not in waiting}:
            whole = extension.compiled_here or len(failed) == len(tried)
            yield Finding(
                code="extension-does-not-load",
                severity="error" if whole else "warning",
                message=f"{extension.name if whole else f'A part of {extension.name}'} does not load.",
                evidence=tuple(e if path.name in e else f"{path.name}: {e}" for path, e in failed.items()),
                fix="add the missing library with --conda, or use a version of the package that was "
                "written for this release"
                if extension.compiled_here
                else _FROM_SOURCE,
            )
        elif waiting:
            yield remaining(
                f"{extension.name} cannot be loaded without NVIDIA's driver", self.hosts[0].subject
            )

    def _sound(self, extension: Extension, results: dict[Path, str]) -> Finding:
        files, facts = extension.files, []
        if self.target.gpus and any(each.kernels for each in files):
            facts.append(f"has code for {' and '.join(dict.fromkeys(gpu.name for gpu in self.target.gpus))}")
        if any(each.runtimes for each in files) and any(each.cuda for each in self.hosts):
            facts.append("links the environment's CUDA runtime")
        facts += ["loads"] * any(each.path in results for each in files)
        said = listed(facts) or "was read, and not loaded"
        evidence = (f"{e.path.name} has {kernels.describe(e.kernels[0])}" for e in files if e.kernels)
        message = f"The extension {extension.name} {said}."
        return Finding(code="extension-fits", severity="info", message=message, evidence=tuple(evidence))


def _has_no_error(findings: list[Finding]) -> bool:
    return all(each.severity != "error" for each in findings)
