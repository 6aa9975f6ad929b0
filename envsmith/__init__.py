"""Build an environment that trains on your NVIDIA GPU, or learn why none can. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from envsmith.api import build, find_target, lock, resolve, verify
    from envsmith.building.environment import Environment
    from envsmith.errors import EnvsmithError
    from envsmith.locks.lock import Lock
    from envsmith.model import Capability, Finding, Gpu, Request, Resolution, Stack, Target
    from envsmith.system.progress import Progress
    from envsmith.workflows.build import Built

__all__ = [
    "Built",
    "Capability",
    "Environment",
    "EnvsmithError",
    "Finding",
    "Gpu",
    "Lock",
    "Progress",
    "Request",
    "Resolution",
    "Stack",
    "Target",
    "build",
    "find_target",
    "lock",
    "resolve",
    "verify",
]


def __getattr__(name: str) -> object:
    """Imported on first use, since every start of the command line passes through here."""
    if name not in __all__:
        raise AttributeError(f"module 'envsmith' has no attribute {name!r}")
    for module in ("errors", "model", "api"):
        if hasattr(found := import_module(f"envsmith.{module}"), name):
            return getattr(found, name)
    raise AttributeError(name)
