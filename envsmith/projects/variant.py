"""Which variant of PyTorch or JAX a project was installed with."""

import re
from collections.abc import Iterator

from envsmith.matrix.frameworks import Framework
from envsmith.matrix.load import Matrix
from envsmith.matrix.variants import CPU
from envsmith.model import Note
from envsmith.projects.files.listing import Listing
from envsmith.resolver import wishes
from envsmith.system.versions import numbers

# As in +cu111, /whl/cpu, py3.7_cuda11.1_cudnn8, jax[cuda12_pip], jax-cuda13-plugin and cuda100.
_MARK = re.compile(r"(?:^|[+\[,/_-]|%2b)(?:(cpu)|cu(?:da)?(\d[\d.]*\d))")
_TOOLKITS = ("pytorch-cuda", "cudatoolkit", "cuda-version", "cuda-toolkit", "cuda")
_SWITCH = re.compile(r"cpuonly|pytorch-mutex|cuda\d+")


def with_variant(release: str, listing: Listing, matrix: Matrix) -> tuple[str, list[Note]]:
    """The release with the file's variant, or with the nearest of the same major CUDA."""
    cuda = stated_cuda(listing, matrix.framework)
    accepted = wishes.accepts_release(release, matrix.framework)
    versions = [version for version in matrix.builds if accepted(version)]
    if not (cuda and versions):
        return release, []
    if variant := variant_for(cuda, versions, matrix):
        return f"{release}+{variant}", []
    title = matrix.framework.title
    message = f"{title} {release} has no build for the file's CUDA {cuda}, so the GPU decides the variant."
    return release, [] if cuda == CPU else [Note(code="pin-changed", message=message)]


def variant_for(cuda: str, versions: list[str], matrix: Matrix) -> str | None:
    builds = [build for version in versions for build in matrix.builds[version] if not build.flavor]
    if cuda == CPU:
        return CPU if any(build.variant == CPU for build in builds) else None
    major, *minor = numbers(cuda)
    offered = {numbers(b.cuda): b.variant for b in builds if b.cuda and numbers(b.cuda)[0] == major}
    nearest = min(offered, key=lambda each: (abs(each[-1] - sum(minor[:1])), each), default=None)
    return offered[nearest] if nearest else None


def stated_cuda(listing: Listing, framework: Framework) -> str | None:
    """A version of CUDA, or "cpu". None if the file does not tell, or the framework has no variants."""
    return next(filter(None, _statements(listing, framework)), None) if framework.has_variants else None


def _statements(listing: Listing, framework: Framework) -> Iterator[str | None]:
    """The surest first: the package itself, its add-ons, the index, and conda's toolkit."""
    add_ons = [each for each in listing.entries if each.key in framework.paired]
    for each in (*listing.of(framework), *add_ons):
        yield _marked(each.build) or _marked(each.spec)
    if framework.own_index:
        # A file that offers both means the CPU's for machines without a GPU.
        marks = filter(None, (_marked(place.partition("/whl")[2]) for place in listing.indexes))
        yield min(marks, key=lambda mark: mark == CPU, default=None)
    conda = {each.key: each for each in listing.entries if each.registry == "conda"}
    for name, each in conda.items():
        if _SWITCH.fullmatch(name):
            yield _marked(name) or _marked(each.build)
    for name in _TOOLKITS:
        if name in conda and (pinned := re.match(r"==(\d+(?:\.\d+)?)", conda[name].versions)):
            yield pinned[1]


def _marked(text: str) -> str | None:
    found = _MARK.search(text.lower())
    if not found:
        return None
    if found[1] or "." in found[2]:
        return found[1] or found[2]
    # cu92 is 9.2 and cu111 is 11.1, but cuda12 has no minor.
    digits = found[2]
    return digits if len(digits) == 2 and digits[0] == "1" else f"{digits[:-1]}.{digits[-1]}"
