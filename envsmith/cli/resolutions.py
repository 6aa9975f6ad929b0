"""A resolution, as people read it."""

from collections.abc import Iterable

from envsmith.cli import output
from envsmith.model import Note, Resolution


def describe_answer(resolution: Resolution) -> str:
    paragraphs = [output.wrap(resolution.summary)]
    if stack := resolution.stack:
        rows = [["verdict", resolution.verdict], ["Python", stack.python]]
        if stack.cuda:
            rows += [
                ["CUDA", " and ".join(dict.fromkeys(str(build.cuda) for build in stack.builds))],
                ["cuDNN", " and ".join(dict.fromkeys(str(build.cudnn) for build in stack.builds))],
                ["driver", f"{stack.min_driver} or later"],
            ]
        if stack.compiler:
            rows.append(["compiler", stack.compiler.describe()])
        if stack.evidence:
            rows.append(["evidence", stack.describe_evidence()])
        paragraphs.append("\n".join(f"  {line}" for line in output.table(rows).splitlines()))
    paragraphs += [output.wrap(reason.message, "  ") for reason in resolution.reasons]
    return "\n\n".join(paragraphs)


def show(resolution: Resolution, *, explain: bool = False) -> None:
    paragraphs = [describe_answer(resolution)]
    if resolution.stack is None:
        paragraphs += [_note(note, "  ") for note in resolution.warnings]
    for rule in resolution.rules if explain else ():
        evidence = [output.wrap(line, "    ", "      ") for line in rule.evidence]
        paragraphs.append("\n".join([f"{rule.rule}: {'yes' if rule.holds else 'NO'}", *evidence]))
    if resolution.alternatives:
        lines = ["Ways to avoid compiling:" if resolution.stack else "Ways forward, least change first:"]
        for number, alternative in enumerate(resolution.alternatives, 1):
            lines += [output.wrap(alternative.summary, f"  {number}. "), f"       {alternative.command}"]
        paragraphs.append("\n".join(lines))
    output.result("\n\n".join(paragraphs))
    if resolution.stack:
        show_warnings(resolution.warnings)


def show_warnings(warnings: Iterable[Note]) -> None:
    for note in warnings:
        output.message(_note(note, "warning: "))


def _note(note: Note, lead: str) -> str:
    # This note's evidence only cites sources, which --json and --explain show.
    evidence = () if note.code == "not-measured" else note.evidence
    return "\n".join([output.wrap(note.message, lead), *(" " * (len(lead) + 2) + line for line in evidence)])
