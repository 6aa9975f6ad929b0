"""Telling a log's own lines from the prose and the code that people paste around it."""

import re

_LONGEST = 200
_PROSE = re.compile(
    r"(?i:\bI(?:'m|'ve| (?:am|was|had|have|got|get|keep|saw|see|think|thought|also|tried|ran|used))\b"
    r"|(?<![\w/\\.-])(?:my|me|we|mine|maybe|perhaps|someone|usually|sounds|looks like|thanks)\s"
    r"|\bsame (?:issue|problem)\b"
    r"|\b(?:did|do|have|if|when|unless|are) you\b|\b(?:is it|is this|could be|might be|not the)\b)"
)
_CODE = re.compile(
    r"""^\s*(?:#(?!\d)|//|(?:print|raise|assert|if|elif|except|echo|grep)\b[^:]*["'(])|\s#\s"""
)
_OF_A_LOG = re.compile(
    r"\s*+(?:\S++ ){0,3}?(?:[\w.]*(?:Error|Exception|Warning):|[IWEF] [\w/.]+:\d+\]|[\w/.]+\.(?:cc|py):\d+\])"
)
"""How a program's own line starts. Its message may address the reader as a person would."""
_ADVICE = re.compile(
    r"(?i)\b(?:try|trying to (?:up|down)grade|(?:up|down)grad\w+ (?:\w+ )?to|switch\w* to"
    r"|should|recommend\w*|suggest\w*|work(?:s|ed)(?: fine| well)?(?: for me)? (?:with|on|in|under)"
    r"|fixed|solved|instead|used to|previously|requires?)\b"
)
_PRAISE = re.compile(r"(?i)^[^.,;]{0,20}\b(?:work(?:s|ed)|is fine|fixed|solved)\b")


def is_hearsay(before: str) -> bool:
    """Whether a message that follows this text on its line is only spoken of, or quoted in code."""
    own = _OF_A_LOG.match(before[:_LONGEST])
    before = own[0] if own else before[-_LONGEST:]
    return bool(_PROSE.search(before) or _CODE.search(before))


def is_advice(before: str, after: str) -> bool:
    """Whether a release or a GPU between these texts is one to move to, or one on which nothing fails."""
    clause = re.split(r"[.!?;]\s|\bbut\b", before[-_LONGEST:])[-1]
    return bool(_ADVICE.search(clause) or _PRAISE.search(after))
