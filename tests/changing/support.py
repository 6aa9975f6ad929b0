"""An environment to change, with a few packages to change it with."""

import subprocess
from importlib.metadata import distributions
from pathlib import Path

from uv import find_uv_bin

from tests.conftest import run_envsmith
from tests.mirror import CPU, LATE, SITE_PACKAGES

SITE = Path("env", SITE_PACKAGES)


def stock(packages):
    for version in ("1.0", "1.1"):
        packages.wheel("bar", version)
    packages.wheel("bar", "2.0", day=LATE, requires=["absl-py>=3"])
    packages.wheel("bar", "3.0", day=LATE, requires=["numpy>=3"])
    packages.wheel("absl-py", "3.0.0", day=LATE)
    packages.wheel("numpy", "3.0.0", day=LATE)
    packages.wheel("plots", "1.0", requires=["fonts"])
    packages.wheel("fonts", "1.0")
    packages.wheel("fonts", "2.0", day=LATE)
    packages.conda("tool", "1.0")


def create(*more):
    return run_envsmith("create", *CPU, "-p", "env", "-o", "lock", "--no-verify", *more, code=0)


def change(verb, *words, code=0, **options):
    return run_envsmith(verb, "./env", *words, "--no-verify", "--json", code=code, **options).json


def installed():
    return {each.name: each.version for each in distributions(path=[str(SITE)])}


def pip_install(mirror, *words):
    """The mirror's pip is only a name, so uv stands in for it."""
    options = [
        "--no-cache",
        "--no-config",
        "--index-url",
        f"{mirror.url}/simple",
        "--python",
        "env/bin/python",
    ]
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", *options, *words], check=True)
    for mark in SITE.glob("*.dist-info/REQUESTED"):  # pip marks only what it was asked for.
        if not any(word.startswith(mark.parent.name.partition("-")[0]) for word in words):
            mark.unlink()
