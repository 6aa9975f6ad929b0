import shutil
import subprocess
from pathlib import Path

import pytest

from envsmith.errors import DownloadError, InputError
from envsmith.recipe.catalog import find_recipe
from envsmith.recipe.repositories import list_repositories
from envsmith.recipe.repository_sync import add_repository, update_repository
from envsmith.system.settings import load_settings


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", "-C", "team", *identity, *arguments], text=True).strip()


def commit(text="tensorflow: 2.10\n"):
    Path("team/recipes/seg.yml").write_text(text)
    git("add", "--all")
    git("commit", "-qm", "change")
    return git("rev-parse", "HEAD")


@pytest.fixture(autouse=True)
def team(home):
    Path("team/recipes").mkdir(parents=True)
    git("init", "-qb", "main")


def added(ref=None):
    add_repository("lab", "team", ref, load_settings())
    return find_recipe("lab/seg", load_settings())


def test_add_list_update_and_remove(envsmith):
    first = commit()
    envsmith("recipe", "add", "lab", "team", code=0)
    assert "lab/seg " in envsmith("recipe", "list", code=0).stdout
    second = commit("tensorflow: 2.11\n")
    assert envsmith("recipe", "show", "lab/seg", "--json").json["commit"] == first
    assert second[:12] in envsmith("recipe", "update", code=0).stdout
    shutil.rmtree("team")
    assert "keeps its last copy" in envsmith("recipe", "update", code=4).stderr
    assert envsmith("recipe", "show", "lab/seg", "--json").json["tensorflow"] == "2.11"
    envsmith("recipe", "remove", "lab", code=0)
    envsmith("recipe", "show", "lab/seg", code=2)


def test_follows_a_branch_a_tag_or_a_commit():
    first = commit()
    git("tag", "v1")
    git("branch", "old")
    second = commit("tensorflow: 2.11\n")
    assert [added(ref).commit for ref in (None, "old", "v1", first[:8])] == [second, first, first, first]
    with pytest.raises(InputError, match='no branch, tag or commit "v2"'):
        added("v2")
    assert list_repositories(load_settings())[0].ref == first[:8]


def test_update_follows_rewritten_history_and_mends_a_damaged_clone():
    commit()
    added()
    git("commit", "-q", "--amend", "-m", "again")
    (repository,) = list_repositories(load_settings())
    shutil.rmtree(repository.folder / "git" / "objects")
    assert update_repository(repository, load_settings()).commit == git("rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("name", "url", "ref"),
    [("../up", "team", None), ("lab", "--help", None), ("lab", "ext::true", None), ("lab", "team", "--all")],
)
def test_nothing_becomes_an_option_or_leaves_its_folder(name, url, ref):
    commit()
    with pytest.raises(InputError):
        add_repository(name, url, ref, load_settings())
    assert not list_repositories(load_settings())


def test_a_failed_add_leaves_nothing():
    with pytest.raises(DownloadError):
        add_repository("lab", "absent", None, load_settings())
    assert not list_repositories(load_settings())


def test_only_links_that_stay_inside_are_kept():
    Path("outside.yml").write_text("tensorflow: 2.5\n")
    Path("team/recipes/out.yml").symlink_to(Path("outside.yml").absolute())
    Path("team/recipes/alias.yml").symlink_to("seg.yml")
    Path("team/recipes/top").symlink_to("..")
    Path("team/recipes/chain").symlink_to("top/..")
    Path("team/.gitattributes").write_text("recipes/* export-ignore\n")
    commit()
    added()
    assert list_repositories(load_settings())[0].dropped == ("recipes/chain", "recipes/out.yml")
    assert find_recipe("lab/alias", load_settings()).request.tensorflow == "2.10"
    with pytest.raises(InputError, match="leads outside"):
        find_recipe("lab/out", load_settings())


@pytest.mark.parametrize("line", ["pip: [../../up]", "wheel: /a.whl", "variables: {LD_PRELOAD: a.so}"])
def test_a_shared_recipe_stays_in_its_repository(line):
    commit(f"tensorflow: 2.10\n{line}\n")
    with pytest.raises(InputError, match=r"outside the repository|may not set"):
        added()


def test_init_repo_keeps_what_is_there(envsmith):
    Path("team/README.md").write_text("ours")
    ran = envsmith("recipe", "init", "--repo", "team", "--json", code=0).json
    assert ran["kept"] == ["team/README.md"] and Path("team/README.md").read_text() == "ours"
    assert {"team/recipes/example.yml", "team/.github/workflows/locks.yml"} <= set(ran["written"])
    assert envsmith("recipe", "init", "--repo", "team", "--json", code=0).json["written"] == []
