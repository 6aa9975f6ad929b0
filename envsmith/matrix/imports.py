"""The rows of matrices/imports.toml: which package gives each module that projects import."""

import sys
from functools import cache
from typing import NamedTuple

from envsmith.matrix import curated


class ImportFacts(NamedTuple):
    packages: dict[str, tuple[str, ...]]
    """For each module, the package to add, and then others that give it too."""
    standard_modules: frozenset[str]
    """Those of any Python, old or new."""
    python2_modules: frozenset[str]
    advice: dict[str, str]


@cache
def import_facts() -> ImportFacts:
    entry = curated.document("imports")
    same = {name: (name.replace("_", "-").lower(),) for name in entry["same_name"]["modules"]}
    other = {name: tuple(packages.split()) for name, packages in entry["other_name"]["modules"].items()}
    python = entry["python"]
    return ImportFacts(
        packages=same | other,
        standard_modules=frozenset([*sys.stdlib_module_names, *python["sometimes"], *python["only_2"]]),
        python2_modules=frozenset(python["only_2"]),
        advice=entry["advice"]["modules"],
    )
