"""conda-lock's models of its file format.

Importing any part of conda-lock loads all of it, which takes a second. So import this module late.
"""

import os
import sys

from envsmith.model import Json

_root_before, _path_before = os.environ.get("CONDA_ROOT"), set(sys.path)
from conda_lock.lockfile.v1.models import Lockfile  # noqa: E402

# That import sets CONDA_ROOT, which would mislead a conda that the caller runs later,
# and puts conda-lock's copies of some libraries ahead of the caller's own.
if _root_before is None:
    os.environ.pop("CONDA_ROOT", None)
sys.path = sorted(sys.path, key=lambda folder: folder not in _path_before)


def validated(lock: Json) -> Json:
    """The lock with its packages and keys in conda-lock's order. Raises if conda-lock would not read it."""
    data: Json = Lockfile.model_validate(lock).dict_for_output()
    return data
