"""What data cannot say of each framework. docs/architecture.md lists the modules that each has."""

from importlib import import_module
from typing import Any


def module_of(framework: str, job: str) -> Any:
    """Such as module_of("tensorflow", "measuring"). The caller says what it expects with a Protocol."""
    return import_module(f"{__name__}.{framework}.{job}")
