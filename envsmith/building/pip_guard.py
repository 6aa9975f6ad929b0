"""A constraints file that keeps a later `pip install` from breaking the stack."""

from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import framework_named
from envsmith.released import FRAMEWORK
from envsmith.solving.stubs import write_stub
from envsmith.system.files import write_text

_HEADER = """# Written by envsmith: what pip must leave as it is for TensorFlow to work.
# A package that asks for TensorFlow under another of its names gets an empty wheel of that name.
"""
_ALIAS = "envsmith.alias"
"""Ends the version of those wheels. No index has such a version, so pip can take no other file."""


def write_pip_guard(lock: Lock, layout: Layout) -> None:
    stack = lock.stack
    own = canonicalize_name(stack.build.distribution)
    installed = {package.name: package.version for package in lock.pypi}
    chosen = {own, *(canonicalize_name(each.name) for each in stack.packages)}
    lines = [f"{name}=={version}" for name, version in installed.items() if name in chosen]
    lines += _aliases(own, stack.build.release, layout.shared / "aliases")
    lines += [*stack.bounds, *_declared(own, layout)]
    for companion in map(Requirement, stack.companions):
        version = installed.get(canonicalize_name(companion.name))
        if version is None or companion.specifier.contains(version, prereleases=True):
            lines.append(str(companion))
    constraints = layout.shared / "constraints.txt"
    write_text(constraints, _HEADER + "".join(f"{line}\n" for line in dict.fromkeys(lines)))
    # pip splits this value at spaces, which a URL does not have.
    write_text(layout.pip_config, f"[install]\nconstraint = {constraints.as_uri()}\n")


def is_alias(distribution: Distribution) -> bool:
    return (distribution.metadata["Version"] or "").endswith(f"+{_ALIAS}")


def _aliases(own: str, release: str, folder: Path) -> list[str]:
    """None is installed until a package asks for it, so `pip list` shows one TensorFlow until then."""
    version = f"{release.partition('+')[0]}+{_ALIAS}"
    names = [name for name in framework_named(FRAMEWORK).distributions if name != own]
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        write_stub(name, version, folder)
    return [f"--find-links {folder.as_uri()}", *(f"{name}=={version}" for name in names)]


def _declared(name: str, layout: Layout) -> list[str]:
    """pip upgrades past what an installed package requires, and only warns."""
    lines = []
    for distribution in distributions(name=name, path=[str(layout.site_packages)]):
        for text in distribution.requires or ():
            try:
                needed = Requirement(text)
            except InvalidRequirement:
                continue
            if needed.specifier and "extra" not in str(needed.marker):
                needed.extras = set()
                lines.append(str(needed))
    return lines
