"""Choosing the target of a recipe that a machine fits."""

from envsmith.errors import IncompatibleError
from envsmith.model import Target
from envsmith.resolver.resolve import verdict_of
from envsmith.workflows.asking import Aim, Asked
from envsmith.workflows.locks import committed_stack
from envsmith.workflows.resolving import current_matrix, resolve_request


def fitting_aim(asked: Asked, machine: Target) -> Aim:
    """The recipe's target whose stack serves this machine: a native one first, then in the file's order."""
    assert asked.recipe
    fits, why_not = [], []
    for name, target in asked.recipe.targets.items():
        resolution = resolve_request(asked.request, target, alternatives=False)
        stack = committed_stack(asked, Aim(target, name)) or resolution.stack
        if target.platform != machine.platform:
            why_not.append(f"{name}: it is for {target.platform}, and this machine is {machine.platform}")
        elif bool(target.gpus) != bool(machine.gpus):
            wanted = " and ".join(gpu.name for gpu in target.gpus)
            purpose = f"{wanted}, and this machine has no GPU" if wanted else "a machine with no GPU"
            why_not.append(f"{name}: it is for {purpose}")
        elif stack is None:
            why_not.append(f"{name}: {resolution.summary}")
        else:
            verdict, reasons = verdict_of(stack, machine, current_matrix())
            if reasons:
                why_not.append(f"{name}: {' '.join(reason.message for reason in reasons)}")
            else:
                fits.append((verdict == "jit", Aim(target, name)))
    if fits:
        return min(fits, key=lambda fit: fit[0])[1]
    here = " and ".join(dict.fromkeys(gpu.name for gpu in machine.gpus)) or "no GPU"
    raise IncompatibleError(
        "\n  ".join([f"no target of {asked.recipe.name} fits this machine ({here}):", *why_not]),
        hint="build one anyway with --target NAME, or solve the recipe for this machine with --gpu auto",
        code="no-target-fits",
    )
