import re
import shlex

import pytest

from envsmith.cli.app import COMMANDS
from tests.conftest import ROOT
from tests.manual.pages import PAGES
from tests.manual.reference import reference


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(envsmith, command):
    assert re.search(r"Examples:\n\s+(python .*)?envsmith ", envsmith(command, "--help", code=0).stdout)


def test_version_and_completion(envsmith):
    assert re.fullmatch(r"envsmith \d+\.\d+\.\d+\n", envsmith("--version", code=0).stdout)
    asked = {"_ENVSMITH_COMPLETE": "complete_bash", "COMP_WORDS": "envsmith resolve --ex", "COMP_CWORD": 2}
    assert envsmith(env=asked, code=0).stdout.split() == ["--exclude-newer", "--explain"]


def test_bad_usage_is_one_json_object(envsmith):
    assert envsmith("resolve", "--gpus", "T4", "--json", code=2).json["error"]["code"] == "bad-usage"


def test_the_readmes_refusal_is_what_is_printed(envsmith):
    command, _, shown = re.search(r"```console\n\$ (.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[
        1
    ].partition("\n")
    assert (
        envsmith(*shlex.split(command)[1:], "--platform", "linux-64", code=3).stdout.replace(
            " --platform linux-64", ""
        )
        == shown
    )


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text("utf-8"))
    assert set(listed) == {page.name for page in PAGES[1:]}


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"
