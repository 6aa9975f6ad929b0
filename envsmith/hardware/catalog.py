"""What is known of GPU models and cloud instances: matrices/gpus.csv and cloud-instances.csv."""

import re
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.model import Capability

_WORD = re.compile(r"[a-z0-9]+")
_PROVIDER_PREFIX = r"^((aws|gcp|azure)[:/ ])?(ml\.|standard[_ ])?|_promo$"


class Model(NamedTuple):
    """A product. A name that was sold with different chips has one for each."""

    name: str
    capability: Capability
    architecture: str
    arm_only: bool
    pci_device_ids: str


class Instance(NamedTuple):
    instances: str
    """Patterns of their names, with the family's name first."""
    gpu: str
    note: str
    """Why there is no `gpu`, as the end of a sentence about the instance."""


@lru_cache(4096)
def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@cache
def models() -> tuple[Model, ...]:
    parse = cache(Capability.parse)
    return tuple(
        curated.row(Model, row, capability=parse(row["compute_capability"]), arm_only=row["host"] == "arm")
        for row in curated.table("gpus")
    )


def model_with_pci_id(device: str) -> Model | None:
    """`device` is four hexadecimal digits."""
    return next((model for model in models() if device.lower() in model.pci_device_ids.split()), None)


def cloud_instance(text: str) -> Instance | None:
    name = re.sub(_PROVIDER_PREFIX, "", text.lower()).replace(" ", "_")
    for row in _instances():
        # Comparing first letters spares compiling most of the patterns.
        if any(name[:2] == pattern[:2] and fnmatchcase(name, pattern) for pattern in row.instances.split()):
            return row
    return None


def cloud_families() -> list[str]:
    return [row.instances.split()[0] for row in _instances() if row.gpu]


def _instances() -> tuple[Instance, ...]:
    return curated.rows(Instance, curated.table("cloud-instances"))
