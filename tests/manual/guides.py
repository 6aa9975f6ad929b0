"""The commands of a guide or of the README, each with the output that the guide shows for it."""

import re

from tests.manual.pages import blocks

GUIDES = ("../README.md", "guides/revive.md", "guides/daily.md", "guides/lab.md")


def steps(guide):
    session = "".join(blocks(guide, "console"))
    return [tuple(step.split("\n", 1)) for step in re.split(r"(?m)^\$ ", session)[1:]]


def missing_from(output, shown):
    """The first shown line that the output lacks. "..." stands for any text, and spacing does not count."""
    rest = " ".join(output.split())
    for line in shown.splitlines():
        for part in filter(None, (" ".join(each.split()) for each in line.split("..."))):
            _, found, rest = rest.partition(part)
            if not found:
                return line
    return None
