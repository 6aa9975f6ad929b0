"""The checks that need no GPU: the framework imports, trains, saves, reloads and finds its CUDA libraries."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from envsmith.matrix.frameworks import Framework
from envsmith.model import Finding
from envsmith.system.prose import listed
from envsmith.verifying import together
from envsmith.verifying.habits import habits_of
from envsmith.verifying.late_parts import part_findings
from envsmith.verifying.probing import CHECK_SECONDS, NO_DRIVER, Step, run_probe
from envsmith.verifying.subject import Subject, naming

_REBUILD = "build the environment again with `envsmith create`"


def check_all_on_cpu(subjects: Sequence[Subject]) -> list[list[Finding]]:
    """The findings of each framework alone, and last those of the sound ones in one process."""
    alone = [naming(subject, check_on_cpu(subject), subjects) for subject in subjects]
    sound = [subject for subject, found in zip(subjects, alone, strict=True) if _trains_soundly(found)]
    if len(sound) < 2:
        return [*alone, []]
    faults = list(together.order_faults(sound, together.ON_THE_CPU, card="-1", seconds=CHECK_SECONDS))
    return [*alone, faults or [together.orders_work(sound)]]


def _trains_soundly(findings: list[Finding]) -> bool:
    return "trains" in (each.code for each in findings) and all(each.severity != "error" for each in findings)


def companion_steps(framework: Framework) -> dict[str, str]:
    """The probe's step for each package that goes with the framework, with that package's title."""
    return {f"with-{module}": title for module, title in habits_of(framework).companions.items()}


def check_on_cpu(subject: Subject) -> list[Finding]:
    names = ["import", "train", *(["bridge"] if subject.bridged_release else [])]
    # Companions come last, as one that was made for another release can end the process.
    names += [*(["libraries"] if subject.library_words else []), *companion_steps(subject.framework)]
    title, module = subject.framework.title, subject.framework.module
    steps = run_probe(subject, names, card="-1", seconds=CHECK_SECONDS, libraries=subject.library_words)
    if failure := steps["import"].failure:
        if subject.links_driver and NO_DRIVER.search(steps["import"].result.get("error", "")):
            return [remaining(f"This {title} cannot even be imported without NVIDIA's driver", subject)]
        return [_failed("import-failed", f"`import {module}` fails.", failure)]
    version = steps["import"].result["version"]
    findings = [_training(steps["train"], f"{title} {version}")]
    if subject.bridged_release:
        findings.append(_bridge(steps.get("bridge"), version, subject))
    findings += _companions(steps, f"{title} {version}", subject.framework)
    if "libraries" in steps:
        findings += _libraries(steps["libraries"], subject)
    return findings


def remaining(why: str, subject: Subject) -> Finding:
    return Finding(
        code="check-remaining",
        severity="info",
        message=f"{why}. Run this check on a machine that has the target's GPU.",
        fix=subject.verify_command,
    )


def _failed(code: str, message: str, evidence: tuple[str, ...]) -> Finding:
    fix = "pipe the whole error into `envsmith diagnose -`, and remove or pin the package that it names"
    return Finding(code=code, severity="error", message=message, evidence=evidence, fix=fix)


def _training(step: Step, release: str) -> Finding:
    if step.failure:
        message = "A small model does not train, save and reload on the CPU."
        return _failed("training-failed", message, step.failure)
    message = f"{release} trains, saves and reloads a convolutional and recurrent model on the CPU."
    return Finding(code="trains", severity="info", message=message)


def _companions(steps: dict[str, Step], release: str, framework: Framework) -> Iterator[Finding]:
    titles = companion_steps(framework)
    used = {titles[name]: step for name, step in steps.items() if name in titles}
    for title, step in used.items():
        if step.failure:
            yield _failed("companion-failed", f"{title} does not work with {release}.", step.failure)
    if good := [title for title, step in used.items() if not (step.failure or step.result.get("skipped"))]:
        message = f"{release} works with {listed(good)}."
        yield Finding(code="companions-work", severity="info", message=message)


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
        fix=_REBUILD,
    )


def _libraries(step: Step, subject: Subject) -> Iterator[Finding]:
    title = subject.framework.title

    def unloadable(message: str, evidence: tuple[str, ...]) -> Finding:
        return Finding(
            code="missing-cuda-library", severity="error", message=message, evidence=evidence, fix=_REBUILD
        )

    if step.failure:
        yield unloadable(f"{title} crashes when it loads its CUDA libraries.", step.failure)
        return
    loaded: dict[str, str] = step.result["loaded"]
    waiting = [name for name, error in step.result["failed"].items() if NO_DRIVER.search(error)]
    failed = {name: error for name, error in step.result["failed"].items() if name not in waiting}
    root = subject.prefix.resolve()
    outside = {name: path for name, path in loaded.items() if not Path(path).is_relative_to(root)}
    late = list(part_findings(step.result["parts"], subject))
    yield from late
    if failed:
        message = f"{title} cannot load {', '.join(failed)}, so it cannot use a GPU."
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
        counted = "1 CUDA library loads" if len(loaded) == 1 else f"{len(loaded)} CUDA libraries load"
        yield Finding(
            code="libraries-load",
            severity="info",
            message=f"{counted}, {where} the environment{versions}.",
            evidence=tuple(f"{name} is {path}" for name, path in loaded.items()),
        )
    if step.result["parts"]["waiting"]:
        waiting.append("a part of cuDNN")
    if waiting:
        yield remaining(f"{', '.join(waiting)} cannot be loaded without NVIDIA's driver", subject)
