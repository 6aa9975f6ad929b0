"""The matrix as text."""

from envsmith.cli import output
from envsmith.matrix.frameworks import Framework
from envsmith.model import Gpu, Resolution
from envsmith.workflows.overview import Row, stack_without_release

_MARKS = {"native": "yes", "jit": "jit", "incompatible": "-"}
_ABOUT_MARKS = "yes: native. jit: the driver compiles kernels at first use."
_ABOUT_VARIANTS = (
    "Each cell has the build that runs; with *, the driver compiles kernels at first use. "
    "The CUDA is that of PyPI's build."
)
_ABOUT_EVIDENCE = (
    "The evidence is the weakest in its row: a proven stack was built and trained on a CPU, a measured one "
    "was read from its binaries, and a declared one rests on its makers' word."
)


def for_one_gpu(framework: Framework, rows: list[Row]) -> str:
    lines = [[framework.title.upper(), "VERDICT", "EVIDENCE", "STACK OR REASON"]]
    for row in rows:
        answer, stack = row.answers[0], row.answers[0].stack
        said = stack_without_release(stack) if stack else answer.reasons[0].message.partition(". ")[0]
        lines.append([row.release, answer.verdict, (stack and stack.evidence) or "", said])
    return output.table(lines)


def grid(framework: Framework, rows: list[Row], gpus: list[Gpu], *, by_name: bool) -> str:
    names = [gpu.name if by_name else str(gpu.compute_capability) for gpu in gpus]
    lines = [[framework.short_name.upper(), "CUDA", *names, "EVIDENCE"]]
    lines += [[row.release, row.built_for[0], *map(_mark, row.answers), row.evidence or ""] for row in rows]
    legend = f"{_ABOUT_VARIANTS if framework.has_variants else _ABOUT_MARKS} {_ABOUT_EVIDENCE}"
    examples = ", ".join(f"{gpu.compute_capability} {gpu.name}" for gpu in gpus)
    return f"{output.table(lines, gap=1)}\n\n{output.wrap(legend if by_name else f'{legend} {examples}.')}"


def _mark(answer: Resolution) -> str:
    if answer.stack and (kind := answer.stack.build.flavor or answer.stack.variant):
        return f"{kind}*" if answer.verdict == "jit" else kind
    return _MARKS[answer.verdict]
