"""The files of a new team repository."""

import json
import os
import re
from importlib import metadata
from pathlib import Path

from envsmith.system.files import write_text
from envsmith.system.resources import shipped

TEMPLATES = Path(__file__).parent / "templates"
_FILES = {
    "README.md": TEMPLATES / "README.md",
    ".gitattributes": TEMPLATES / "gitattributes",
    ".github/workflows/locks.yml": TEMPLATES / "github-workflow.yml",
    ".gitlab-ci.yml": TEMPLATES / "gitlab-ci.yml",
    "locks/README.md": TEMPLATES / "locks.md",
    "recipe.schema.json": shipped("recipes") / "recipe.schema.json",
}
_VARIABLES = ("vars.ENVSMITH_REPOSITORY", "vars.ENVSMITH_REF")


def lay_out(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files that were written, and those that were there already and stay as they are."""
    written: list[Path] = []
    kept: list[Path] = []
    defaults = own_github_origin()
    for name, template in _FILES.items():
        path = folder / name
        if os.path.lexists(path):
            kept.append(path)
            continue
        text = template.read_text(encoding="utf-8")
        for variable, default in zip(_VARIABLES, defaults, strict=True) if defaults else ():
            text = text.replace(f"{variable} }}}}", f"{variable} || '{default}' }}}}")
        write_text(path, text)
        written.append(path)
    return written, kept


def own_github_origin() -> tuple[str, str] | None:
    """The GitHub repository and commit that this envsmith was installed from (PEP 610)."""
    try:
        origin = json.loads(metadata.distribution("envsmith").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    found = re.search(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
    commit = origin.get("vcs_info", {}).get("commit_id", "")
    return (found[1], commit) if found and commit.isalnum() else None
