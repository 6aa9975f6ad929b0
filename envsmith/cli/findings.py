"""Findings, as people read them."""

from collections.abc import Iterable, Sequence

import typer

from envsmith.cli import output
from envsmith.errors import CheckError
from envsmith.model import Finding, Json

_PASSED = ("trains", "companions-work", "libraries-load", "import-orders-work", "gpu-computes", "imports-met")


def describe_findings(findings: Iterable[Finding], *, brief: bool = False) -> str:
    """`brief` leaves out the evidence of what passed."""
    lines = []
    for finding in findings:
        label = "ok" if finding.code in _PASSED else finding.severity
        tag = "" if label == "ok" else f" [{finding.code}]"
        lines.append(output.wrap(finding.message + tag, f"{label}: ", "  "))
        lines += [f"    {line}" for line in finding.evidence if not (brief and label == "ok")]
        lines += [f"  fix: {finding.fix}"] * bool(finding.fix)
    return "\n".join(lines)


def exit_on_errors(findings: Iterable[Finding]) -> None:
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(CheckError.exit_code)


def show_findings(findings: Sequence[Finding], *, as_json: bool, more: Json | None = None) -> None:
    data = {"findings": [finding.to_json() for finding in findings]} | (more or {})
    output.result_as(as_json, data, describe_findings(findings))
    exit_on_errors(findings)
