from pathlib import Path

import pytest

from tests.codes import said

RECIPE = "version: 1\ntensorflow: '2.10'\ntargets:\n  cluster: {gpu: V100}\n"


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("resolve --recipe absent", "unknown-recipe", 'no recipe or file "absent"'),
        ("resolve --recipe misspelt.yml", "bad-recipe", "tensorfow"),
        ("resolve --recipe lab.yml --target laptop", "unknown-target", 'has no target "laptop"'),
        ("recipe update absent", "unknown-repository", 'no recipe repository is called "absent"'),
    ],
)
def test_bad_input(envsmith, command, code, words):
    Path("lab.yml").write_text(RECIPE)
    Path("misspelt.yml").write_text(RECIPE.replace("tensorflow", "tensorfow"))
    assert words in said([envsmith(*command.split(), "--json", code=2).json["error"]], code)


def test_a_machine_without_git(envsmith, tmp_path):
    ran = envsmith(
        "recipe", "add", "lab", (tmp_path / "lab.git").as_uri(), "--json", env={"PATH": tmp_path}, code=2
    )
    assert "git is not installed" in said([ran.json["error"]], "no-git")


def test_a_recipe_with_no_target_for_this_machine(envsmith):
    Path("lab.yml").write_text(RECIPE + "  workstation: {gpu: T4}\n")
    error = envsmith("create", "--recipe", "lab.yml", "--json", gpus="", code=3).json["error"]
    assert "this machine has no GPU" in said([error], "no-target-fits")
