"""conda-lock's models of its file format.

Importing any part of conda-lock loads all of it, which takes a second. So import this module late.
"""

from conda_lock.lockfile.v1.models import Lockfile

from envsmith.model import Json


def validated(lock: Json) -> Json:
    """The lock with its packages and keys in conda-lock's order. Raises if conda-lock would not read it."""
    data: Json = Lockfile.model_validate(lock).dict_for_output()
    return data
