"""The checks that need no GPU: the framework imports, trains, saves, reloads and finds its CUDA libraries."""

import re
from collections.abc import Iterator
from pathlib import Path

from envsmith.model import Finding
from envsmith.verifying.late_parts import part_findings
from envsmith.verifying.probing import Step, run_probe
from envsmith.verifying.subject import Subject

_SECONDS = 600.0  # A first import from a cluster's file system takes minutes.
_NO_DRIVER = re.compile(r"libcuda\.so(\.1)?: cannot open|nvcuda\.dll")


def check_on_cpu(subject: Subject) -> list[Finding]:
    names = ["import", "train", *(["bridge"] if subject.bridged_release else [])]
    names += ["libraries"] if subject.libraries else []
    title, module = subject.framework.title, subject.framework.module
    libraries = [*subject.libraries, *(f"{late.by}:{late.name}" for late in subject.late_libraries)]
    steps = run_probe(subject, names, card="-1", seconds=_SECONDS, libraries=libraries)
    if failure := steps["import"].failure:
        if subject.links_driver and _NO_DRIVER.search(steps["import"].result.get("error", "")):
            return [remaining(f"This {title} cannot even be imported without NVIDIA's driver", subject)]
        return [_failed("import-failed", f"`import {module}` fails.", failure)]
    version = steps["import"].result["version"]
    findings = [_training(steps["train"], f"{title} {version}")]
    if subject.bridged_release:
        findings.append(_bridge(steps.get("bridge"), version, subject))
    if "libraries" in steps:
        findings += _libraries(steps["libraries"], subject)
    return findings


def remaining(why: str, subject: Subject) -> Finding:
    return Finding(
        code="check-remaining",
        severity="info",
        message=f"{why}. That check remains, for a machine with the target's GPU.",
        fix=subject.verify_command,
    )


def _failed(code: str, message: str, evidence: tuple[str, ...]) -> Finding:
    fix = "give the whole error to `envsmith diagnose -`, and drop or pin the package that it names"
    return Finding(code=code, severity="error", message=message, evidence=evidence, fix=fix)


def _training(step: Step, release: str) -> Finding:
    if step.failure:
        message = "A small model does not train, save and reload on the CPU."
        return _failed("training-failed", message, step.failure)
    message = f"{release} trains, saves and reloads a convolutional and recurrent model on the CPU."
    return Finding(code="trains", severity="info", message=message)


def _bridge(step: Step | None, version: str, subject: Subject) -> Finding:
    promised = f"{subject.framework.title} {subject.bridged_release}"
    if version == subject.bridged_release and step and not step.failure:
        message = f"Programs get the API of {promised}, on {step.result['runs_on']}: {step.result['done']}."
        return Finding(code="bridge-works", severity="info", message=message)
    return Finding(
        code="bridge-broken",
        severity="error",
        message=f"Programs do not get the API of {promised}.",
        evidence=(f"the import gives version {version}", *(step.failure if step else ())),
        fix="build the environment again with `envsmith create`",
    )


def _libraries(step: Step, subject: Subject) -> Iterator[Finding]:
    title = subject.framework.title

    def unloadable(message: str, evidence: tuple[str, ...]) -> Finding:
        fix = "build the environment again with `envsmith create`"
        return Finding(
            code="missing-cuda-library", severity="error", message=message, evidence=evidence, fix=fix
        )

    if step.failure:
        yield unloadable(f"{title} crashes when it loads its CUDA libraries.", step.failure)
        return
    loaded: dict[str, str] = step.result["loaded"]
    waiting = [name for name, error in step.result["failed"].items() if _NO_DRIVER.search(error)]
    failed = {name: error for name, error in step.result["failed"].items() if name not in waiting}
    root = subject.prefix.resolve()
    outside = {name: path for name, path in loaded.items() if not Path(path).is_relative_to(root)}
    late = list(part_findings(step.result["parts"], subject))
    yield from late
    if failed:
        message = f"{title} cannot load {', '.join(failed)}, so it would run on the CPU."
        yield unloadable(message, tuple(failed.values()))
    if outside and subject.self_contained:
        yield Finding(
            code="library-outside-prefix",
            severity="error",
            message=f"{title} loads CUDA libraries from outside the environment.",
            evidence=tuple(f"{name} is {path}" for name, path in outside.items()),
            fix="take those folders off LD_LIBRARY_PATH (unload the CUDA module), or activate "
            "the environment",
        )
    elif loaded and not any(finding.severity == "error" for finding in late):
        versions = "".join(f" ({name} {version})" for name, version in step.result["versions"].items())
        where = "partly from outside" if outside else "from inside"
        yield Finding(
            code="libraries-load",
            severity="info",
            message=f"{len(loaded)} CUDA libraries load, {where} the environment{versions}.",
            evidence=tuple(f"{name} is {path}" for name, path in loaded.items()),
        )
    if step.result["parts"]["waiting"]:
        waiting.append("a part of cuDNN")
    if waiting:
        yield remaining(f"{', '.join(waiting)} cannot be loaded without NVIDIA's driver", subject)
