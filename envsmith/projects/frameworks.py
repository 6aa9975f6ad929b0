"""Which frameworks a project is written for, and the entries of its file that come with them."""

import re
from collections.abc import Collection, Mapping, Sized
from dataclasses import replace

from envsmith.matrix.frameworks import Framework, framework_named
from envsmith.matrix.packaging import pypi_name
from envsmith.projects.files.listing import Listed, Listing, is_pep440
from envsmith.released import FRAMEWORK, FRAMEWORKS


def frameworks_of(listing: Listing, importers: Mapping[str, Sized], given: Collection[str]) -> list[str]:
    """Those that the request names. `given` are the ones that options ask for.

    Of those that the files list, the ones that the code imports count. If the files list none, it is the
    one that most files import.

    Where TensorFlow leads, the others stay among the packages, as release 0.1.0 had them, so that its locks
    stay fresh. The resolver judges them all the same.
    """
    keys = {each.key for each in listing.entries}
    named = [name for name in FRAMEWORKS if listing.of(framework_named(name))]
    implied = [name for name in FRAMEWORKS if keys.intersection(framework_named(name).needed_by)]
    imported = sorted(importers, key=lambda name: (-len(importers[name]), FRAMEWORKS.index(name)))
    offered = [f.name for f in listing.frameworks if any(group.of(f) for group in listing.groups.values())]
    choices = ([n for n in named if n in imported], named, imported[:1], offered[:1], implied)
    chosen = next(filter(None, choices), [])
    chosen = [] if given and not named and chosen is not implied else chosen
    is_pinned = any(each.is_pinned for each in listing.of(framework_named(FRAMEWORK)))
    if FRAMEWORK in chosen and imported and imported[0] in chosen and imported[0] != FRAMEWORK:
        # TensorFlow only serves another framework, as for its data or logs, so its age must not decide.
        chosen = [name for name in chosen if name != FRAMEWORK or is_pinned]
        return [name for name in FRAMEWORKS if name in chosen or name in given]
    found = [name for name in FRAMEWORKS if name in chosen or name in given]
    if found and FRAMEWORK not in found:
        return found
    return [name for name in FRAMEWORKS if name == FRAMEWORK or name in given]


def as_wheel(entry: Listed, chosen: list[Framework]) -> Listed:
    """A framework or its add-on by its name on PyPI, since conda's would bring a second CUDA along.

    An add-on of a chosen framework also loses its variant, which follows that framework's.
    """
    name = pypi_name(entry.name) if entry.registry == "conda" else entry.key
    having = (framework_named(each) for each in FRAMEWORKS)
    owner = next((f for f in having if f.goes_by(name) or name in (*f.paired, *f.needed_by)), None)
    if not (owner and is_pep440(entry.versions) and (owner.has_variants or owner.goes_by(name))):
        return entry
    name = name if owner.has_variants else owner.plain
    versions = public(entry.versions)
    if entry.registry == "conda":
        return replace(entry, registry="pypi", name=name, versions=versions, spec=name + versions, moved=True)
    if owner in chosen and name in owner.paired and versions:
        marker = "".join(re.findall(r"\s*;.*", entry.spec))
        spec = name + versions + marker if ".whl" in entry.spec else public(entry.spec)
        return replace(entry, versions=versions, spec=spec)
    return entry


def public(versions: str) -> str:
    """Without the local version, such as +cu111."""
    return re.sub(r"(?<=\d)\+[\w.]+", "", versions)
