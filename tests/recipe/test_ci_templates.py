import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from envsmith.recipe.team_layout import TEMPLATES, lay_out
from tests.conftest import ROOT, tool

STEPS = {
    step.get("name"): step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
}


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def run_step(name, cwd=None, **variables):
    """Runs a step of the action as GitHub does."""
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(shell, env=os.environ | variables, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("check", "upgrade", "recipe", "expected"),
    [
        ("true", "false", "", ["lock", "--all", "--check"]),
        ("false", "true", "", ["lock", "--all", "--upgrade"]),
        ("false", "false", "my $HOME *.yml", ["lock", "--recipe=my $HOME *.yml"]),
    ],
)
def test_the_actions_inputs_become_options(tmp_path, check, upgrade, recipe, expected):
    echo = tmp_path / "envsmith" / "bin" / "envsmith"
    echo.parent.mkdir(parents=True)
    echo.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    echo.chmod(0o755)
    ran = run_step("Lock", RUNNER_TEMP=str(tmp_path), CHECK=check, UPGRADE=upgrade, RECIPE=recipe)
    assert ran.stdout.splitlines() == expected


@pytest.mark.parametrize("name", ["Install envsmith", "Lock"])
def test_the_actions_python_finds_its_library_in_any_tool_cache(tmp_path, name):
    python, library = tmp_path / "tool cache/bin/python", tmp_path / "tool cache/lib/libpython-moved.so"
    for folder in (python.parent, library.parent, tmp_path / "envsmith/bin"):
        folder.mkdir(parents=True)
    for source, flags in (
        ("int run(void) { return 0; }", ["-shared", "-fPIC", "-o", library]),
        (
            "int run(void); int main() { return run(); }",
            ["-o", python, "-L", library.parent, "-lpython-moved"],
        ),
    ):
        subprocess.run(["cc", "-xc", "-", *flags], input=source, text=True, check=True)
    for program in ("python", "envsmith"):
        (tmp_path / "envsmith/bin" / program).symlink_to(python)
    assert "libpython-moved.so" in subprocess.run([python], capture_output=True, text=True).stderr
    assert STEPS[name]["env"]["PYTHON"] == "${{ steps.python.outputs.python-path }}"
    ran = run_step(name, RUNNER_TEMP=str(tmp_path), PYTHON=str(python))
    assert (ran.returncode, ran.stderr) == (0, "")


def test_the_action_commits_only_locks_and_only_when_they_changed():
    git("init", "-q", "--bare", "origin")
    git("clone", "-q", "origin", "team")
    lay_out(Path("team"))
    for _ in range(2):
        assert run_step("Commit", cwd="team").returncode == 0
    assert git("-C", "origin", "log", "--all", "--format=%s", "--name-only").split("\n") == [
        *("Update the locks", "", "locks/README.md")
    ]


@pytest.mark.parametrize("name", [name for name, step in STEPS.items() if "run" in step])
def test_the_actions_scripts_pass_shellcheck(name):
    script = STEPS[name]["run"]
    assert "${{" not in script, "inputs reach a script as variables, never as its text"
    subprocess.run([tool("shellcheck"), "--shell=bash", "-"], input=script, text=True, check=True)


def test_the_gitlab_example_checks_and_then_locks():
    jobs = yaml.safe_load((TEMPLATES / "gitlab-ci.yml").read_text())
    assert jobs["check-locks"]["script"] == ["envsmith lock --all --check"]
    assert (jobs["make-locks"]["when"], jobs["make-locks"]["artifacts"]["paths"]) == ("on_failure", ["locks"])


@pytest.mark.heavy
@pytest.mark.parametrize("source", [None, ("lab/envsmith", "0123abc")])
def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(monkeypatch, source):
    monkeypatch.setattr("envsmith.recipe.team_layout.own_github_origin", lambda: source)
    git("init", "-q")
    lay_out(Path())
    Path("envsmith").mkdir()
    shutil.copy(ROOT / "action.yml", "envsmith")
    subprocess.run([tool("actionlint")], check=True)
    workflow = Path(".github/workflows/locks.yml")
    assert ("'lab/envsmith'" in workflow.read_text()) == bool(source)
    workflow.write_text(workflow.read_text().replace("commit: $", "comit: $"))
    assert '"comit"' in subprocess.run([tool("actionlint")], capture_output=True, text=True).stdout


@pytest.mark.heavy
def test_the_pre_commit_hook_stops_a_stale_lock(envsmith, home):
    git("init", "-q")
    envsmith("recipe", "init", "--repo", "--tf", "2.10", "--gpu", "none", "--name", "lab", code=0)
    envsmith("lock", "--all", code=0)
    # A clone, so that pre-commit takes only what is committed.
    source = str(home / "envsmith")
    git("clone", "-q", ROOT, source)
    hook = {
        "repo": source,
        "rev": git("-C", source, "rev-parse", "HEAD"),
        "hooks": [{"id": "envsmith-lock-check"}],
    }
    Path(".pre-commit-config.yaml").write_text(yaml.safe_dump({"repos": [hook]}))

    def run_hook():
        git("add", "--all")
        return subprocess.run([tool("pre-commit"), "run"], capture_output=True, text=True)

    assert (ran := run_hook()).returncode == 0, ran.stdout
    with Path("recipes/lab.yml").open("a") as recipe:
        recipe.write("pip: [tqdm]\n")
    assert (ran := run_hook()).returncode == 1 and "tqdm" in ran.stdout
