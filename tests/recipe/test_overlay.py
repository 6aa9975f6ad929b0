"""Packages that are given beside a recipe or a project."""

from pathlib import Path

import pytest

from envsmith.cli.inputs import asked_from
from envsmith.cli.options import RecipeOptions, RequestOptions, StackOptions

RECIPE = """\
tensorflow: 2.10
pip: [scikit-image==0.18, graphviz]
conda: [ffmpeg=4.4, "lab::NumPy >=1.20"]
"""
PIP, CONDA = ("scikit-image==0.18", "graphviz"), ("ffmpeg=4.4", "lab::NumPy >=1.20")


def beside_recipe(**given):
    Path("lab.yml").write_text(RECIPE)
    return asked_from(StackOptions(what=RequestOptions(**given), named=RecipeOptions(recipe="lab.yml")))


@pytest.mark.parametrize(
    ("given", "pip", "conda"),
    [
        ({"pip": ["scikit_image==0.19"]}, ("graphviz", "scikit_image==0.19"), CONDA),
        ({"pip": ["Scikit.Image[data]"]}, ("graphviz", "Scikit.Image[data]"), CONDA),
        ({"conda": ["ffmpeg=5"]}, PIP, ("lab::NumPy >=1.20", "ffmpeg=5")),
        ({"conda": ["other::numpy<1.20"]}, PIP, ("ffmpeg=4.4", "other::numpy<1.20")),
        ({"conda": ["scikit-image=0.19"]}, ("graphviz",), (*CONDA, "scikit-image=0.19")),
        ({"pip": ["numpy==1.19.5"]}, (*PIP, "numpy==1.19.5"), ("ffmpeg=4.4",)),
        # These are other programs than their namesakes in the other registry.
        ({"pip": ["ffmpeg"], "conda": ["graphviz"]}, (*PIP, "ffmpeg"), (*CONDA, "graphviz")),
    ],
)
def test_a_given_package_replaces_the_recipes_pin(given, pip, conda):
    request = beside_recipe(**given).request
    assert (request.pip, request.conda) == (pip, conda)


def test_repeating_a_recipes_pin_changes_nothing():
    assert not beside_recipe(conda=["ffmpeg=4.4"]).altered


@pytest.mark.parametrize(
    "text",
    ["dependencies: [tensorflow=2.3, numpy=1.16]", "@EXPLICIT\ntensorflow=2.3.0=py_0\nnumpy=1.16.0=py_0\n"],
    ids=["by-hand", "export"],
)
def test_a_given_package_replaces_the_projects_pin(text):
    Path("packages").write_text(text)
    options = RequestOptions(project="packages", conda=["numpy=1.18"])
    request = asked_from(StackOptions(what=options)).request
    assert (request.pip, request.conda) == ((), ("numpy=1.18",))
