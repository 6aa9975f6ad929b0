"""Which GPUs a group of CUDA kernels runs on."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

from envsmith.matrix.load import Matrix
from envsmith.matrix.rows import Bundle, Group
from envsmith.model import Capability
from envsmith.system.versions import at_least

Fit = Literal["code", "ptx"] | None


@cache
def targets(text: str) -> tuple[tuple[Capability, str], ...]:
    """ "75 90a" is 7.5, and 9.0 with the suffix "a"."""
    return tuple(
        (Capability(*divmod(int(word.rstrip("af")), 10)), word.lstrip("0123456789")) for word in text.split()
    )


@cache
def fit(group: Group, gpu: Capability) -> Fit:
    """Whether the group has machine code for the GPU, or else PTX that the driver can compile for it."""
    if any(runs(target, suffix or "f", gpu) for target, suffix in targets(group.code)):
        return "code"
    return "ptx" if any(runs(target, suffix, gpu) for target, suffix in targets(group.ptx)) else None


def runs(target: Capability, suffix: str, gpu: Capability) -> bool:
    if suffix == "a":
        return gpu == target
    # Machine code, and PTX with the suffix "f", runs only on later GPUs of the same major.
    return gpu >= target and (suffix != "f" or gpu.major == target.major)


def deciding(groups: tuple[Group, ...]) -> tuple[Group, ...]:
    """The groups that decide a verdict.

    A framework's own kernels have both machine code and PTX. The rest are NCCL's, or optional.

    A build that was made with only one of the two has no such group, and its largest decides.
    """
    own = tuple(group for group in groups if group.code and group.ptx)
    largest = max(groups, key=lambda group: group.fatbins, default=None)
    if largest and largest.code and largest not in own:
        return (largest, *own)
    return own or groups[:1]


def loaded_kernels(bundle: Bundle, names: Iterable[str]) -> dict[str, Group]:
    """The kernels of these libraries and of those that they link."""
    reached = [name for name in names if name in bundle.libraries]
    for name in reached:
        reached += [
            each for each in bundle.libraries[name].needs if each in bundle.libraries and each not in reached
        ]
    found = {name: bundle.libraries[name].kernels for name in reached}
    return {name: group for name, group in found.items() if group.code or group.ptx}


def code_range(groups: Iterable[Group]) -> tuple[Capability, Capability]:
    """The oldest GPU that all of the groups have something for, and the newest that any has code for."""
    listed = [[target for target, _ in targets(group.code or group.ptx)] for group in groups]
    return max(map(min, listed)), max(map(max, listed))


def describe(group: Group) -> str:
    parts = [f"machine code for sm {group.code}" if group.code else "no machine code"]
    version = f" (version {group.isa})" if group.isa else ""
    return " and ".join([*parts, f"PTX for {group.ptx}{version}" if group.ptx else "no PTX"])


def without_old_ptx(group: Group) -> Group:
    """Leaves out PTX for GPUs of an earlier generation than the newest machine code's."""
    newest = max((target.major for target, _ in targets(group.code)), default=0)
    words = zip(group.ptx.split(), targets(group.ptx), strict=True)
    return group._replace(ptx=" ".join(word for word, (target, _) in words if target.major >= newest))


def knows(cuda: str, gpu: Capability, matrix: Matrix) -> bool:
    return gpu <= matrix.cuda(cuda).newest_gpu and at_least(cuda, matrix.architecture(gpu).first_cuda or "0")
