"""From a log to its causes, the most basic first."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from envsmith.diagnosing.circumstances import Circumstances, find_circumstances
from envsmith.diagnosing.facts import Facts
from envsmith.diagnosing.matching import Piece, Watch
from envsmith.diagnosing.reading import pieces
from envsmith.matrix import curated
from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.model import Finding, Json, Request, Severity, Target
from envsmith.spelling.remedies import way_out
from envsmith.system.versions import numbers, series

_MOST_CAUSES = 3
_NEARLY_ALL = 0.8
"""Of the releases that a log can be of, the share that must be refused for a symptom to count as proof."""
_JUDGED_BY_RULES = ("gpu-too-new", "gpu-too-old", "driver-too-old", "driver-too-new", "windows-native-no-gpu")


@dataclass
class _Cause:
    severity: Severity
    evidence: list[str] = field(default_factory=list)
    message: str = ""
    fix: str = ""
    possible: bool = False


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...]
    circumstances: Circumstances


def diagnose(
    stream: BinaryIO, matrix: Matrix, *, tensorflow: str | None = None, target: Target | None = None
) -> Diagnosis:
    data, facts = curated.document(matrix.framework.data("log-signatures")), Facts()
    signatures = [(row, Watch(row["patterns"])) for row in data["signatures"]]
    noise = [(row, Watch(row["patterns"])) for row in data["noise"]]
    clues = [(span, Watch([pattern])) for row in data["clues"] for pattern, span in row["releases"].items()]
    contexts = {row["beside"]: Watch([row["beside"]]) for row, _ in signatures if "beside" in row}
    for text in pieces(stream):
        piece = Piece(text)
        facts.read(piece)
        for _, watch in (*signatures, *noise, *clues):
            watch.read(piece)
        for row, watch in signatures:
            if watch.lines and "beside" in row:
                contexts[row["beside"]].read(piece)
    seen = [
        (row, w.lines)
        for row, w in signatures
        if w.lines and ("beside" not in row or contexts[row["beside"]].lines)
    ]
    seen = [each for each in seen if not (each[0].get("unless_gpu_works") and facts.lines("working_gpu"))]
    spans = [
        *(span for span, watch in clues if watch.lines),
        *(row["releases"] for row, _ in seen if "releases" in row),
    ]
    circumstances = find_circumstances(facts, spans, tensorflow, target, matrix)

    causes = _causes(seen, facts, circumstances)
    order = list(data["causes"])
    ranked = sorted(
        causes,
        key=lambda code: (
            causes[code].severity != "error",
            0 if causes[code].possible else order.index(code) - len(order),
        ),
    )
    findings = [
        _finding(code, causes[code], data["causes"][code], circumstances, matrix)
        for code in ranked[:_MOST_CAUSES]
    ]
    explained = [
        watch for _, watch in (*noise, *((row, w) for row, w in signatures if (row, w.lines) in seen))
    ]
    failures = [
        line for line in facts.lines("failure") if not any(watch.matches(line) for watch in explained)
    ]
    harmless = [
        Finding(code="harmless-noise", severity="info", message=row["message"], evidence=tuple(w.lines[:1]))
        for row, w in noise
        if w.lines
    ]
    if not any(cause.severity == "error" or cause.possible for cause in causes.values()):
        findings += _unknown(failures, anything=bool(findings or harmless))
    return Diagnosis((*findings, *harmless), circumstances)


def _causes(
    seen: list[tuple[Json, list[str]]], facts: Facts, circumstances: Circumstances
) -> dict[str, _Cause]:
    causes = {
        code: _by_rules(code, facts, circumstances)
        for code in _JUDGED_BY_RULES
        if circumstances.target.gpus
        and circumstances.share(code) == 1
        and code not in circumstances.only_suspected
    }
    # Proofs first, so that what can mean several things finds them.
    for row, lines in sorted(
        seen, key=lambda each: (len(each[0]["causes"]), "also" in each[0], "severity" in each[0])
    ):
        related = (*row["causes"], *row.get("also", ()))
        known = next((code for code in related if code in causes and causes[code].severity == "error"), None)
        possible = [code for code in row["causes"] if not _ruled_out(code, facts, circumstances)] or row[
            "causes"
        ]
        likely = [
            code for code in related if circumstances.share(code) >= _NEARLY_ALL and code in _JUDGED_BY_RULES
        ]
        if known is None and likely:
            known = likely[0]
            causes[known] = _by_rules(known, facts, circumstances)
        if known:
            causes[known].evidence += lines
        elif len(possible) == 1:
            # A line that TensorFlow survives on its own matters once there is a GPU that it does not use.
            unused = (
                possible == ["missing-cuda-library"] and facts.lines("gpu") and not facts.lines("working_gpu")
            )
            severity: Severity = "error" if unused else row.get("severity", "error")
            earlier = causes.get(possible[0], _Cause(severity)).evidence
            causes[possible[0]] = _Cause(severity, [*lines, *earlier], fix=row.get("fix", ""))
        else:
            # Two such lines of one failure leave the causes that they share.
            shared = [code for code in possible if code in causes and causes[code].possible]
            for code in shared or possible:
                causes.setdefault(code, _Cause("warning", possible=True)).evidence += lines
    if any(cause.severity == "error" for cause in causes.values()):
        return {
            code: cause for code, cause in causes.items() if not (cause.possible and code in _JUDGED_BY_RULES)
        }
    return causes


def _by_rules(code: str, facts: Facts, circumstances: Circumstances) -> _Cause:
    refused = circumstances.refusals[code]
    first, (last, reason) = refused[0][0], refused[-1]
    releases = series(last) if first == last else f"{series(first)} to {series(last)}"
    gpus = " and ".join(
        f"{gpu.name} (compute capability {gpu.compute_capability})" for gpu in circumstances.target.gpus
    )
    fate = "is unreliable" if code in circumstances.only_suspected else "cannot run"
    message = f"TensorFlow {releases} {fate} on {gpus or 'a GPU there'}. {reason.message}"
    if code == "gpu-too-new" and any(line.startswith(("libcu", "cu")) for line in reason.evidence):
        message += " Compiling it from source would not help, as those kernels are NVIDIA's."
    return _Cause(
        "error", facts.lines("gpu")[:1] + facts.lines("driver")[:1] * code.startswith("driver"), message
    )


def _ruled_out(code: str, facts: Facts, circumstances: Circumstances) -> bool:
    target = circumstances.target
    if code in ("gpu-too-new", "gpu-too-old"):
        return bool(target.gpus) and circumstances.share(code) < 1 - _NEARLY_ALL
    if code == "driver-too-old":
        return bool(target.gpus and target.driver) and not circumstances.share(code)
    if code in ("no-driver", "cpu-only-build"):
        # From 2.1 there is one package for both, so that an empty list of GPUs has other causes.
        merged = (
            code == "cpu-only-build"
            and numbers(circumstances.releases[0]) >= (2, 1)
            and circumstances.platform_known
            and not is_windows(target.platform)
        )
        return bool(facts.lines("gpu")) or merged
    if code.startswith("python-too"):
        offered = facts.values("offered")
        too_old = (
            bool(offered)
            and circumstances.narrowed
            and numbers(offered[0]) < numbers(series(circumstances.releases[0]))
        )
        return too_old != (code == "python-too-old")
    return False


def _finding(code: str, cause: _Cause, facts: Json, circumstances: Circumstances, matrix: Matrix) -> Finding:
    message = cause.message or facts["message"]
    if cause.possible:
        message = f"Possibly: {message} To decide: {facts['check']}."
    fix = cause.fix or facts.get("fix")
    if not fix:
        release = facts.get("wants") or (
            series(circumstances.releases[-1]) if circumstances.narrowed else "latest"
        )
        fix = way_out(Request(tensorflow=release), circumstances.target, matrix)
        if not facts.get("wants") and series(circumstances.releases[0]) != series(circumstances.releases[-1]):
            message += " The log does not tell the release; put yours after --tf."
    evidence = tuple(dict.fromkeys(cause.evidence))[:5]
    return Finding(code=code, severity=cause.severity, message=message, evidence=evidence, fix=fix)


def _unknown(failures: list[str], *, anything: bool) -> Iterator[Finding]:
    if failures:
        message = (
            "The cause of this failure is unknown to envsmith. It may lie in the program, not in the stack."
        )
        fix = "envsmith verify ENV"
        yield Finding(
            code="unknown-failure",
            severity="warning",
            message=message,
            evidence=tuple(failures[-3:]),
            fix=fix,
        )
    elif not anything:
        message = "Nothing in this text is known to envsmith. If something failed, its cause is unknown."
        yield Finding(code="unknown-failure", severity="info", message=message, fix="envsmith verify ENV")
