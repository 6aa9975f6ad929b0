"""Rule 5: the host can load it."""

from collections.abc import Iterator

from envsmith.matrix.load import Matrix
from envsmith.matrix.platforms import is_arm, is_windows
from envsmith.matrix.rows import Build
from envsmith.model import Note, Target
from envsmith.resolver.library_choice import glibc_needed
from envsmith.resolver.plan import Plan
from envsmith.system.versions import at_least, within


def can_load(plan: Plan, target: Target, matrix: Matrix) -> Iterator[Note | str]:
    if not plan.build:
        return
    if not is_windows(target.platform):
        glibc = glibc_needed(plan.build, plan.toolkit, plan.cudnn)
        if target.glibc and not at_least(target.glibc, glibc):
            message = f"With its libraries it needs glibc {glibc}, and the target has {target.glibc}."
            yield Note(code="system-libc-too-old", message=message)
        else:
            yield f"it needs glibc {glibc}; the target's is {target.glibc or 'not known'}"
    if not needs_avx(plan.build, matrix):
        return
    if target.avx is False:
        message = (
            'It needs AVX, which the target\'s processor lacks. It would die with "Illegal instruction".'
        )
        yield Note(code="cpu-instruction-missing", message=message)
    else:
        has = "the target has it" if target.avx else "whether the target has it is not known"
        yield f"it needs AVX; {has}"


def needs_avx(build: Build, matrix: Matrix) -> bool:
    """A wheel does not record this, so the user's own is assumed to suit the user's processor."""
    return not (build.own or is_arm(build.platform)) and within(build.version, matrix.framework.needs_avx)
