"""A constraints file that keeps a later `pip install` from breaking the stack."""

from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from envsmith.building.layout import Layout
from envsmith.locks.lock import Lock
from envsmith.matrix.frameworks import bridge_of, framework_named
from envsmith.matrix.packaging import pypi_name
from envsmith.model import StackBuild
from envsmith.solving.stubs import write_stub
from envsmith.system.files import write_text

_HEADER = """# Written by envsmith: what pip must leave as it is for {0} to work.
# A package that asks for {0} under another of its names gets an empty wheel of that name.
"""
_ALIAS = "envsmith.alias"
"""Ends the version of those wheels. No index has such a version, so pip can take no other file."""


def write_pip_guard(lock: Lock, layout: Layout) -> None:
    stack = lock.stack
    site = [str(layout.site_packages)]
    installed = {package.name: package.version for package in lock.pypi}
    own = [pypi_name(build.distribution) for build in stack.builds if not build.runs_on]
    for build in stack.builds_from("conda"):
        for found in distributions(name=pypi_name(build.distribution), path=site):
            installed[pypi_name(build.distribution)] = found.version
    chosen = {*own, *(canonicalize_name(each.name) for each in stack.packages)}
    lines = [f"{name}=={version}" for name, version in installed.items() if name in chosen]
    lines += [line for build in stack.builds for line in _aliases(build, layout.shared / "aliases")]
    lines += [*stack.bounds, *(line for name in own for line in _declared(name, layout))]
    if bridge := bridge_of(stack.build):
        lines += [*(f"{name}=={stack.build.release}" for name in bridge.answers_to), *stack.requirements]
    elsewhere = (build for build in stack.builds if build.origin != "pypi")
    variants = {name: b.variant for b in elsewhere for name in framework_named(b.framework).paired}
    for companion in map(Requirement, stack.companions):
        version = installed.get(canonicalize_name(companion.name))
        if companion.name in variants and not any(distributions(name=companion.name, path=site)):
            # PyPI's wheel is made for another build. No file there has this version, so pip refuses.
            lines.append(f"{companion}+{variants[companion.name]}")
        elif companion.name not in variants and (
            version is None or companion.specifier.contains(version, prereleases=True)
        ):
            lines.append(str(companion))
    lines += [f"{name}=={version}" for name, version in installed.items() if name in variants]
    constraints = layout.shared / "constraints.txt"
    header = _HEADER.format(" and ".join(build.title for build in stack.builds))
    write_text(constraints, header + "".join(f"{line}\n" for line in dict.fromkeys(lines)))
    # pip splits this value at spaces, which a URL does not have.
    write_text(layout.pip_config, f"[install]\nconstraint = {constraints.as_uri()}\n")


def is_alias(distribution: Distribution) -> bool:
    return (distribution.metadata["Version"] or "").endswith(f"+{_ALIAS}")


def _aliases(build: StackBuild, folder: Path) -> list[str]:
    """Empty wheels under the framework's other names. None is installed until a package asks for it."""
    own, version = pypi_name(build.distribution), f"{build.release.partition('+')[0]}+{_ALIAS}"
    present = bridge.answers_to if (bridge := bridge_of(build)) else (own,)
    names = [name for name in framework_named(build.framework).distributions if name not in present]
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        write_stub(name, version, folder)
    return [f"--find-links {folder.as_uri()}", *(f"{name}=={version}" for name in names)]


def _declared(name: str, layout: Layout) -> list[str]:
    """What that package requires. pip would upgrade beyond it, and only warn."""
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
