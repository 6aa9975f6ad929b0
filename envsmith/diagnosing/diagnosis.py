"""From a log to its causes, the most basic first."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from envsmith.diagnosing.circumstances import Circumstances, find_circumstances
from envsmith.diagnosing.facts import Facts
from envsmith.diagnosing.fixes import command_for_cause, suits_release
from envsmith.diagnosing.log import read_log
from envsmith.diagnosing.missing_names import missing_name
from envsmith.diagnosing.signatures import Cause, Signature
from envsmith.matrix.curated import for_release
from envsmith.matrix.frameworks import framework_named
from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_windows
from envsmith.matrix.variants import CPU
from envsmith.model import Finding, Severity, Target
from envsmith.released import FRAMEWORKS
from envsmith.resolver.kernels import targets
from envsmith.system.versions import numbers, within

_MOST_CAUSES = 3
_NEARLY_ALL = 0.8
"""A symptom counts as proof if the rules refuse this share of the releases that the log may come from."""
_JUDGED_BY_RULES = ("gpu-too-new", "gpu-too-old", "driver-too-old", "driver-too-new", "windows-native-no-gpu")


@dataclass
class _Suspect:
    """A cause that the log points to. One that is only `possible` needs a check to decide."""

    severity: Severity
    evidence: list[str] = field(default_factory=list)
    message: str = ""
    fix: str = ""
    wants: str = ""
    possible: bool = False


@dataclass(frozen=True)
class Diagnosis:
    findings: tuple[Finding, ...]
    circumstances: Circumstances
    recognised: bool
    """The log or the user tells the framework."""


def diagnose(
    stream: BinaryIO,
    matrix: Matrix,
    *,
    releases: Mapping[str, str] | None = None,
    target: Target | None = None,
) -> Diagnosis:
    """`releases` has the frameworks that the user named. The log is of one of those, if there are any."""
    log = read_log(stream, list(releases or FRAMEWORKS))
    rows, seen, facts, matrix = log.rows, log.seen, log.facts, matrix.of(log.framework)
    release = (releases or {}).get(log.framework)
    circumstances = find_circumstances(facts, seen, rows.rare_releases, release, target, matrix)

    # A line cannot mean what the log's release rules out.
    def may_be(code: str) -> bool:
        return any(within(each, rows.causes[code].only_in) for each in circumstances.releases)

    possible_in = {
        row._replace(causes=tuple(filter(may_be, row.causes))): lines for row, lines in seen.items()
    }
    causes = _causes(possible_in, rows.causes, facts, circumstances)
    _add_missing_name(causes, facts, circumstances, matrix)
    certain = [code for code in rows.causes if code in causes and not causes[code].possible]
    possible = [code for code in causes if causes[code].possible]
    ranked = sorted([*certain, *possible], key=lambda code: causes[code].severity != "error")[:_MOST_CAUSES]
    # Code that needs another API needs it whatever else is wrong, so every fix builds that one.
    needed = next((rows.causes[code] for code in certain if rows.causes[code].wants_flavor), None)
    findings = [
        _finding(code, causes[code], rows.causes[code], needed, circumstances, matrix) for code in ranked
    ]
    if not log.recognised:
        findings = [_doubting_the_framework(each, matrix) for each in findings]
    harmless = [
        Finding(code="harmless-noise", severity="info", message=row.message, evidence=(lines[0],))
        for row, lines in log.noise.items()
    ]
    if not any(cause.severity == "error" or cause.possible for cause in causes.values()):
        ruled_out = [
            lines[0] for row, lines in seen.items() if row.causes and not any(map(may_be, row.causes))
        ]
        findings += _unknown([*log.failures, *ruled_out], anything=bool(findings or harmless))
    return Diagnosis((*findings, *harmless), circumstances, log.recognised)


def _causes(
    seen: dict[Signature, list[str]], rows: dict[str, Cause], facts: Facts, circumstances: Circumstances
) -> dict[str, _Suspect]:
    causes = {
        code: _by_rules(code, facts, circumstances)
        for code in _JUDGED_BY_RULES
        if circumstances.target.gpus
        and circumstances.share(code) == 1
        and code not in circumstances.only_suspected
    }
    # Lines with one meaning come first, so that a line with several can join a proven cause.
    symptoms = [row for row in seen if row.causes]
    for row in sorted(symptoms, key=lambda row: (len(row.causes), bool(row.also), row.severity != "error")):
        lines, related = seen[row], (*row.causes, *row.also)
        known = next((code for code in related if code in causes and causes[code].severity == "error"), None)
        left = [code for code in row.causes if not _ruled_out(code, rows[code], facts, circumstances)]
        possible = left or list(row.causes)
        likely = [
            code for code in related if circumstances.share(code) >= _NEARLY_ALL and code in _JUDGED_BY_RULES
        ]
        if known is None and likely:
            known = likely[0]
            causes[known] = _by_rules(known, facts, circumstances)
        if known:
            causes[known].evidence += lines
            causes[known].wants = causes[known].wants or row.wants * (known == row.causes[0])
        elif len(possible) == 1:
            # A missing library that is only a warning becomes an error when a GPU goes unused.
            unused = (
                possible == ["missing-cuda-library"] and facts.lines("gpu") and not facts.lines("working_gpu")
            )
            severity: Severity = "error" if unused else row.severity
            earlier = causes.get(possible[0], _Suspect(severity)).evidence
            causes[possible[0]] = _Suspect(severity, [*lines, *earlier], row.message, row.fix)
            causes[possible[0]].wants = row.wants * (possible[0] == row.causes[0])
        else:
            # Of its several meanings, those that an earlier line also has are the likelier.
            shared = [code for code in possible if code in causes and causes[code].possible]
            for code in shared or possible:
                suspect = _Suspect("warning", wants=row.wants * (code == row.causes[0]), possible=True)
                causes.setdefault(code, suspect).evidence += lines
    if any(cause.severity == "error" for cause in causes.values()):
        return {
            code: cause for code, cause in causes.items() if not (cause.possible and code in _JUDGED_BY_RULES)
        }
    return causes


def _add_missing_name(
    causes: dict[str, _Suspect], facts: Facts, circumstances: Circumstances, matrix: Matrix
) -> None:
    """The measured names tell which release to take, and explain a missing name that no signature does."""
    if not (found := missing_name(facts, circumstances.releases, matrix)):
        return
    name, line, series = found
    explaining = [
        cause for cause in causes.values() if any(name.rpartition(".")[2] in e for e in cause.evidence)
    ]
    for cause in explaining:
        cause.wants = cause.wants or series
    if not explaining:
        title = matrix.framework.title
        message = (
            f"The code uses {name}, which this release lacks. The nearest {title} that has it is {series}."
        )
        causes["code-needs-other-release"] = _Suspect("error", [line], message, wants=series)


def _by_rules(code: str, facts: Facts, circumstances: Circumstances) -> _Suspect:
    refused = circumstances.refusals[code]
    first, (last, reason) = refused[0][0], refused[-1]
    first, last = map(circumstances.framework.series, (first, last))
    releases = last if first == last else f"{first} to {last}"
    if variants := sorted(
        {build.partition("+")[2] for build, _ in refused} - {""}, key=lambda v: (len(v), v)
    ):
        releases += f" ({', '.join(variants)})"
    gpus = " and ".join(
        f"{gpu.name} (compute capability {gpu.compute_capability})" for gpu in circumstances.target.gpus
    )
    fate = "is unreliable" if code in circumstances.only_suspected else "cannot run"
    message = (
        f"{circumstances.framework.title} {releases} {fate} on {gpus or 'a GPU there'}. {reason.message}"
    )
    if code == "gpu-too-new" and any(line.startswith(("libcu", "cu")) for line in reason.evidence):
        message += " Compiling it from source would not help, as those kernels are NVIDIA's."
    driver = facts.lines("driver")[:1] if code.startswith("driver") else []
    return _Suspect("error", [*facts.lines("gpu")[:1], *driver], message)


def _ruled_out(code: str, row: Cause, facts: Facts, circumstances: Circumstances) -> bool:
    target = circumstances.target
    if code in ("gpu-too-new", "gpu-too-old"):
        if target.gpus and (kernels := facts.kernels()):
            newest = max(each for each, _ in targets(" ".join(kernels)))
            return any(gpu.compute_capability > newest for gpu in target.gpus) != (code == "gpu-too-new")
        # Among the many variants, the few that lack a GPU are the very ones that such logs come from.
        rare = 0 if circumstances.framework.has_variants else 1 - _NEARLY_ALL
        share = circumstances.share(code)
        return bool(target.gpus) and (not share or share < rare)
    if code in ("cpu-only-build", "driver-too-old", "no-driver") and facts.variant() == CPU:
        return code != "cpu-only-build"
    if code == "cpu-only-build" and facts.variant():
        return True
    if code == "driver-too-old":
        return bool(target.gpus and target.driver) and not circumstances.share(code)
    if code in ("no-driver", "cpu-only-build"):
        on_linux = circumstances.platform_known and not is_windows(target.platform)
        return bool(facts.lines("gpu")) or (on_linux and not for_release([row], circumstances.releases[0]))
    if code.startswith("python-too"):
        offered = facts.values("offered")
        too_old = (
            bool(offered)
            and circumstances.narrowed
            and numbers(offered[0]) < numbers(circumstances.releases[0])[:2]
        )
        return too_old != (code == "python-too-old")
    return False


def _finding(
    code: str, cause: _Suspect, row: Cause, needed: Cause | None, circumstances: Circumstances, matrix: Matrix
) -> Finding:
    message = cause.message or row.message
    if cause.possible:
        message = f"Possibly: {message} To decide: {row.check}."
    fix = cause.fix or row.fix
    if not (fix and suits_release(fix, circumstances, matrix)):
        first, last = map(matrix.framework.series, (circumstances.releases[0], circumstances.releases[-1]))
        wish = needed or row._replace(wants=cause.wants or row.wants)
        fix = command_for_cause(wish, circumstances, matrix)
        if not wish.wants and first != last:
            message += f" The log does not tell the release; put yours after {matrix.framework.option}."
    evidence = tuple(dict.fromkeys(cause.evidence))[:5]
    return Finding(code=code, severity=cause.severity, message=message, evidence=evidence, fix=fix)


def _doubting_the_framework(finding: Finding, matrix: Matrix) -> Finding:
    if matrix.framework.option not in finding.fix.split():
        return finding
    others = " or ".join(framework_named(name).option for name in FRAMEWORKS if name != matrix.framework.name)
    doubt = f" The log does not tell the framework; if it is not {matrix.framework.title}, give {others}."
    return replace(finding, message=finding.message + doubt)


def _unknown(failures: list[str], *, anything: bool) -> Iterator[Finding]:
    message = "Nothing in this text is known to envsmith. If something failed, its cause is unknown."
    unknown = Finding(code="unknown-failure", severity="info", message=message, fix="envsmith verify ENV")
    if failures:
        message = (
            "The cause of this failure is unknown to envsmith. It may lie in the program, not in the stack."
        )
        yield replace(unknown, severity="warning", message=message, evidence=tuple(failures[-3:]))
    elif not anything:
        yield unknown
