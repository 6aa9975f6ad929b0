"""The outline of a large log must never hide a match, and must rule out nearly every pattern."""

import itertools
import re

import pytest

from envsmith.diagnosing.needed_words import needed_words
from envsmith.diagnosing.outline import Outline, folded
from tests.diagnosing.test_diagnose import CASES, causes

ATOMS = [
    "abc",
    "1:",
    r"\d+",
    r"\s*",
    "[a:]{1,2}",
    "[^a]",
    "(?:abc|B.)",
    "(?:ab:)+",
    "(?i:B)?",
    "(?<!a)",
    r"\w",
]
TEXTS = ["abc", "7", "1:", " \n", ":", "ab:", "B", "\u00e9"]


def may_match(outline, pattern):
    return all(any(map(outline.may_hold, words)) for words in needed_words(pattern))


def test_no_match_is_hidden():
    texts = {text: Outline(text) for text in map("".join, itertools.product(TEXTS, repeat=3))}
    for pattern in map("".join, itertools.product(ATOMS, repeat=3)):
        for text in filter(re.compile(pattern).search, texts):
            assert may_match(texts[text], pattern), (pattern, text)


@pytest.mark.parametrize("sign", ":,=/ ")
def test_every_stretch_of_a_text_is_in_its_outline(sign):
    text = f"step 12{sign}loss 0.5{sign}{sign}\nCUDA error: out of\nmemory (libcudnn.so.8){sign}"
    outline = Outline(text * 100)
    stretches = (text[start:end] for start, end in itertools.combinations(range(len(text) + 1), 2))
    assert all(outline.may_hold(folded(each)) for each in stretches)


@pytest.mark.parametrize(
    "pattern", [r"(?:py)?torch(?:==| {1,40})[12]\.\d+", r"libcu\w+|cu\w+\.dll", r"\w+Error:"]
)
def test_a_pattern_is_ruled_out_though_the_log_has_some_of_its_letters(pattern):
    assert not may_match(Outline("torch/nn.py:12: accuracy: 0.91, error 0.09\n" * 100), pattern)


@pytest.mark.parametrize(("text", "expected"), CASES[::8])
def test_a_message_among_many_lines_means_the_same(matrix, text, expected):
    assert causes("12/50 - loss: 0.25\n" * 20_000 + text, matrix) == expected
