"""The checks on a GPU: the framework lists it, and its results match the CPU's."""

import math
from collections.abc import Iterator, Sequence

from envsmith.hardware.detect.host import Host
from envsmith.hardware.detect.memory import gpu_memory_holders
from envsmith.matrix.curated import for_release, rows
from envsmith.matrix.frameworks import KnownIssue
from envsmith.model import Finding, Gpu
from envsmith.system.versions import within
from envsmith.verifying import together
from envsmith.verifying.cpu import remaining
from envsmith.verifying.gpu_memory import is_full, memory_findings
from envsmith.verifying.habits import habits_of
from envsmith.verifying.probing import CHECK_SECONDS, Step, run_probe
from envsmith.verifying.subject import Subject, naming

_SECONDS_TO_COMPILE = 3600.0
_WORK = {
    "matmul": "matrix multiply",
    "convolution": "convolution",
    "fft": "FFT",
    "rnn": "RNN",
    "fit": "training",
    "vision": "an operator of torchvision",
    "bridge-on-gpu": "training through the TF 1 API",
    "compiled": "a step compiled by XLA",
}


def check_on_gpus(
    users: dict[Gpu, list[Subject]], host: Host, among: Sequence[Subject] = ()
) -> Iterator[Finding]:
    """`users` are the frameworks that serve each model. Of its cards, the freest that is ours is checked.

    `among` has all of the environment's frameworks, where some serve no GPU.
    """
    served = {selector: gpu for gpu, selector in zip(host.gpus, host.selectors, strict=True) if gpu in users}
    memory = {each.selector: each for each in gpu_memory_holders() if each.selector in served}
    frameworks = [subject.framework for subjects in users.values() for subject in subjects]
    yield from memory_findings(frameworks, list(memory.values()), others=len(served) - len(memory))
    for gpu, subjects in users.items():
        cards = [selector for selector, model in served.items() if model == gpu]
        card = max(cards, key=lambda each: memory[each].free_mib if each in memory else math.inf)
        if card in memory and is_full(memory[card]):
            yield remaining(
                f"Nothing was computed on {gpu.name}, because other processes hold its memory", subjects[0]
            )
            continue
        sound = []
        for subject in subjects:
            found = _check_card(gpu, card, subject)
            sound += [subject] if all(each.severity != "error" for each in found) else []
            yield from naming(subject, found, among or subjects)
        if len(sound) > 1:
            yield from together.order_faults(sound, together.ON_A_GPU, card=card, seconds=_seconds(sound))


def _seconds(subjects: Sequence[Subject]) -> float:
    return _SECONDS_TO_COMPILE if any(each.compiles_kernels for each in subjects) else CHECK_SECONDS


def _check_card(gpu: Gpu, card: str, subject: Subject) -> list[Finding]:
    work = habits_of(subject.framework).gpu_steps
    names = ["import", "list", *(name for name in work if subject.bridged_release or name != "bridge-on-gpu")]
    steps = run_probe(subject, names, card=card, seconds=_seconds([subject]))
    warnings = dict(_excused_failures(gpu, steps, subject))
    if optional := _optional_xla_failure(gpu, steps, subject):
        warnings["compiled"] = optional
    others = {name: step for name, step in steps.items() if name not in warnings}
    return [*warnings.values(), _judge(gpu, others, subject)]


def _excused_failures(gpu: Gpu, steps: dict[str, Step], subject: Subject) -> Iterator[tuple[str, Finding]]:
    """`resolve` warned of these, so they must not fail the build. Wrong numbers and crashes still do."""
    issues = rows(KnownIssue, subject.framework.document("known-issues").get("issues", ()))
    for excused in habits_of(subject.framework).excused:
        step = steps.get(excused.step)
        if not (step and step.result.get("error")) or step.result.get("wrong_numbers"):
            continue
        for issue in (each for each in issues if each.code == excused.issue):
            on_this_gpu = within(str(gpu.compute_capability), issue.capabilities or "..")
            if on_this_gpu and subject.cuda and within(subject.cuda, issue.cuda or ".."):
                message = f"{gpu.name} fails at {_WORK[step.name]}. {issue.message}"
                fix = "if your program needs it, build an environment with a later release"
                yield (
                    step.name,
                    Finding(
                        code=issue.code, severity="warning", message=message, evidence=step.failure, fix=fix
                    ),
                )


def _optional_xla_failure(gpu: Gpu, steps: dict[str, Step], subject: Subject) -> Finding | None:
    """Where ordinary training does not use XLA, the GPU is still good without it."""
    if "compiled" not in steps or not steps["compiled"].failure:
        return None
    release = steps["import"].result["version"]
    if any(row.by_default for row in for_release(habits_of(subject.framework).xla, release)):
        return None
    return Finding(
        code="xla-failed",
        severity="warning",
        message=f"XLA fails on {gpu.name}. In this release, that affects only programs that turn XLA on.",
        evidence=steps["compiled"].failure,
        fix="leave jit_compile off, or pipe this output into `envsmith diagnose -`",
    )


def _judge(gpu: Gpu, steps: dict[str, Step], subject: Subject) -> Finding:
    listing = steps.get("list") or steps["import"]
    if listing.failure or not listing.result["gpus"]:
        return Finding(
            code="gpu-not-listed",
            severity="error",
            message=f"{subject.framework.title} does not list {gpu.name}, so it cannot use it.",
            evidence=listing.failure or tuple(listing.log.splitlines()[-8:]),
            fix=f"check that nvidia-smi works, then run `{subject.verify_command}`",
        )
    failed = [step for step in steps.values() if step.failure]
    if not failed:
        done = [name for name, step in steps.items() if name in _WORK and not step.result.get("skipped")]
        message = (
            f"{gpu.name} gives the same results as the CPU for: {', '.join(_WORK[name] for name in done)}."
        )
        return Finding(code="gpu-computes", severity="info", message=message)
    wrong = [step for step in failed if step.result.get("wrong_numbers")]
    what = " and ".join(_WORK[step.name] for step in wrong or failed)
    return Finding(
        code="gpu-wrong-numbers" if wrong else "gpu-compute-failed",
        severity="error",
        message=f"{gpu.name} is listed, but {'gives wrong numbers' if wrong else 'fails'} at {what}.",
        evidence=(wrong or failed)[0].failure,
        fix=f"run `{subject.verify_command}` to look for the cause; it will pass if the GPU was only busy",
    )
