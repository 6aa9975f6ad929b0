"""conda packages that hold nothing but an install script, which envsmith does not run."""

from collections.abc import Iterable

from envsmith.errors import InputError
from envsmith.matrix.packaging import packaging_facts


def check_none_needs_its_script(names: Iterable[str]) -> None:
    asked = set(names)
    for name, script, instead in packaging_facts().script_packages:
        if name in asked:
            raise InputError(
                f"the conda package {name} would be empty: {script}, and envsmith runs no install scripts",
                hint=f"drop {name}, or what depends on it; {instead}",
                code="needs-link-script",
            )
