import re
import shlex

import pytest

from envsmith.cli.app import COMMANDS
from tests.conftest import ROOT
from tests.manual.guides import missing_from, steps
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
    command, shown = steps("../README.md")[0]
    printed = envsmith(*shlex.split(command)[1:], "--platform", "linux-64", code=3).stdout
    assert missing_from(printed, shown) is None


def test_links_between_pages_lead_somewhere():
    for page in (*PAGES, *ROOT.glob("docs/guides/*.md")):
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text("utf-8")):
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"))
                anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text("utf-8"))
    assert set(listed) == {page.name for page in PAGES[1:]}


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"
