"""A recipe keeps its comments, its layout and its encoding."""

from dataclasses import replace
from pathlib import Path

import pytest

from envsmith import Request
from envsmith.recipe.editing import NotEditable, edited_recipe
from envsmith.recipe.recipe import read_recipe
from envsmith.recipe.writer import render_recipe

HEAD = "tensorflow: 2.10  # é\n"


def edit(content, **changes):
    Path("lab.yml").write_bytes(content)
    recipe = read_recipe(Path("lab.yml"))
    return edited_recipe(recipe, replace(recipe.request, **changes))[0]


@pytest.mark.parametrize(
    ("before", "pip", "after"),
    [
        ("", ["a"], "pip:\n  - a\n"),
        ("pip:  # None yet.\nname: x\n", ["a"], "pip:  # None yet.\n  - a\nname: x\n"),
        ("pip: ~\n", ["a"], "pip: [a]\n"),
        ("pip: []\n", ["a", "b[c]"], 'pip: [a, "b[c]"]\n'),
        ("pip: a  # One.\n", ["a", "b"], "pip: [a, b]  # One.\n"),
        ("pip: a\n", [], "pip:\n"),
        ("pip: [a, b>=1,<2, c]\n", ["a", "c"], "pip: [a, c]\n"),
        ("pip: [a, b]\n", ["a"], "pip: [a]\n"),
        ("pip: [a, B_c]\n", ["a", "b-c>=1,<2"], 'pip: [a, "b-c>=1,<2"]\n'),
        ("pip: [\n  a,\n  b,  # B.\n]\n", ["b"], "pip: [\n  b,  # B.\n]\n"),
        ("pip:\n- a\n# Next.\nname: x", ["a", "b"], "pip:\n- a\n- b\n# Next.\nname: x"),
        ("pip:\n    - a  # A.\n    - 'b'\n", [], "pip:\n    # A.\n"),
        (
            "pip:\n  - a",
            ["a", "b @ https://me:pw@example.org/b.whl"],
            'pip:\n  - a\n  - "b @ https://example.org/b.whl"',
        ),
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_list(before, pip, after, encoding, end):
    before, after = ((HEAD + text).replace("\n", end).encode(encoding) for text in (before, after))
    assert edit(before, pip=tuple(pip)) == after


def test_a_release_and_a_new_key():
    edited = edit(HEAD.encode(), tensorflow=">=2.15", python="3.10")
    assert edited.decode() == 'tensorflow: ">=2.15"  # é\npython: "3.10"\n'


def test_a_new_list_goes_below_its_example():
    written = render_recipe(Request(tensorflow="2.10"), {}, Path())
    assert "# pip: [scikit-image]\npip:\n  - tqdm\n\n" in edit(written.encode(), pip=("tqdm",)).decode()


def test_an_edit_that_would_change_a_target_too_is_refused():
    with pytest.raises(NotEditable):
        edit(f"{HEAD}pip: &both [V100]\ntargets: {{lab: {{gpu: *both}}}}".encode(), pip=("V100", "A100"))
