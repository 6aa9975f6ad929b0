"""Several frameworks in one process. A library that one has loaded is the one that the next gets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from envsmith.model import Finding
from envsmith.system.prose import listed
from envsmith.system.versions import at_least
from envsmith.verifying.probing import NO_DRIVER, Step, run_together
from envsmith.verifying.subject import Subject

ON_THE_CPU, ON_A_GPU = ("train", "libraries"), ("list", "convolution")
_DOING = {
    "import": "cannot be imported",
    "train": "does not train",
    "libraries": "cannot load its CUDA libraries",
    "list": "does not list the GPU",
    "convolution": "fails at a convolution on the GPU",
}


def order_faults(
    subjects: Sequence[Subject], work: Sequence[str], *, card: str, seconds: float
) -> Iterator[Finding]:
    """Each works alone. Forwards and backwards, every pair of them comes in both of its orders."""
    for order in (subjects, subjects[::-1]):
        steps = run_together(order, ["import", *work], card=card, seconds=seconds)
        faults = ((subject, step, _fault(subject, step)) for subject, step in steps)
        if fault := next((each for each in faults if each[2]), None):
            subject, step, evidence = fault
            imports = ", then ".join(each.framework.title for each in order)
            options = " and ".join(each.framework.option for each in subjects)
            yield Finding(
                code="import-order-failed",
                severity="error",
                message=f"In a program that imports {imports}, {subject.framework.title} "
                f"{_DOING[step.name]}. It works when imported alone.",
                evidence=evidence,
                fix=f"give `envsmith create` both {options}, so that it chooses libraries that they share",
            )


def as_kept_apart(finding: Finding) -> Finding:
    """For a project that uses each framework in files of its own."""
    if finding.code != "import-order-failed":
        return finding
    return replace(finding, severity="warning", fix="keep to one framework in each of the project's programs")


def orders_work(subjects: Sequence[Subject]) -> Finding:
    titles = listed([each.framework.title for each in subjects])
    message = f"{titles} train in one process, whichever is imported first."
    return Finding(code="import-orders-work", severity="info", message=message)


def _fault(subject: Subject, step: Step) -> tuple[str, ...]:
    if step.failure:
        return step.failure
    if step.name == "list" and not step.result["gpus"]:
        return ("its list of GPUs is empty", *step.log.splitlines()[-8:])
    if step.name != "libraries":
        return ()
    said = (*step.result["failed"].values(), *step.result["parts"]["aborted"].values())
    faults = [error for error in said if not NO_DRIVER.search(error)]
    cudnn = step.result["versions"].get("cuDNN")
    if cudnn and subject.cudnn and not at_least(cudnn, subject.cudnn):
        path = next(path for name, path in step.result["loaded"].items() if "cudnn" in name)
        faults.append(f"it needs cuDNN {subject.cudnn}, and gets {cudnn} from {path}")
    return tuple(faults)
