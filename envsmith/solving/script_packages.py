"""conda packages that hold nothing but an install script, which envsmith does not run."""

from collections.abc import Iterable

from envsmith.errors import InputError
from envsmith.matrix.package_names import packaging_facts


def check_none_needs_its_script(names: Iterable[str]) -> None:
    known = packaging_facts()["link_scripts"]["needed"]
    for name in sorted(known.keys() & set(names)):
        raise InputError(
            f"the conda package {name} would be empty: {known[name]['script']}, and envsmith runs no "
            "install scripts",
            hint=f"drop {name}, or what depends on it; {known[name]['instead']}",
            code="needs-link-script",
        )
