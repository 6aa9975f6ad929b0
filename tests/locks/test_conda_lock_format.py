"""envsmith writes conda-lock.yml without conda-lock, whose own models must still agree with it."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from envsmith.locks.conda_lock_writer import render_conda_lock
from envsmith.locks.folder import read_lock
from envsmith.locks.lock import PypiPackage

STORED = sorted(Path(__file__).parents[1].glob("compatibility/stored/**/conda-lock.yml"))
# Importing conda-lock changes the variables and sys.path of its process, so it gets one of its own.
COMPARE = """
import json, pathlib, sys, yaml
from conda_lock.lockfile.v1.models import Lockfile
for name in sys.argv[1:]:
    written = yaml.load(pathlib.Path(name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    assert json.dumps(Lockfile.model_validate(written).dict_for_output()) == json.dumps(written), name
"""


def test_conda_lock_would_write_the_same_keys_in_the_same_order(tmp_path):
    locks = [read_lock(path.parent) for path in STORED]
    others = (
        PypiPackage(name="a", version="1", kind="url", url="https://example.org/a-1.zip", sha256="0" * 64),
        PypiPackage(name="b", version="1", kind="git", url=f"git+https://example.org/b@{'1' * 40}"),
        PypiPackage(name="c", version="1", kind="editable", path=tmp_path / "c"),
    )
    locks.append(replace(locks[0], conda=(replace(locks[0].conda[0], sha256=None),), pypi=others))
    files = [tmp_path / f"{number}.yml" for number in range(len(locks))]
    for lock, file in zip(locks, files, strict=True):
        file.write_text(render_conda_lock(lock, tmp_path), encoding="utf-8")
    subprocess.run([sys.executable, "-c", COMPARE, *files], check=True)
